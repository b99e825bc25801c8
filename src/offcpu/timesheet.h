/* Where one thread's time has gone, and how much of it has yet to be reported.
 *
 * The scheduler counts the time on a CPU and the time waiting for one. The rest of the thread's
 * life it was blocked. So the totals are measured, and only their division among stacks is sampled.
 */
#ifndef FG_OFFCPU_TIMESHEET_H
#define FG_OFFCPU_TIMESHEET_H

#include "fg/os/task_files.h"

/* Each is named for the stack that it is to be reported with. */
enum fg_debt {
    FG_DEBT_RUNNING,      /* the next that is caught running */
    FG_DEBT_PREEMPTED,    /* likewise */
    FG_DEBT_BLOCKED,      /* that of the wait that was seen last */
    FG_DEBT_WOKEN,        /* likewise: from the end of a wait until it got a CPU */
    FG_DEBT_UNSEEN,       /* none: blocked, but nobody saw where */
    FG_DEBT_UNSEEN_WOKEN, /* none: from the end of such a wait until it got a CPU */
    FG_DEBT_COUNT,
};

/* Times are in nanoseconds. */
struct fg_timesheet {
    uint64_t time; /* of `totals` */
    struct fg_schedstat totals;
    struct fg_switch_counts switches; /* those whose queued time has been placed */
    int64_t debts[FG_DEBT_COUNT];
    int64_t queued;      /* runnable, either woken or preempted */
    int64_t remainder;   /* blocked since the last wait that was seen, or not yet counted */
    int64_t advance;     /* runnable time that was owed before the scheduler counted it */
    int64_t brief;       /* blocked in runs of brief waits, and not yet claimed by a sighting */
    int64_t brief_woken; /* the runnable time that followed those */
    uint64_t wait_time;  /* when it was last known to be in the wait that was seen last */
    uint64_t first_miss; /* the first and last looks since then, which found it running; or 0 */
    uint64_t last_miss;
    uint64_t wait_turn;
    bool has_waited; /* where it was seen */
    bool is_parked;  /* it has not run since it was seen to wait */
    bool has_lasted; /* that wait went on to a later reading */
    bool has_slept;  /* since the remainder was last cleared */
};

/* Starts at `time`, when the thread's totals were these. */
struct fg_timesheet fg_timesheet_open(uint64_t time, struct fg_schedstat totals,
                                      struct fg_switch_counts switches);

/* Takes in a later reading. */
void fg_timesheet_advance(struct fg_timesheet *sheet, uint64_t time, struct fg_schedstat totals);

/* Divides the queued time between waking and preemption, by how often each has happened. */
void fg_timesheet_divide(struct fg_timesheet *sheet, struct fg_switch_counts switches);

/* A look, at the time of the last reading, found the thread running. */
void fg_timesheet_miss(struct fg_timesheet *sheet);

/* A look, at the time of the last reading, found the thread in a new wait. The blocked time since
 * the wait before is shared equally between the two; but if other waits came between, neither gets
 * more than `most`. Brief waits can end before we get to look, so after a run of those each
 * sighting gets only the time that is nearer to it than to any other look.
 *
 * Returns the new one's share, for fg_timesheet_enter_wait once the old one has been reported. */
int64_t fg_timesheet_leave_wait(struct fg_timesheet *sheet, int64_t most);

/* `is_parked` tells whether the thread was still in that wait at the last reading. */
void fg_timesheet_enter_wait(struct fg_timesheet *sheet, int64_t share, bool is_parked);

/* Makes unseen debts of the time in brief waits that no sighting has claimed. */
void fg_timesheet_clear_brief(struct fg_timesheet *sheet);

/* We kept the thread stopped for `duration`, which is no wait of its own. */
void fg_timesheet_excuse(struct fg_timesheet *sheet, uint64_t duration);

/* The thread is not in a wait that was seen. Makes a debt of the remainder beyond `kept`: unseen if
 * it has slept, and otherwise preempted, since a wait for a CPU is counted only when it ends. */
void fg_timesheet_clear_remainder(struct fg_timesheet *sheet, int64_t kept);

/* Takes a debt's whole microseconds off it, and returns them. */
uint64_t fg_timesheet_pay(struct fg_timesheet *sheet, enum fg_debt debt);

#endif
