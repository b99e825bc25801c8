/* Feeds one thread's time account from readings of its schedstat file. It makes no system call.
 * Times are in nanoseconds. */
#ifndef FG_OFFCPU_SCHEDSTAT_ACCOUNT_H
#define FG_OFFCPU_SCHEDSTAT_ACCOUNT_H

#include "fg/offcpu/time_account.h"
#include "fg/os/task_files.h"

/* Why a thread left its CPU. Several may be combined, where it is not known which. */
enum fg_wait_cause {
    FG_WAIT_SLEEP = 1,
    FG_WAIT_PREEMPTION = 2,
};

struct fg_schedstat_tracker {
    struct fg_time_account account;
    struct fg_schedstat totals; /* at the account's time */
    uint64_t last_gap;          /* between the last two readings */
    uint64_t change_time;       /* of the last reading that showed that the thread had run */
    double recent_time;         /* a moving sum of the time between readings */
    double recent_running;      /* and of the running time in it */

    /* As they were when the run delay was last divided. */
    struct fg_switch_counts switches;
    uint64_t divided_turn; /* `totals.timeslices` */
    unsigned open_cause;   /* of the wait that it was in, or 0 if it was on a CPU */

    /* Time that is not in the account yet. */
    int64_t run_delay;     /* on a run queue, after either a wakeup or a preemption */
    int64_t residual;      /* blocked since the last sampled wait, or not yet in the totals */
    int64_t brief_blocked; /* in series of brief waits */

    int64_t early_delay; /* run delay that was put in the account before the totals had it */
    uint64_t wait_time;  /* when the thread was last known to be in the last sampled wait */
    uint64_t wait_turn;  /* `totals.timeslices` in that wait */
    uint64_t woken_time; /* when it was first found woken from that wait; or 0 */
    uint64_t first_miss; /* the first and last polls since then that found no wait; or 0 */
    uint64_t last_miss;
    bool has_sampled_wait;
    bool is_in_wait; /* it has not run since that wait was sampled */
    bool has_slept;  /* since the residual was last assigned */
};

/* Takes in a later reading. */
void fg_schedstat_advance(struct fg_schedstat_tracker *tracker, uint64_t time,
                          struct fg_schedstat totals);

/* Adds the run delay to the account, by what the counts tell of the waits that it ended. Returns
 * how much of it was unsampled. */
int64_t fg_schedstat_divide_delay(struct fg_schedstat_tracker *tracker,
                                  struct fg_switch_counts switches, bool is_asleep);

/* A poll, at the time of the last reading, found the thread woken from its sampled wait. */
void fg_schedstat_see_woken(struct fg_schedstat_tracker *tracker);

/* Adds to the account the time for which the thread has been waiting for a CPU so far. */
void fg_schedstat_assign_open_delay(struct fg_schedstat_tracker *tracker, int64_t kept);

/* The thread exited at some time between the last two readings. */
void fg_schedstat_see_dead(struct fg_schedstat_tracker *tracker);

/* The thread lived for `length` after the last reading, as it had been doing. */
void fg_schedstat_extend(struct fg_schedstat_tracker *tracker, uint64_t length);

/* A poll, at the time of the last reading, found the thread in no wait. */
void fg_schedstat_miss(struct fg_schedstat_tracker *tracker);

/* A poll, at the time of the last reading, found the thread in a new wait. Adds the old wait's
 * share of the residual to the account, and returns the new one's. If other waits came between,
 * neither gets more than `limit`. Report the old wait, then call fg_schedstat_begin_wait. */
int64_t fg_schedstat_end_wait(struct fg_schedstat_tracker *tracker, int64_t limit);

/* `is_in_wait` tells whether the thread was still in that wait at the last reading. */
void fg_schedstat_begin_wait(struct fg_schedstat_tracker *tracker, int64_t share, bool is_in_wait);

/* Adds to the account, as unsampled, the time in brief waits that no sample has taken. */
void fg_schedstat_assign_brief(struct fg_schedstat_tracker *tracker);

/* For a thread that is not in a sampled wait: adds the residual beyond `kept` to the account. */
void fg_schedstat_assign_residual(struct fg_schedstat_tracker *tracker, int64_t kept);

/* Counts as preempted the `duration` for which we kept the thread stopped. */
void fg_schedstat_discount_stop(struct fg_schedstat_tracker *tracker, uint64_t duration);

#endif
