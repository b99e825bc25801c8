/* Adds to a sample the part of its stack that the kernel did not copy, and its language's frames.
 * All calls are for the thread that drains the rings. */
#ifndef FG_SOURCE_PERF_DEEP_STACKS_H
#define FG_SOURCE_PERF_DEEP_STACKS_H

#include "../backend.h"
#include "sample_memory.h"

struct fg_deep_stacks;

/* All arguments outlive it, and `clocks` may be NULL. */
struct fg_deep_stacks *fg_deep_stacks_create(const struct fg_source_options *options,
                                             struct fg_event_set *events, struct fg_clocks *clocks,
                                             struct fg_feed *feed);
void fg_deep_stacks_destroy(struct fg_deep_stacks *deep);

/* Takes each event of the round, with the place of its record. A sample may be given a longer copy
 * of its stack and a language's frames, which last until the next call. */
void fg_deep_stacks_take(struct fg_deep_stacks *deep, const struct fg_perf_buffer *buffer,
                         struct fg_ring_place place, struct fg_event *event);

/* As fg_sample_memory_take_switch. */
uint64_t fg_deep_stacks_take_switch(struct fg_deep_stacks *deep, int cpu,
                                    const struct fg_event *event);

/* Call it when all records up to `horizon`, by their clock, have been taken and released. */
void fg_deep_stacks_end_round(struct fg_deep_stacks *deep, uint64_t horizon);

/* As fg_sample_memory_prepare_poll. Returns the longest that the wait may be, in milliseconds. */
int fg_deep_stacks_prepare_poll(struct fg_deep_stacks *deep, struct pollfd *readers,
                                struct pollfd *buffers);

#endif
