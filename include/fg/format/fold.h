/* Folding: profiles in any known format in, one call tree out. */
#ifndef FG_FORMAT_FOLD_H
#define FG_FORMAT_FOLD_H

#include "fg/profile/folded.h"

enum fg_weighing {
    FG_WEIGH_PERIOD,  /* what each sample stands for: nanoseconds, cycles, bytes */
    FG_WEIGH_SAMPLES, /* one for each sample */
};

/* Zeroed gives the defaults. */
struct fg_fold_options {
    bool omits_thread_name;
    bool shows_pid;
    bool shows_tid;
    bool shows_addresses;
    bool shows_source;
    bool marks_kernel;
    bool marks_jit;
    bool marks_all; /* kernel, JIT and inlined frames, and where a stack was stitched */
    bool keeps_mangled;
    const char *event;         /* NULL keeps the first one met */
    const char *sample_type;   /* of a profile that has several; NULL is its default */
    const char *thread_states; /* of a thread dump: those to keep, parted by commas; or NULL */
    enum fg_weighing weighing;
    struct fg_folded_options folded;
};

/* Reads and merges all the inputs of `io`, telling their formats apart by content. If they hold no
 * stacks at all, fails with the cause. */
struct fg_profile *fg_fold(struct fg_io_options *io, const struct fg_fold_options *options,
                           struct fg_error *error);

#endif
