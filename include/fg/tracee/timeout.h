/* Keeps a stop from moving the deadline of a system call that has a timeout. Times are in
 * nanoseconds. */
#ifndef FG_TRACEE_TIMEOUT_H
#define FG_TRACEE_TIMEOUT_H

#include "fg/os/task_files.h"
#include "fg/tracee/stop.h"

/* A relative timeout that would start again if its call were restarted. */
struct fg_timeout {
    uint64_t length; /* 0 if the call has none, or does not wait */
    long result;     /* of the call, if it times out having done nothing */
    bool is_unknown; /* it may have one, whose length cannot be read */
};

/* `stop` is NULL if the thread is not stopped. */
struct fg_timeout fg_timeout_of(pid_t pid, pid_t tid, struct fg_stop *stop,
                                const struct fg_syscall *call);

/* The calls that are injected to repeat or to continue an interrupted one, within its timeout. */
struct fg_retry {
    struct fg_stop *stop;
    uint64_t timeout;        /* or 0 */
    bool is_cumulative;      /* it limits the sum of all sleeps, and not each wait for progress */
    bool is_timed_by_tracer; /* the injected call would itself wait for longer */
    uint64_t wait_start;     /* the timeout counts from here */
    uint64_t end_time;       /* of the last call */
    bool has_timed_out;      /* the last call */
};

/* Whether so much of the timeout has passed that a call must not be given all of it again. */
bool fg_retry_is_late(const struct fg_retry *retry);

/* Injects the call, and repeats it whenever it is interrupted having done nothing. False if a
 * signal of the thread's own, the timeout or the thread's death ended it with no result. */
bool fg_retry_call(struct fg_retry *retry, const struct fg_syscall *call, long *result);

/* Tracks whether a thread that looks runnable may still be inside such a call. Zeroed is unknown.
 */
struct fg_timed_wait {
    bool is_32_bit;           /* the thread's ABI as last seen; the caller sets it */
    struct fg_schedstat seen; /* at the last observation */
    bool may_be_inside;
    struct fg_schedstat asleep; /* when it was last seen asleep in the call */
    uint64_t io_count;          /* its number of reads and writes then */
    struct fg_syscall examined; /* the last call whose timeout was read */
    uint64_t examination_time;
    bool has_timeout; /* that call */
};

/* Call it with each new reading of the thread's schedstat. Returns the CPU time that the thread has
 * used since the last one in wake-ups too short to be sampled. */
uint64_t fg_timed_wait_observe(struct fg_timed_wait *wait, struct fg_task_files *files,
                               struct fg_schedstat schedstat);

/* Whether the thread may be stopped, if it is still running. May take tens of microseconds. */
bool fg_timed_wait_is_over(struct fg_timed_wait *wait, struct fg_task_files *files);

/* Whether a sleeping thread would keep its deadline however often it was stopped. */
bool fg_timed_wait_allows_stop(struct fg_timed_wait *wait, struct fg_task_files *files);

#endif
