/* Finds the threads that are running and due a sample, and samples them. */
#ifndef FG_SOURCE_PTRACE_SAMPLER_H
#define FG_SOURCE_PTRACE_SAMPLER_H

#include "sample.h"

/* Samples on threads of its own, and makes the feed's stop descriptor readable once every target
 * has exited. The sampler and the arguments last as long as the process. */
struct fg_sampler *fg_sampler_start(const struct fg_sampling *sampling, struct fg_feed *feed,
                                    struct fg_error *error);

/* Publishes the queue. Call it more often than every FG_PUBLISH_MILLISECONDS. */
void fg_sampler_maintain(struct fg_sampler *sampler);

void fg_sampler_set_paused(struct fg_sampler *sampler, bool is_paused);

void fg_sampler_request_stack(struct fg_sampler *sampler, struct fg_stack_request request);

/* Sets the feed's totals. No event follows, but injected calls that are in progress go on.
 * Returns whether there are any. */
bool fg_sampler_stop(struct fg_sampler *sampler);

/* After that: whether any target thread is still traced. */
bool fg_sampler_holds_threads(struct fg_sampler *sampler);

#endif
