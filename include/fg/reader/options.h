/* The options of fg-fold that change how an input is read and how its frames are named. */
#ifndef FG_READER_OPTIONS_H
#define FG_READER_OPTIONS_H

#include <stdbool.h>

enum fg_weighing {
    FG_WEIGH_PERIOD,  /* what each sample stands for: nanoseconds, cycles, bytes */
    FG_WEIGH_SAMPLES, /* one for each sample */
};

/* Zeroed gives the defaults. */
struct fg_read_options {
    bool shows_tid;
    bool shows_addresses;
    bool shows_source;
    bool shows_modules;
    bool marks_kernel;
    bool marks_jit;
    bool marks_all; /* kernel, JIT and inlined frames, and where a stack was stitched */
    bool keeps_mangled;
    const char *event;         /* NULL keeps the first event in the input */
    const char *sample_type;   /* of a profile that has several; NULL is its default */
    const char *thread_states; /* the states to keep of a thread dump, comma-separated; or NULL */
    const char *mode;          /* for input that does not state its mode; or NULL */
    enum fg_weighing weighing;
};

#endif
