/* Finds the threads that are running and owed a sample, and takes it. */
#ifndef FG_SOURCE_PTRACE_SAMPLER_H
#define FG_SOURCE_PTRACE_SAMPLER_H

#include "../backend.h"

struct fg_sampling {
    struct fg_scope scope;
    enum fg_mode mode;
    uint64_t rate;
    const struct fg_log *log;
    const struct fg_launch *launch; /* or NULL */
    /* The `image` of a command that has not been executed yet, and is not to be sampled; or 0. */
    uint64_t held_image;
};

/* Samples until the feed says to stop or every target has exited. */
bool fg_sampler_run(const struct fg_sampling *sampling, struct fg_feed *feed,
                    struct fg_error *error);

#endif
