/* Estimates by how much a brief wait was lengthened by being sampled. One of these
 * serves one thread and state. Times are in nanoseconds. */
#ifndef FG_OFFCPU_WAIT_LENGTHS_H
#define FG_OFFCPU_WAIT_LENGTHS_H

#include <stdbool.h>
#include <stdint.h>

#define FG_LENGTH_BIN_COUNT 64

enum fg_wait_sampling {
    FG_WAIT_PLAIN, /* the kernel did not copy its stack */
    FG_WAIT_COPIED,
    FG_WAIT_FOLLOWED, /* copied, and the recorder woke up for it */
    FG_WAIT_SAMPLING_COUNT,
};

struct fg_length_histogram {
    double counts[FG_LENGTH_BIN_COUNT];
    double total;
};

struct fg_measured_wait {
    uint64_t length;
    enum fg_wait_sampling sampling;
    uint64_t copy; /* the part of its length, before the switch, in which its stack was copied */
};

/* Zero it to start. */
struct fg_wait_lengths {
    struct fg_length_histogram histograms[FG_WAIT_SAMPLING_COUNT];
    struct fg_length_histogram after_copies[FG_WAIT_SAMPLING_COUNT]; /* less each copy's time */
    bool was_plain;                                                  /* the last wait */
};

struct fg_sampling_cost {
    uint64_t length; /* at most the wait's */
    double trust;    /* the part of its weight that the wait keeps, by how well that is known */
};

/* Takes each wait in turn. */
struct fg_sampling_cost fg_wait_lengths_take(struct fg_wait_lengths *lengths,
                                             struct fg_measured_wait wait);

#endif
