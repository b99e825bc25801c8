/* Samples that wait for the names of generated code, and all that came after them: the stream stays
 * in time order. While nothing waits, nothing is copied or delayed. */
#ifndef FG_RECORD_HOLD_H
#define FG_RECORD_HOLD_H

#include "fg/symbol/jit.h"
#include "tally.h"
#include "writer.h"

struct fg_hold;

/* What is let go is written to `writer` and counted in `tally`. With more than `size_limit` bytes
 * held, the oldest samples go with the names that they have. */
struct fg_hold *fg_hold_create(struct fg_writer *writer, struct fg_tally *tally, size_t size_limit);
void fg_hold_destroy(struct fg_hold *hold);

/* Takes over the stack's passing locations. One that is not named is looked up in `process`, which
 * may be NULL, now or later. */
void fg_hold_sample(struct fg_hold *hold, const struct fg_event *event, const char *thread_name,
                    struct fg_stack *stack, struct fg_jit_process *process);

/* A line of running totals. */
void fg_hold_totals(struct fg_hold *hold, uint64_t time, uint64_t lost);

/* Lets go of the oldest item, and says whether it did. Without `may_wait`, it always goes. */
bool fg_hold_release(struct fg_hold *hold, bool may_wait);

#endif
