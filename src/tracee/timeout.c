/* Keeps the deadlines of system calls that a stop interrupts.
 *
 * The kernel restarts poll, select, futex and nanosleep with the time that is left. Other relative
 * timeouts, such as those of epoll_wait and of sockets, would start again at each restart, so
 * frequent samples could keep them from ever expiring. For those, the tracer reads the timeout
 * (fg_timeout_of), injects the call again, and interrupts it at the original deadline
 * (fg_retry_call).
 *
 * The kernel does not show when a call began, so that works only if it has just begun. But a thread
 * also shows as running when it wakes inside the call, to find nothing or to time out. So a thread
 * that was seen asleep in such a call is not stopped until it has shown that it has left: by a read
 * or a write, or by running for longer than those wake-ups take (fg_timed_wait). */
#include "fg/tracee/timeout.h"

#include <sys/socket.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"
#include "tracee_fd.h"

/* Of io_uring_enter: its flags, and the place of the timeout's address in its extended argument. */
enum {
    URING_EXTENDED = 1 << 3,
    URING_ABSOLUTE = 1 << 5,
    URING_REGISTERED = 1 << 6,
    URING_TIME_OFFSET = 16,
};

/* Timeouts are clamped to this, so that they do not overflow. */
#define MOST_SECONDS (UINT64_C(1) << 31)

enum form {
    NONE,
    MILLISECONDS,
    TIMESPEC,
    URING,
    RECEIVE_OPTION, /* a setting of the descriptor */
    SEND_OPTION,    /* likewise */
};

static const struct rule {
    enum form form;
    size_t argument;
    long result;
} rules[FG_SYS_COUNT] = {
    [FG_SYS_EPOLL_WAIT] = {MILLISECONDS, 3, 0},
    [FG_SYS_EPOLL_PWAIT2] = {TIMESPEC, 3, 0},
    [FG_SYS_SIGTIMEDWAIT] = {TIMESPEC, 2, -EAGAIN},
    [FG_SYS_SEMTIMEDOP] = {TIMESPEC, 3, -EAGAIN},
    [FG_SYS_IPC_SEMTIMEDOP] = {TIMESPEC, 5, -EAGAIN},
    [FG_SYS_IO_GETEVENTS] = {TIMESPEC, 4, 0},
    [FG_SYS_IO_URING_ENTER] = {URING, 4, -ETIME},
    [FG_SYS_READ] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_READV] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_RECV] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_RECVMSG] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_RECVMMSG] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_ACCEPT] = {RECEIVE_OPTION, 0, -EAGAIN},
    [FG_SYS_WRITE] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_WRITEV] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_SEND] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_SENDMSG] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_SENDMMSG] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_SENDFILE] = {SEND_OPTION, 0, -EAGAIN},
    [FG_SYS_SPLICE] = {SEND_OPTION, 2, -EAGAIN},
    [FG_SYS_CONNECT] = {SEND_OPTION, 0, -EINPROGRESS},
};

static uint64_t read_timespec(pid_t tid, uint64_t address, size_t time_size)
{
    uint64_t time[2];
    if (address == 0 || !fg_read_words(tid, address, time_size, time, FG_COUNT(time)))
        return 0;
    return FG_MIN(time[0], MOST_SECONDS) * FG_SECOND + (uint32_t)time[1];
}

static void read_uring_timeout(pid_t tid, const struct fg_syscall *call, struct fg_timeout *timeout)
{
    uint64_t flags = call->arguments[3];
    uint64_t address = 0;
    if (!(flags & URING_EXTENDED) || flags & URING_ABSOLUTE)
        return;
    timeout->is_unknown = (flags & URING_REGISTERED) != 0;
    if (!timeout->is_unknown)
        fg_read_words(tid, call->arguments[4] + URING_TIME_OFFSET, sizeof(address), &address, 1);
    timeout->length = read_timespec(tid, address, sizeof(uint64_t));
}

static void read_file_timeout(struct fg_remote_file *file, enum form form,
                              struct fg_timeout *timeout)
{
    if (file->kind == FG_FILE_SOCKET) {
        int option = form == RECEIVE_OPTION ? SO_RCVTIMEO : SO_SNDTIMEO;
        timeout->is_unknown = !fg_socket_timeout(file, option, &timeout->length);
        if (timeout->result == -EINPROGRESS && fg_socket_option(file, SO_DOMAIN) == AF_UNIX)
            timeout->result = -EAGAIN;
    } else if (file->kind == FG_FILE_TERMINAL && form == RECEIVE_OPTION) {
        /* With a minimum, the timer starts only at the first byte. */
        struct fg_terminal_mode mode = fg_terminal_mode(file);
        *timeout = (struct fg_timeout){mode.minimum == 0 ? mode.timeout : 0,
                                       .is_unknown = mode.minimum > 1 && mode.timeout > 0};
    }
}

/* Whether the call's timeout, if it has one, is a setting of its descriptor. */
static bool is_descriptor_timeout(const struct fg_syscall *call)
{
    return rules[call->name].form == RECEIVE_OPTION || rules[call->name].form == SEND_OPTION;
}

struct fg_timeout fg_timeout_of(pid_t pid, pid_t tid, struct fg_stop *stop,
                                const struct fg_syscall *call)
{
    const struct rule *rule = &rules[call->name];
    uint64_t argument = call->arguments[rule->argument];
    struct fg_timeout timeout = {.result = rule->result};
    if (rule->form == MILLISECONDS) {
        timeout.length = (uint64_t)FG_MAX((int32_t)argument, 0) * FG_MILLISECOND;
    } else if (rule->form == TIMESPEC) {
        timeout.length = read_timespec(tid, argument, call->time_size);
    } else if (rule->form == URING) {
        read_uring_timeout(tid, call, &timeout);
    } else if (is_descriptor_timeout(call)) {
        FG_AUTO_REMOTE_FILE struct fg_remote_file file =
            fg_remote_file_of(pid, tid, stop, argument);
        read_file_timeout(&file, rule->form, &timeout);
    }
    return timeout;
}

/* A call may report an interruption with no signal pending, if another thread took the signal or
 * recvmmsg kept an earlier error. After this many in a row, the error is taken to be the call's
 * real result. */
#define MOST_UNEXPLAINED 8

/* The kernel counts a socket's timeout in ticks, and may end it up to one early. */
#define LONGEST_TICK (10 * FG_MILLISECOND)

/* The part of a call's wake-ups that schedstat counts as neither running nor waiting. */
#define WAKE_UP_TIME (100 * FG_MICROSECOND)

/* The tolerance is a thousandth of the timeout, like the kernel's slack for poll, and at least the
 * millisecond in which most timeouts are given. */
bool fg_retry_is_late(const struct fg_retry *retry)
{
    return fg_now() - retry->wait_start > FG_MAX(retry->timeout / 1000, FG_MILLISECOND);
}

/* The time that a thread has spent on a CPU and waiting for one. */
static uint64_t runnable_time(pid_t pid, pid_t tid)
{
    struct fg_schedstat schedstat = {0};
    fg_schedstat_read(pid, tid, &schedstat);
    return schedstat.running + schedstat.waiting;
}

static uint64_t busy_time(const struct fg_retry *retry)
{
    if (retry->timeout == 0 || !retry->is_cumulative)
        return 0;
    return runnable_time(retry->stop->pid, retry->stop->tid) + runnable_time(getpid(), gettid());
}

/* As in the kernel, a cumulative timeout counts only time asleep. Time that may not have been sleep
 * is left out, so the timeout never expires early. */
static bool call_once(struct fg_retry *retry, const struct fg_syscall *call, long *result)
{
    uint64_t busy_before = busy_time(retry);
    uint64_t start = fg_now();
    bool has_deadline =
        retry->timeout > 0 && (retry->is_timed_by_tracer || fg_retry_is_late(retry));
    uint64_t deadline = has_deadline ? retry->wait_start + retry->timeout : FG_NO_DEADLINE;
    if (!fg_stop_inject_call(retry->stop, call, deadline, result))
        return false;
    if (retry->is_cumulative)
        retry->wait_start +=
            FG_MIN(busy_time(retry) - busy_before + WAKE_UP_TIME, fg_now() - start);
    else if (!fg_is_interruption(*result))
        retry->wait_start = fg_now();
    retry->end_time = fg_now();
    return true;
}

bool fg_retry_call(struct fg_retry *retry, const struct fg_syscall *call, long *result)
{
    struct fg_stop *stop = retry->stop;
    for (int unexplained = 0;;) {
        uint64_t start = fg_now();
        if (retry->is_cumulative)
            retry->wait_start += start - retry->end_time;
        if (!call_once(retry, call, result))
            return false;
        if (!fg_is_interruption(*result)) {
            retry->has_timed_out = retry->timeout > 0 &&
                                   retry->end_time - start + LONGEST_TICK >= retry->timeout &&
                                   !fg_stop_was_cut_short(stop);
            return true;
        }
        retry->has_timed_out = stop->has_passed_deadline;
        if (retry->has_timed_out)
            return false;
        unexplained = fg_stop_was_cut_short(stop) ? 0 : unexplained + 1;
        if (unexplained == MOST_UNEXPLAINED)
            return true;
    }
}

/* More CPU time than a thread needs to wake, find nothing and sleep again. */
#define LONGEST_WAKE_UP (25 * FG_MICROSECOND)

/* How long the timeout read from a descriptor is cached. */
#define TIMEOUT_CACHE_TIME (20 * FG_MILLISECOND)

static bool has_left(const struct fg_timed_wait *wait, struct fg_task_files *files,
                     struct fg_schedstat schedstat)
{
    uint64_t turns = schedstat.timeslices - wait->asleep.timeslices;
    return turns > 0 && (schedstat.running - wait->asleep.running >= turns * LONGEST_WAKE_UP ||
                         fg_task_read_io_count(files) != wait->io_count);
}

static bool has_timeout(struct fg_timed_wait *wait, const struct fg_task_files *files,
                        const struct fg_syscall *call)
{
    uint64_t now = fg_now();
    bool is_known = is_descriptor_timeout(call) && call->name == wait->examined.name &&
                    call->arguments[0] == wait->examined.arguments[0] &&
                    now < wait->examination_time + TIMEOUT_CACHE_TIME;
    if (is_known)
        return wait->has_timeout;
    struct fg_timeout timeout = fg_timeout_of(files->pid, files->tid, NULL, call);
    wait->examined = *call;
    wait->examination_time = now;
    wait->has_timeout = timeout.length > 0 || timeout.is_unknown;
    return wait->has_timeout;
}

/* False if the thread is running, or is not in a system call. */
static bool read_call(const struct fg_timed_wait *wait, struct fg_task_files *files,
                      struct fg_syscall *call)
{
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    if (!fg_task_read_syscall(files, &number, arguments))
        return false;
    *call = fg_syscall_decode(files->tid, wait->is_32_bit, number, arguments);
    return true;
}

bool fg_timed_wait_allows_stop(struct fg_timed_wait *wait, struct fg_task_files *files)
{
    struct fg_syscall call;
    return !read_call(wait, files, &call) ||
           (call.name != FG_SYS_SELECT && !has_timeout(wait, files, &call));
}

uint64_t fg_timed_wait_observe(struct fg_timed_wait *wait, struct fg_task_files *files,
                               struct fg_schedstat schedstat)
{
    if (schedstat.timeslices == wait->seen.timeslices && schedstat.running == wait->seen.running)
        return 0;
    wait->seen = schedstat;
    wait->may_be_inside = wait->may_be_inside && !has_left(wait, files, schedstat);
    struct fg_syscall call;
    if (!read_call(wait, files, &call))
        return 0;
    uint64_t unsampled = wait->may_be_inside ? schedstat.running - wait->asleep.running : 0;
    /* Read it again, since the thread may have been running at the caller's reading. */
    wait->may_be_inside =
        has_timeout(wait, files, &call) && fg_task_read_schedstat(files, &wait->asleep);
    if (wait->may_be_inside)
        wait->io_count = fg_task_read_io_count(files);
    return unsampled;
}

bool fg_timed_wait_is_over(struct fg_timed_wait *wait, struct fg_task_files *files)
{
    struct fg_schedstat first;
    if (!wait->may_be_inside)
        return true;
    if (!fg_task_read_schedstat(files, &first))
        return false;
    if (has_left(wait, files, first))
        return true;
    /* schedstat adds CPU time only at a tick or a switch. So a thread with one more switch-in and
     * no more time is on a CPU now. Watch it until it has been there for long enough. */
    if (first.timeslices != wait->asleep.timeslices + 1 || first.running != wait->asleep.running)
        return false;
    struct fg_schedstat later = first;
    for (uint64_t end = fg_now() + LONGEST_WAKE_UP; fg_now() < end;)
        if (!fg_task_read_schedstat(files, &later) || later.running != first.running ||
            has_left(wait, files, later))
            return has_left(wait, files, later);
    return true;
}
