/* One thread's page of the ledger: the state that it is in, and the time that it is owed. */
#ifndef FG_OFFCPU_TAB_H
#define FG_OFFCPU_TAB_H

#include "fg/offcpu/switches.h"
#include "pools.h"

/* A copy of a sample. Zeroed is none. */
struct fg_kept_stack {
    struct fg_sample *sample;
};

/* Time that has no stack yet, and the last stack of its kind. */
struct fg_owed_time {
    uint64_t owed;
    struct fg_kept_stack stack;
};

enum fg_footing {
    FG_TAB_KNOWN,    /* from a switch */
    FG_TAB_UNKNOWN,  /* no switch has been seen, and nobody has looked */
    FG_TAB_PRESUMED, /* from a look; the next switch overrules it */
    FG_TAB_UNBORN,   /* forked, but it has not run, and may not be tapped at all */
    FG_TAB_GONE,
};

struct fg_tab {
    pid_t pid;
    pid_t tid;
    enum fg_footing footing;
    enum fg_thread_state state;
    uint64_t began;             /* this state */
    uint64_t accounted;         /* up to here */
    uint64_t fraction;          /* of a microsecond, left over from the last report */
    struct fg_kept_stack stack; /* of this wait, or of the one that is about to begin */
    uint64_t seen;              /* when this wait was looked at from outside, or 0 */
    struct fg_owed_time running;
    struct fg_pools blocked;
    struct fg_pools runnable;
    uint64_t copying_began; /* of `stack`, if the kernel copied it; or 0 */
    uint64_t unseen;        /* time in rests that has not been divided yet */
    uint64_t spent[3];      /* by state */
    uint64_t cpu_time;      /* at the look that its state is presumed from */
    uint64_t stint;
    uint64_t waits_in_stint;
};

/* Replaces `stack` with a copy of the sample. */
void fg_kept_stack_set(struct fg_kept_stack *stack, const struct fg_sample *sample);

/* Passes over the time up to `time`, and returns its length. */
uint64_t fg_tab_advance(struct fg_tab *thread, uint64_t time);

/* Accounts for the present state up to `time`, and begins another. */
void fg_tab_enter(struct fg_ledger *ledger, struct fg_tab *thread, enum fg_thread_state state,
                  uint64_t time);

/* The thread turns out to be on a CPU. A state that is known from a switch stands. */
void fg_tab_find_running(struct fg_tab *thread);

/* Its state is unknown from here on. */
void fg_tab_lose_sight(struct fg_tab *thread);

/* Reports with this sample of the CPU clock the time that the thread has run since the last. */
void fg_tab_tick(struct fg_ledger *ledger, struct fg_tab *thread, const struct fg_event *event);

/* Reports its open wait up to `time`, and the short ones that have found a stack. */
void fg_tab_settle(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time);

/* Reports all that it is owed, frees its stacks, and marks it as gone. */
void fg_tab_close(struct fg_ledger *ledger, struct fg_tab *thread, uint64_t time);

#endif
