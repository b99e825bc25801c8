/* The perf source's part of --wakers. */
#ifndef FG_SOURCE_PERF_WAKERS_H
#define FG_SOURCE_PERF_WAKERS_H

#include "../backend.h"
#include "event_set.h"
#include "fg/offcpu/switches.h"
#include "fg/tasks/synthesize.h"

/* Set the first five fields and zero the rest. */
struct fg_perf_wakers {
    struct fg_event_set *events;
    struct fg_switch_tracker *tracker;
    const struct fg_tasks *tasks; /* the recorded processes */
    const struct fg_log *log;
    uint64_t time; /* of the last round */

    struct fg_map counts;    /* by woken thread: its wake-ups in this count */
    uint64_t count;          /* of all */
    uint64_t exposure;       /* for how long all wake-ups have been sampled in it */
    uint64_t sampling_start; /* of all wake-ups */
    struct fg_ids busy;
    uint64_t next_interval;
    uint64_t interval_end;
    unsigned seed;
    bool has_logged;
};

void fg_perf_wakers_deinit(struct fg_perf_wakers *wakers);

/* Takes a sample of sched:sched_waking, and the record that it was decoded from. If it ends a wait
 * that can use a waker, makes it the sample of that waker and returns true. */
bool fg_perf_wakers_take(struct fg_perf_wakers *wakers, struct fg_perf_words record,
                         struct fg_event *event);

/* Whether the wake-up that ends a wait which begins with this event is sure to be sampled. */
bool fg_perf_wakers_cover(const struct fg_perf_wakers *wakers, const struct fg_event *event);

/* Call it when all records up to `time` have been taken, and threads have been inspected. */
void fg_perf_wakers_end_round(struct fg_perf_wakers *wakers, uint64_t time);

#endif
