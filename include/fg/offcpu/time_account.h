/* One thread's running, runnable and blocked time that has not been reported yet, and the stacks
 * that it goes with. Times are in nanoseconds. */
#ifndef FG_OFFCPU_TIME_ACCOUNT_H
#define FG_OFFCPU_TIME_ACCOUNT_H

#include "fg/event/event.h"

/* The placeholder frame for time that has no stack. */
#define FG_UNSAMPLED "[unsampled]"

/* A state, and the stack that time in it is reported with. */
enum fg_time_kind {
    FG_TIME_BLOCKED,            /* `wait_stack` */
    FG_TIME_RUNNABLE,           /* `wait_stack` */
    FG_TIME_UNSAMPLED_BLOCKED,  /* none */
    FG_TIME_UNSAMPLED_RUNNABLE, /* none */
    FG_TIME_PREEMPTED,          /* the next sample of the running thread */
    FG_TIME_RUNNING,            /* likewise */
    FG_TIME_KIND_COUNT,
};

/* Where the samples go. An event lasts only for the call. */
struct fg_time_output {
    enum fg_mode mode;
    void (*push)(void *context, const struct fg_event *event);
    void *context;
};

/* Set the first four fields and zero the rest. The stacks come from fg_sample_copy and belong to
 * the account. Here and below, a NULL stack is reported as FG_UNSAMPLED. */
struct fg_time_account {
    struct fg_time_output output;
    pid_t pid;
    pid_t tid;
    uint64_t time; /* accounted for up to here; the timestamp of the samples */
    int64_t unreported[FG_TIME_KIND_COUNT]; /* negative if more was reported than measured */
    struct fg_sample *wait_stack;           /* where the thread last left the CPU */
    struct fg_sample *running_stack;        /* for running time that no later sample takes */
};

/* The weight of a sample that stands for `length`; 0 if `mode` leaves out that state. */
uint64_t fg_time_weight(enum fg_mode mode, enum fg_thread_state state, uint64_t length);

/* Whether `*deadline` has come. If so, it moves on by whole seconds, and the caller flushes. */
bool fg_time_flush_is_due(uint64_t *deadline, uint64_t now);

/* Frees `wait_stack`, and takes over `stack` in its place. */
void fg_time_account_set_wait_stack(struct fg_time_account *account, struct fg_sample *stack);

/* Reports `length` of blocked or runnable time at once, with a stack that the caller keeps. */
void fg_time_account_report(struct fg_time_account *account, enum fg_thread_state state,
                            const struct fg_sample *stack, uint64_t length);

/* Reports one microsecond of blocked time with this stack, and takes it off the next report. */
void fg_time_account_report_ahead(struct fg_time_account *account, const struct fg_sample *stack);

/* Says that the stack's waker, if it has one, may be needed for another second. */
void fg_time_account_renew_waker(struct fg_time_account *account, const struct fg_sample *stack);

/* Reports all but the preempted and running time. */
void fg_time_account_report_wait(struct fg_time_account *account);

/* Reports the preempted and running time with a sample taken at `time`, whatever its weight. */
void fg_time_account_report_running(struct fg_time_account *account, const struct fg_sample *stack,
                                    uint64_t time);

/* Reports the wait so far. Preempted or running time above `limit` is reported with no stack. */
void fg_time_account_flush(struct fg_time_account *account, int64_t limit);

/* At an exit, an exec or the end of the recording: reports everything and frees the stacks. */
void fg_time_account_close(struct fg_time_account *account);

#endif
