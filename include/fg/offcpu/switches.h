/* Each thread's time, worked out from its switches. It makes no system call. Times are in
 * nanoseconds and never go back; what comes out are samples that weigh microseconds, each stamped
 * with the end of the time that it stands for.
 *
 * A wait that came with a stack is reported with it. Short ones without are shared among those of
 * the same thread and state that have one (see pools.h). A long one never borrows a stack. */
#ifndef FG_OFFCPU_SWITCHES_H
#define FG_OFFCPU_SWITCHES_H

#include "fg/base/map.h"
#include "fg/base/number.h"
#include "fg/event/event.h"

/* Switches between stacks, when these are thinned. A prime, to keep step with no short cycle. */
#define FG_THINNED_PERIOD 97

#define FG_LONG_WAIT (16 * FG_MILLISECOND)

/* While stacks are thinned: how often blocked threads are looked at, and from what age. */
#define FG_LOOKING_PERIOD (4 * FG_MILLISECOND)
#define FG_YOUNGEST_TO_LOOK_AT FG_MILLISECOND

/* The only frame of time that has no stack, and of a new thread's wait for its first turn. */
#define FG_UNSAMPLED "[unsampled]"
#define FG_STARTING "[starting]"

/* Set the first three fields, and zero the rest. */
struct fg_ledger {
    bool reports_running;
    void (*report)(void *context, const struct fg_event *event);
    void *context;
    struct fg_map threads;
    uint64_t resumed;  /* switches before this are passed over */
    uint64_t cpu_time; /* of all threads so far */
    bool is_resting;
    double repayment; /* of a rest, for each nanosecond that is seen after it */
    uint64_t stint;   /* the number of this one */
    uint64_t busiest; /* the most waits that one thread has begun in it */
};

/* What a look from outside found. */
struct fg_sighting {
    bool is_gone;
    bool is_blocked;
    const struct fg_sample *stack; /* or NULL */
    uint64_t time;                 /* when the look ended */
    uint64_t cpu_time;             /* of one that is not blocked, if known; or 0 */
};

/* Returns false, without looking, to put off this thread and the rest. */
typedef bool fg_ledger_look(void *context, pid_t pid, pid_t tid, struct fg_sighting *sighting);

void fg_ledger_deinit(struct fg_ledger *ledger);

/* Adds a thread that exists already, in a state that its next switch or a look will show. */
void fg_ledger_adopt(struct fg_ledger *ledger, pid_t pid, pid_t tid, uint64_t time);

/* The thread is in `state` from the event's time on. A switch that is repeated does no harm. */
void fg_ledger_switch(struct fg_ledger *ledger, const struct fg_event *event,
                      enum fg_thread_state state);

/* A sample taken as the thread leaves its CPU, just before the switch. */
void fg_ledger_leave(struct fg_ledger *ledger, const struct fg_event *event);

/* A sample of the CPU clock. It gets the time that the thread has run since the last. */
void fg_ledger_tick(struct fg_ledger *ledger, const struct fg_event *event);

/* Takes note of a fork, an exec or an exit. Call it before the event is passed on. */
void fg_ledger_follow(struct fg_ledger *ledger, const struct fg_event *event);

/* Switches between these times may be missing, so that time is reported as lost. */
void fg_ledger_skip(struct fg_ledger *ledger, uint64_t from, uint64_t to);

/* Ends a stint, and returns the most waits that one thread began in it. */
uint64_t fg_ledger_end_stint(struct fg_ledger *ledger);

/* No switches are recorded from `time` until fg_ledger_resume. `look` tells whether a thread that
 * has not switched in this stint was on a CPU or waiting for one. */
void fg_ledger_rest(struct fg_ledger *ledger, uint64_t time, fg_ledger_look *look);

/* Each thread's time since `rested` is divided as its next `stint` nanoseconds are. */
void fg_ledger_resume(struct fg_ledger *ledger, uint64_t rested, uint64_t time, uint64_t stint);

/* Has `look` called, once a wait, for threads of unknown state and for those that have been
 * blocked since `before` with no stack. */
void fg_ledger_inspect(struct fg_ledger *ledger, uint64_t before, fg_ledger_look *look);

/* Reports open waits up to `time`. Short ones that still lack a stack are kept for later. */
void fg_ledger_settle(struct fg_ledger *ledger, uint64_t time);

/* Reports all that is left. */
void fg_ledger_end(struct fg_ledger *ledger, uint64_t time);

#endif
