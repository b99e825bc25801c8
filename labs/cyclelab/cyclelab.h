/* What the parts of cyclelab share. */
#ifndef CYCLELAB_H
#define CYCLELAB_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_THREADS = 256,
    MAX_CHAINS = 16,
    EXIT_TROUBLE = 2
};

enum operation {
    OPERATION_INT,
    OPERATION_FLOAT,
    OPERATION_MIXED,
    OPERATION_COUNT
};

struct options {
    double duration;
    int threads;
    int chains;
    enum operation operation;
    bool quiet;
    const char *output; /* NULL for standard output */
};

struct worker {
    pthread_t thread;
    const struct options *options;
    double deadline;
    uint64_t operations;
    uint64_t checksum; /* reported, so that the compiler must do the arithmetic */
};

/* Exits after --help, or with a message for a command line that is wrong. */
struct options parse_options(int argc, char **argv);

/* The word that --op takes for it. */
const char *operation_name(enum operation operation);

/* Computes until the worker's deadline, and fills in its operations and checksum. */
void compute_worker(struct worker *worker);

/* Seconds on the monotonic clock. */
double timing_now_seconds(void);

#endif
