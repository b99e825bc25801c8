/* Finds the threads that are running and owed a sample, and takes it. */
#ifndef FG_SOURCE_PTRACE_SAMPLER_H
#define FG_SOURCE_PTRACE_SAMPLER_H

#include "../backend.h"

struct fg_sampling {
    struct fg_scope scope;
    enum fg_mode mode;
    uint64_t rate;
    const struct fg_log *log;
    struct fg_launch *launch; /* or NULL */
    /* The `image` of a command that has not been executed yet, and is not to be sampled; or 0. */
    uint64_t held_image;
};

struct fg_sampler;

/* Samples on threads of its own, and makes the feed's descriptor readable once every target has
 * exited. The sampler and the arguments last as long as the process. */
struct fg_sampler *fg_sampler_start(const struct fg_sampling *sampling, struct fg_feed *feed,
                                    struct fg_error *error);

/* To be called more often than the feed must be published. */
void fg_sampler_tend(struct fg_sampler *sampler);

/* Sets the feed's totals. No event follows, but calls that are being completed go on. */
void fg_sampler_stop(struct fg_sampler *sampler);

/* After that: whether some of a target's threads are still traced. */
bool fg_sampler_holds_threads(struct fg_sampler *sampler);

#endif
