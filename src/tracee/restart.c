/* Restarts the system calls that a stop interrupts.
 *
 * A stop ends a blocking call as a signal would. The kernel restarts most calls by itself, but some
 * fail with EINTR (see signal(7)). For those, the result is changed to ERESTARTNOHAND, so that the
 * kernel restarts them too. Where a restart would move the deadline or change the result, the call
 * is injected instead (timeout.c). io_getevents and io_uring_enter may return with only some of
 * their events, and a transfer with only some of its bytes (short_io.c).
 *
 * The kernel gives a setuid program no privileges if it is executed while an unprivileged process
 * traces it, and there is no way to see that a running thread is entering exec. So such an exec is
 * made again, untraced. */
#include "fg/tracee/restart.h"

#include <elf.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "fg/base/clock.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"
#include "fg/tracee/access.h"
#include "fg/tracee/timeout.h"
#include "short_io.h"

#define AIO_EVENT_SIZE 32
#define URING_GETEVENTS 1

static struct fg_timeout timeout_of(struct fg_stop *stop)
{
    return fg_timeout_of(stop->pid, stop->tid, stop, &stop->tracee.syscall);
}

/* For a call that was interrupted having done nothing. Usually the kernel is left to restart it,
 * and this returns false. Returns true if the call was injected and has a result that may need
 * completing. */
static bool restart_interrupted(struct fg_stop *stop)
{
    struct fg_tracee *tracee = &stop->tracee;
    enum fg_syscall_name name = tracee->syscall.name;
    /* close has released the descriptor, whatever it returns. */
    if (name == FG_SYS_CLOSE)
        return false;
    /* A restarted connect would time out with a different error. On tmpfs, an interrupted fallocate
     * undoes its work, so frequent samples could keep it from ever finishing. */
    bool is_needed =
        tracee->result == -EINTR && (name == FG_SYS_CONNECT || name == FG_SYS_FALLOCATE);
    struct fg_retry retry = {stop, .wait_start = stop->request_time};
    struct fg_timeout timeout = {0};
    if (is_needed || fg_retry_is_late(&retry))
        timeout = timeout_of(stop);
    retry.timeout = timeout.length;
    is_needed |= retry.timeout > 0 && fg_retry_is_late(&retry);
    if (!is_needed || !fg_tracee_is_after_syscall(stop->tid, tracee)) {
        if (tracee->result == -EINTR && !stop->has_own_signal)
            tracee->result = -FG_RESTART_UNLESS_HANDLED;
        return false;
    }
    long result = 0;
    if (fg_retry_call(&retry, &tracee->syscall, &result)) {
        tracee->result = name == FG_SYS_CONNECT && result == -EALREADY ? -EINPROGRESS : result;
        return !retry.has_timed_out;
    }
    if (retry.has_timed_out)
        tracee->result = timeout.result;
    return false;
}

static void wait_for_aio_events(struct fg_retry *retry)
{
    struct fg_tracee *tracee = &retry->stop->tracee;
    uint64_t start = retry->wait_start;
    for (long got = 1; got > 0 && (uint64_t)tracee->result < tracee->syscall.arguments[1];) {
        struct fg_syscall rest = tracee->syscall;
        rest.arguments[1] -= (uint64_t)tracee->result;
        rest.arguments[2] -= (uint64_t)tracee->result;
        rest.arguments[3] += (uint64_t)tracee->result * AIO_EVENT_SIZE;
        retry->wait_start = start;
        if (!fg_retry_call(retry, &rest, &got) || got < 0)
            return;
        tracee->result += got;
        if (retry->has_timed_out || retry->stop->has_passed_deadline)
            return;
    }
}

/* io_uring_enter returns the number of submissions, however its wait ended. A timeout request may
 * have ended it with fewer completions than were asked for, so it is safe to wait only for the
 * first. */
static void wait_for_uring_event(struct fg_retry *retry)
{
    struct fg_syscall rest = retry->stop->tracee.syscall;
    rest.arguments[1] = 0;
    rest.arguments[2] = 1;
    long result = 0;
    fg_retry_call(retry, &rest, &result);
}

/* For io_getevents and io_uring_enter: waits for the events that are still missing. */
static void complete_event_wait(struct fg_stop *stop)
{
    const struct fg_tracee *tracee = &stop->tracee;
    const uint64_t *arguments = tracee->syscall.arguments;
    uint64_t result = (uint64_t)tracee->result;
    bool is_aio = tracee->syscall.name == FG_SYS_IO_GETEVENTS;
    bool may_be_early = is_aio ? result < arguments[1]
                               : result == (uint32_t)arguments[1] && (uint32_t)arguments[2] > 0 &&
                                     arguments[3] & URING_GETEVENTS;
    if (tracee->result <= 0 || !may_be_early)
        return;
    struct fg_timeout timeout = timeout_of(stop);
    struct fg_retry retry = {stop, timeout.length, .wait_start = stop->request_time};
    /* A timeout of zero means that the call does not wait. */
    if (is_aio && (timeout.length > 0 || arguments[4] == 0))
        wait_for_aio_events(&retry);
    else if (!is_aio)
        wait_for_uring_event(&retry);
}

/* The limits on tracing a thread's later calls in order to deliver a socket's error. */
#define MOST_CALLS_TRACED 64
#define LONGEST_TRACING (100 * FG_MILLISECOND)

static struct fg_socket_error restart_or_complete(struct fg_stop *stop)
{
    enum fg_syscall_name name = stop->tracee.syscall.name;
    if (stop->site == FG_SITE_USER_CODE || stop->has_own_signal ||
        (fg_is_interruption(stop->tracee.result) && !restart_interrupted(stop)))
        return (struct fg_socket_error){0};
    if (name == FG_SYS_IO_GETEVENTS || name == FG_SYS_IO_URING_ENTER)
        complete_event_wait(stop);
    return fg_transfer_complete(stop);
}

/* The thread must not execute a program or start a leak check while it is traced, and after a close
 * the number may refer to another file. */
static bool ends_tracing(const struct fg_syscall *call, int descriptor)
{
    return call->name == FG_SYS_EXECVE || call->name == FG_SYS_CLONE ||
           call->name == FG_SYS_VFORK ||
           (call->name == FG_SYS_CLOSE && (int)call->arguments[0] == descriptor);
}

/* There is no way to put an error back in a socket. Without it, the thread's next write would raise
 * SIGPIPE, and its next read would mistake a reset for the end of the data. So the thread is traced
 * up to its next transfer on that socket, which is made to fail with the error. This is needed only
 * where the transfer could not wait in poll. */
static void deliver_error(struct fg_stop *stop, struct fg_socket_error taken)
{
    uint64_t deadline = fg_now() + LONGEST_TRACING;
    const struct fg_syscall *call = &stop->tracee.syscall;
    for (int count = 0; count < MOST_CALLS_TRACED && fg_stop_run_to_call(stop, deadline); count++) {
        if (fg_is_transfer_on(call, taken.descriptor)) {
            stop->tracee.result = -taken.number;
            return;
        }
        if (ends_tracing(call, taken.descriptor) || !fg_stop_run_call(stop, deadline))
            return;
        if (fg_stop_was_cut_short(stop)) {
            restart_or_complete(stop);
            return;
        }
    }
}

void fg_restart_syscall(struct fg_stop *stop)
{
    struct fg_socket_error taken = restart_or_complete(stop);
    if (taken.number != 0)
        deliver_error(stop, taken);
}

static const char own_program[] = "/proc/self/exe";

static bool may_have_lost_privileges(pid_t pid)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    if (fg_proc_read(pid, pid, "status", &status) &&
        fg_span_is(fg_status_field(fg_buffer_span(&status), "NoNewPrivs"), "1"))
        return false;
    FG_AUTO_FREE char *program = fg_format("/proc/%d/exe", pid);
    struct stat file;
    /* If the program is executable but not readable, even its mode is hidden from us. */
    return stat(program, &file) == 0 ? fg_access_is_privileged(program) : errno == EACCES;
}

/* The address of the path that the thread gave to exec, or 0. */
static uint64_t find_path(const struct fg_stop *stop, size_t word_size)
{
    FG_AUTO_BUFFER struct fg_buffer auxv = {0};
    fg_proc_read(stop->pid, stop->tid, "auxv", &auxv);
    for (size_t offset = 0; offset + 2 * word_size <= auxv.count; offset += 2 * word_size) {
        uint64_t entry[2] = {0};
        memcpy(&entry[0], auxv.items + offset, word_size);
        memcpy(&entry[1], auxv.items + offset + word_size, word_size);
        if (entry[0] == AT_EXECFN)
            return entry[1];
    }
    return 0;
}

/* False if the path is a script's, or names a descriptor that the exec has closed. */
static bool leads_to_program(const struct fg_stop *stop, uint64_t address)
{
    char path[PATH_MAX] = "";
    if (address == 0 || fg_read_remote(stop->tid, address, path, sizeof(path) - 1) <= 0)
        return false;
    FG_AUTO_FREE char *named =
        fg_format("/proc/%d/%s/%s", stop->pid, path[0] == '/' ? "root" : "cwd", path);
    FG_AUTO_FREE char *running = fg_format("/proc/%d/exe", stop->pid);
    struct stat one;
    struct stat other;
    return stat(named, &one) == 0 && stat(running, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* If the program is not readable, the process is not dumpable and we cannot read its arguments. So
 * make it dumpable; the next exec resets that. */
static bool read_argument_count(struct fg_stop *stop, uint64_t stack, uint64_t *count)
{
    const struct fg_syscall *model = &stop->tracee.syscall;
    if (fg_read_words(stop->tid, stack, model->word_size, count, 1))
        return true;
    struct fg_syscall call = fg_syscall_in_abi(model, FG_SYS_PRCTL);
    call.arguments[0] = PR_SET_DUMPABLE;
    call.arguments[1] = 1;
    long result = 0;
    return fg_stop_may_add_calls(stop) &&
           fg_stop_inject_call(stop, &call, FG_NO_DEADLINE, &result) &&
           fg_read_words(stop->tid, stack, model->word_size, count, 1);
}

bool fg_restart_exec(struct fg_stop *stop)
{
    if (!may_have_lost_privileges(stop->pid))
        return true;
    /* At a program's entry, the stack pointer points to argc, followed by argv and envp. The
     * program's first system call provides an instruction with which to inject ours. */
    uint64_t stack = stop->tracee.registers.values[FG_SP];
    uint64_t count = 0;
    if (!fg_stop_run_to_call(stop, FG_NO_DEADLINE) || !read_argument_count(stop, stack, &count))
        return stop->is_gone;
    struct fg_syscall call = fg_syscall_in_abi(&stop->tracee.syscall, FG_SYS_EXECVE);
    /* The process is named after the path, so prefer the original one to /proc/self/exe. */
    uint64_t path = find_path(stop, call.word_size);
    if (!leads_to_program(stop, path)) {
        path = fg_stop_scratch(stop);
        if (!fg_write_remote(stop->tid, path, own_program, sizeof(own_program)))
            return false;
    }
    call.arguments[0] = path;
    call.arguments[1] = stack + call.word_size;
    call.arguments[2] = stack + (count + 2) * call.word_size;
    fg_stop_call_on_release(stop, &call);
    return true;
}
