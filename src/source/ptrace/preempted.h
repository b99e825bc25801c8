/* Finds the thread that a wake-up of ours has preempted. */
#ifndef FG_SOURCE_PTRACE_PREEMPTED_H
#define FG_SOURCE_PTRACE_PREEMPTED_H

#include "fg/tasks/poller.h"

struct fg_wake_up {
    size_t cpu;
    uint64_t instant; /* at which it was due */
    uint64_t time;    /* at which we got the CPU */
    uint64_t clock;   /* the scheduler's, then; see fg_sched_parse */
    uint64_t delay;   /* for which we had waited on the run queue */
};

/* Within this delay, no other thread can have run before us. */
#define FG_IMMEDIATE (8 * FG_MICROSECOND)

struct fg_preempted {
    struct fg_polled_thread *thread; /* with a fresh `stat`; NULL if it is none of the poller's */
    uint64_t clock;                  /* at which it left the CPU */
    uint64_t odds;                   /* the search finds such a thread once in this many times */
};

/* The caller must have kept the CPU since the wake-up. `likeliest` is tried first. */
struct fg_preempted fg_find_preempted(struct fg_poller *poller, const struct fg_wake_up *wake_up,
                                      pid_t likeliest, uint64_t random);

#endif
