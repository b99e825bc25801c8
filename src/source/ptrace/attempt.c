#include "attempt.h"

#include <signal.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/task_files.h"
#include "signals.h"

/* A call may report an interruption with no signal in sight: another thread has taken it, or
 * recvmmsg kept the error from before. One that does so every time means something else by it. */
#define MOST_UNEXPLAINED 8

/* The kernel counts a socket's timeout in ticks, and may end it up to one early. */
#define LONGEST_TICK (10 * FG_MILLISECOND)

/* Of the wake-ups in a call, what the scheduler counts as neither running nor waiting. */
#define WAKING_TIME (100 * FG_MICROSECOND)

/* A deadline is kept as the kernel keeps that of poll: to a thousandth of the timeout. Nor is
 * anything gained below the millisecond in which most timeouts are given. */
bool fg_attempt_is_late(const struct fg_attempt *attempt)
{
    return fg_now() - attempt->wait_start > FG_MAX(attempt->timeout / 1000, FG_MILLISECOND);
}

/* The time that a thread has spent on a CPU and waiting for one. */
static uint64_t runnable_time(pid_t pid, pid_t tid)
{
    struct fg_task_files files = fg_task_files_of(pid, tid);
    struct fg_schedstat schedule = {0};
    fg_task_read_schedstat(&files, &schedule);
    fg_task_files_close(&files);
    return schedule.running + schedule.waiting;
}

static uint64_t busy_time(const struct fg_attempt *attempt)
{
    if (attempt->timeout == 0 || !attempt->is_cumulative)
        return 0;
    return runnable_time(attempt->stop->pid, attempt->stop->tid) +
           runnable_time(getpid(), gettid());
}

/* Like the kernel, a cumulative timeout counts only sleep. What is in doubt is not counted, so that
 * it never ends early. */
static bool make_call(struct fg_attempt *attempt, const struct fg_syscall *call, long *result)
{
    uint64_t busy_before = busy_time(attempt);
    uint64_t start = fg_now();
    bool has_deadline =
        attempt->timeout > 0 && (attempt->is_timed_by_us || fg_attempt_is_late(attempt));
    uint64_t deadline = has_deadline ? attempt->wait_start + attempt->timeout : FG_NO_DEADLINE;
    if (!fg_stop_call(attempt->stop, call, deadline, result))
        return false;
    if (attempt->is_cumulative)
        attempt->wait_start +=
            FG_MIN(busy_time(attempt) - busy_before + WAKING_TIME, fg_now() - start);
    else if (!fg_is_interruption(*result))
        attempt->wait_start = fg_now();
    attempt->end_time = fg_now();
    return true;
}

bool fg_attempt_call(struct fg_attempt *attempt, const struct fg_syscall *call, long *result)
{
    struct fg_stop *stop = attempt->stop;
    for (int unexplained = 0;;) {
        uint64_t start = fg_now();
        if (attempt->is_cumulative)
            attempt->wait_start += start - attempt->end_time;
        if (!make_call(attempt, call, result))
            return false;
        if (!fg_is_interruption(*result)) {
            attempt->has_timed_out = attempt->timeout > 0 &&
                                     attempt->end_time - start + LONGEST_TICK >= attempt->timeout &&
                                     !fg_stop_was_disturbed(stop);
            return true;
        }
        attempt->has_timed_out = stop->was_interrupted;
        if (attempt->has_timed_out)
            return false;
        unexplained = fg_stop_was_disturbed(stop) ? 0 : unexplained + 1;
        if (unexplained == MOST_UNEXPLAINED)
            return true;
    }
}

uint64_t fg_attempt_transfer(struct fg_attempt *attempt, const struct fg_syscall *call,
                             bool hides_signal)
{
    struct fg_stop *stop = attempt->stop;
    if (hides_signal && !attempt->has_read_pending)
        attempt->pending = fg_signals_read(stop->tid).own_pending;
    attempt->has_read_pending |= hides_signal;
    long result = 0;
    if (!fg_attempt_call(attempt, call, &result))
        return 0;
    if (result >= 0)
        return (uint64_t)result;
    attempt->error = (int)-result;
    int raised = result == -EPIPE ? SIGPIPE : SIGXFSZ;
    if (hides_signal && (result == -EPIPE || result == -EFBIG) &&
        !(attempt->pending & fg_signal_bit(raised)))
        fg_stop_discard_signal(stop, raised);
    return 0;
}
