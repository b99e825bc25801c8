/* Finds how much of each of one thread's sleeps was a wait for a CPU after its wakeup. A sleep
 * lasts from a switch out that was no preemption to the next switch in. It makes no system call.
 * Times are in nanoseconds. */
#ifndef FG_OFFCPU_WAKEUPS_H
#define FG_OFFCPU_WAKEUPS_H

#include "fg/offcpu/readings.h"
#include "wait_buckets.h"
#include "wait_lengths.h"

#define FG_SLEEP_CLASS_COUNT 8

/* A part of a sleep, and the time to report for it, which is longer in a duty cycle. */
struct fg_sleep_part {
    uint64_t length;
    uint64_t time;
};

struct fg_open_sleep {
    uint64_t asleep_until;        /* the bounds on the time of its wakeup */
    uint64_t woken_by;            /* or 0 */
    struct fg_state_reading last; /* it may be newer than the switches, and so of a later wait */
    bool was_seen;
    struct fg_sleep_part held; /* accounted for, but not reported */
    uint64_t reported_delay;
};

struct fg_ended_sleep {
    struct fg_sample *stack; /* from fg_sample_copy, or NULL */
    uint64_t length;
    struct fg_sampling_cost cost;
    struct fg_sleep_part unreported;
    uint64_t least_delay; /* the bounds on the run delay within that part */
    uint64_t most_delay;
    bool was_seen_awake;
};

struct fg_wakeups {
    struct fg_time_account *account;
    uint64_t *contended_until; /* the tracker's */
    struct fg_wait_pools blocked;
    struct fg_wait_pools runnable;
    struct fg_wait_pools brief_runnable; /* after sleeps shorter than FG_BRIEF_SLEEP */
    struct fg_wait_lengths lengths;
    struct fg_open_sleep open;

    bool has_totals;
    struct fg_schedstat totals;             /* as last taken */
    uint64_t turns;                         /* switches in since then */
    int64_t known_delay;                    /* the run delay since then that no sleep is to get */
    FG_ARRAY(struct fg_ended_sleep) sleeps; /* since then */
    struct fg_totals_reading reading;       /* newer totals, whose switches have yet to be taken */
    uint64_t excess; /* of the preemptions so far over their run delay; to come off the next */

    /* By length: how many sleeps the thread's state was read in, and how often it was awake. */
    uint64_t seen[FG_SLEEP_CLASS_COUNT];
    uint64_t seen_awake[FG_SLEEP_CLASS_COUNT];
};

/* A new thread's totals are known to be zero. */
struct fg_wakeups fg_wakeups_of(struct fg_time_account *account, uint64_t *contended_until,
                                bool is_new);

/* The open sleep has lasted until `time`, so a state that was read before then was read in it. */
void fg_wakeups_confirm_state(struct fg_wakeups *wakeups, uint64_t time);

/* Ends the open sleep at the account's time, and takes over the account's wait stack. `length` is
 * the whole sleep's; with UINT64_MAX it is never pooled. `rest` is neither reported nor held yet.
 */
void fg_wakeups_end_sleep(struct fg_wakeups *wakeups, struct fg_measured_wait wait,
                          struct fg_sleep_part rest);

/* Moves `contended_until` on, if this much run delay is notable. */
void fg_wakeups_note_delay(const struct fg_wakeups *wakeups, uint64_t delay);

/* Counts a switch in, before the sleep that it ends, if any, is ended. `known_delay` is the length
 * of the wait if that was no sleep. */
void fg_wakeups_count_turn(struct fg_wakeups *wakeups, uint64_t time, uint64_t known_delay);

/* The records of a preemption enclose some of the work of switching, which the scheduler counts as
 * running. Returns that part of one, going by those before it. */
uint64_t fg_wakeups_take_excess(struct fg_wakeups *wakeups, struct fg_sleep_part preemption);

bool fg_wakeups_needs_totals(const struct fg_wakeups *wakeups);

/* The sleeps that have ended are reported or pooled once all the switches that the reading includes
 * have been taken. If it failed, that is at once, and only their bounds are used. */
void fg_wakeups_take_totals(struct fg_wakeups *wakeups, struct fg_totals_reading reading);

/* All switches before `time` have been taken. */
void fg_wakeups_catch_up(struct fg_wakeups *wakeups, uint64_t time);

/* The next switches will be missing. Reports or pools the sleeps that have ended. */
void fg_wakeups_settle(struct fg_wakeups *wakeups);

/* Reports each pool that has a sampled wait. */
void fg_wakeups_flush(struct fg_wakeups *wakeups);

/* Reports everything and frees it. */
void fg_wakeups_close(struct fg_wakeups *wakeups);

#endif
