/* Samples that wait for the names of JIT code, and all that came after them: the stream stays
 * in time order. While nothing waits, nothing is copied or delayed. */
#ifndef FG_RECORD_PENDING_H
#define FG_RECORD_PENDING_H

#include "fg/runtime/jit.h"
#include "statistics.h"
#include "writer.h"

struct fg_pending;

/* What is released is written to `writer` and counted in `statistics`. With more than `size_limit`
 * bytes held, the oldest samples go with the names that they have. */
struct fg_pending *fg_pending_create(struct fg_writer *writer, struct fg_statistics *statistics,
                                     size_t size_limit);
void fg_pending_destroy(struct fg_pending *pending);

/* Takes over the stack's temporary locations. One that is not named is looked up in `process`,
 * which may be NULL, now or later. */
void fg_pending_sample(struct fg_pending *pending, const struct fg_event *event,
                       const char *thread_name, struct fg_stack *stack,
                       struct fg_jit_process *process);

/* A line of running totals. */
void fg_pending_totals(struct fg_pending *pending, uint64_t time, uint64_t lost);

/* The same, for the beginning or the end of a pause. */
void fg_pending_pause(struct fg_pending *pending, uint64_t time, uint64_t lost, bool is_paused);

/* Writes the oldest item, and says whether it did. Without `may_wait`, it always does. */
bool fg_pending_release(struct fg_pending *pending, bool may_wait);

#endif
