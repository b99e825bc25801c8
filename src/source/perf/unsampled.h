/* Compares the samples of a tree of processes with the scheduler's account of its CPU time, and
 * reports the difference as samples of [unsampled]. */
#ifndef FG_SOURCE_PERF_UNSAMPLED_H
#define FG_SOURCE_PERF_UNSAMPLED_H

#include "event_set.h"
#include "fg/event/queue.h"

struct fg_unsampled;

/* Accounts from now on for `processes`, and for those that they fork. `events` outlives it. */
struct fg_unsampled *fg_unsampled_create(const struct fg_event_set *events,
                                         const struct fg_ids *processes);
void fg_unsampled_destroy(struct fg_unsampled *unsampled);

/* Takes every event that is queued: a sample or a loss stands for its weight. */
void fg_unsampled_take(struct fg_unsampled *unsampled, const struct fg_event *event);

/* Call it when all events up to `time` have been taken. It reports a few times a second,
 * and at once if this round is the last before a pause or the end. */
void fg_unsampled_end_round(struct fg_unsampled *unsampled, uint64_t time, bool is_last,
                            struct fg_queue *queue);

/* Call it as a pause ends. The CPU time so far is then never reported. */
void fg_unsampled_resume(struct fg_unsampled *unsampled);

/* In nanoseconds, and without that of pauses. It lacks processes that were reaped by one outside
 * the tree. */
uint64_t fg_unsampled_cpu_time(const struct fg_unsampled *unsampled);

#endif
