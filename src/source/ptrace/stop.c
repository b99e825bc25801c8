#include "stop.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* A stop's status is a signal, with the number of a ptrace event above it. */
#define EVENT_SHIFT 8
#define SIGNAL_MASK 0xff

/* In place of a signal, at either end of a call. Being none, it is not delivered if we die. */
#define CALL_TRAP (SIGTRAP | 0x80)

bool fg_stop_request(pid_t pid, pid_t tid)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)(PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)) != 0)
        return false;
    /* A thread that calls exec takes the main thread's id. */
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
    return true;
}

static bool is_job_control(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* Returns the number that the stop is reported with, or 0 on failure. */
static int await_trap(struct fg_stop *stop)
{
    /* WNOWAIT leaves an exit status for the parent, and the thread its signal if we are killed. */
    siginfo_t report = {0};
    if (waitid(P_ALL, 0, &report, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD) != 0 ||
        report.si_code != CLD_TRAPPED)
        return 0;
    int number = report.si_status & SIGNAL_MASK;
    stop->tid = report.si_pid;
    stop->signal = report.si_status >> EVENT_SHIFT == 0 && number != CALL_TRAP ? number : 0;
    stop->count++;
    return fg_machine_read(stop->tid, !is_job_control(number), &stop->machine) ? number : 0;
}

/* Runs the thread to the start of its next call and then to the end, unless a signal comes first.
 * Were it let go at once, the next sample could cut the call short again, and so on for ever. */
static bool follow_call(struct fg_stop *stop)
{
    int number = CALL_TRAP;
    for (int step = 0; step < 2 && number == CALL_TRAP; step++)
        number = ptrace(PTRACE_SYSCALL, stop->tid, NULL, NULL) == 0 ? await_trap(stop) : 0;
    return number != 0;
}

bool fg_stop_await(struct fg_stop *stop)
{
    int number = await_trap(stop);
    if (number == 0)
        return false;
    enum fg_shortfall shortfall = fg_transfer_judge(stop->tid, &stop->machine.transfer);
    if (shortfall == FG_SHORTFALL_REPEATABLE) {
        fg_machine_repeat_call(stop->tid);
        if (stop->signal != 0 || is_job_control(number))
            return true;
        if (!follow_call(stop))
            return false;
        shortfall = fg_transfer_judge(stop->tid, &stop->machine.transfer);
    }
    stop->is_cut_short = shortfall != FG_SHORTFALL_NONE;
    return true;
}

ssize_t fg_read_remote(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    struct iovec remote = {.iov_len = size};
    memcpy((void *)&remote.iov_base, &address, sizeof(remote.iov_base));
    return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

void fg_stop_copy_stack(const struct fg_stop *stop, size_t size, struct fg_buffer *stack)
{
    FG_ARRAY_RESERVE(stack, size);
    ssize_t copied =
        fg_read_remote(stop->tid, stop->machine.registers.values[FG_SP], stack->items, size);
    stack->count = copied > 0 ? (size_t)copied : 0;
}

bool fg_stop_release(const struct fg_stop *stop)
{
    return ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0;
}
