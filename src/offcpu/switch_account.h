/* One thread's state and time, for switches.c. */
#ifndef FG_OFFCPU_SWITCH_ACCOUNT_H
#define FG_OFFCPU_SWITCH_ACCOUNT_H

#include "fg/offcpu/switch_tracker.h"
#include "pauses.h"
#include "wakeups.h"

enum fg_switch_status {
    FG_STATUS_KNOWN,       /* its state comes from a switch */
    FG_STATUS_UNKNOWN,     /* it has neither switched nor been inspected */
    FG_STATUS_PRESUMED,    /* its state comes from an inspection, which the next switch overrules */
    FG_STATUS_NOT_STARTED, /* forked, but it has not run, and may have inherited no events */
    FG_STATUS_EXITED,
};

/* The time since a thread last slept or switched often. */
struct fg_run {
    uint64_t start;
    uint64_t last_switch;
    uint64_t unreported; /* its own running time, not scaled */
    uint64_t held; /* scaled time, which is its last sample's if the run turns out to be brief */
    bool has_scaled_time; /* since the last sample */
};

struct fg_switch_account {
    struct fg_time_account account; /* `wait_stack` may be of a wait that is about to begin */
    enum fg_switch_status status;
    enum fg_thread_state state;
    uint64_t state_start;
    uint64_t copy_start;            /* of `wait_stack`, if the kernel copied it; or 0 */
    enum fg_wait_sampling sampling; /* of that copy */
    uint64_t inspection_time;       /* in this wait, or 0 */
    uint64_t cpu_time;              /* at the inspection that its state is presumed from */
    struct fg_wake wake;            /* of this sleep */
    struct fg_wait_lengths preemption_lengths;
    struct fg_wait_pools preemptions;
    struct fg_wakeups wakeups;
    bool is_in_unread;
    struct fg_pauses pauses;
    struct fg_run run;
    uint64_t interval;
    uint64_t waits_in_interval;
    uint64_t running; /* in all */
    uint64_t clock_samples;
    uint64_t lost; /* up to the end of the last gap; held back, since it may have exited sooner */
};

/* Whether it has run, and not exited. */
bool fg_switch_account_is_live(const struct fg_switch_account *thread);

bool fg_switch_account_is_sleeping(const struct fg_switch_account *thread);

/* Moves the account on to `time`, and returns by how much. */
uint64_t fg_switch_account_advance(struct fg_switch_account *thread, uint64_t time);

/* Accounts for the time up to `time` as running. */
void fg_switch_account_run_until(struct fg_switch_tracker *tracker,
                                 struct fg_switch_account *thread, uint64_t time);

/* The thread leaves its CPU, to be in that state. */
void fg_switch_account_note_switch(struct fg_switch_account *thread, enum fg_thread_state state,
                                   uint64_t time);

/* A pause has ended, and the thread's totals have been read. */
void fg_switch_account_note_resume(struct fg_switch_account *thread);

/* Reports the running time so far with a sample of the clock. */
void fg_switch_account_take_clock(struct fg_switch_account *thread, const struct fg_sample *sample);

/* Lists the thread among those whose totals are to be read. */
void fg_switch_account_mark_unread(struct fg_switch_tracker *tracker,
                                   struct fg_switch_account *thread);

struct fg_totals_reading fg_switch_account_read_totals(const struct fg_switch_tracker *tracker,
                                                       const struct fg_switch_account *thread);

/* No switch after `time` will be taken. */
void fg_switch_account_settle_sleeps(const struct fg_switch_tracker *tracker,
                                     struct fg_switch_account *thread, uint64_t time);

/* Begins a state without accounting for the last. */
void fg_switch_account_begin_state(struct fg_switch_account *thread, enum fg_switch_status status,
                                   enum fg_thread_state state);

/* Accounts for the present state up to `time`, and begins another. */
void fg_switch_account_change_state(struct fg_switch_tracker *tracker,
                                    struct fg_switch_account *thread, enum fg_thread_state state,
                                    uint64_t time);

/* For when switches will be missing. */
void fg_switch_account_forget_state(struct fg_switch_tracker *tracker,
                                    struct fg_switch_account *thread);

/* The thread turns out to be on a CPU. This does not overrule a state from a switch. */
void fg_switch_account_assume_running(struct fg_switch_account *thread);

/* Reports all that is left. The thread then counts as exited. */
void fg_switch_account_close(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                             uint64_t time);

/* Reports the waits up to `time`, as far as their stacks are known. */
void fg_switch_account_flush(struct fg_switch_tracker *tracker, struct fg_switch_account *thread,
                             uint64_t time);

#endif
