#include "stop.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"
#include "signals.h"

/* A stop's status is a signal, with the number of a ptrace event above it. */
#define EVENT_SHIFT 8
#define SIGNAL_MASK 0xff

/* In place of a signal, at either end of a call. Being none, it is not delivered if we die. */
#define CALL_TRAP (SIGTRAP | 0x80)

/* waitid has no timeout, so a timer's signal ends it. One that comes too early is sent again. */
#define ALARM_SIGNAL SIGURG
#define ALARM_REPEAT FG_MILLISECOND
#define TICK_INTERVAL (50 * FG_MILLISECOND)

enum trap {
    TRAP_GONE,
    TRAP_CALL,       /* at either end of one */
    TRAP_OWN_SIGNAL, /* see has_own_signal */
    TRAP_OTHER,      /* our interrupt, an exec, or a signal that it ignores */
};

static void ignore_signal(int number)
{
    (void)number;
}

void fg_stop_prepare(void)
{
    sigaction(ALARM_SIGNAL, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
}

bool fg_stop_request(struct fg_stop *stop)
{
    long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (ptrace(PTRACE_SEIZE, stop->tid, NULL, options) != 0)
        return false;
    /* A thread that calls exec takes the main thread's id. */
    if (ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) != 0)
        ptrace(PTRACE_INTERRUPT, stop->pid, NULL, NULL);
    stop->request_time = fg_now();
    return true;
}

static void set_alarm(struct fg_stop *stop, uint64_t time)
{
    struct sigevent event = {.sigev_signo = ALARM_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    if (!stop->has_timer) {
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, ALARM_SIGNAL);
        pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
        event._sigev_un._tid = gettid();
        stop->has_timer = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &stop->timer) == 0;
    }
    struct itimerspec setting = {{0, ALARM_REPEAT},
                                 {(time_t)(time / FG_SECOND), (long)(time % FG_SECOND)}};
    if (stop->has_timer)
        syscall(SYS_timer_settime, stop->timer, TIMER_ABSTIME, &setting, NULL);
}

/* WNOWAIT leaves an exit status for the parent, and the thread its signal if we are killed. */
static bool wait_for_report(struct fg_stop *stop, uint64_t deadline, siginfo_t *report)
{
    for (uint64_t tick_time = fg_now() + TICK_INTERVAL;;) {
        set_alarm(stop, stop->was_interrupted ? tick_time : FG_MIN(tick_time, deadline));
        if (waitid(P_ALL, 0, report, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD) == 0)
            return report->si_code == CLD_TRAPPED;
        if (errno != EINTR)
            return false;
        uint64_t now = fg_now();
        if (now >= deadline && !stop->was_interrupted) {
            stop->was_interrupted = true;
            ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
        }
        if (now >= tick_time) {
            tick_time = now + TICK_INTERVAL;
            stop->tick(stop->context);
            if (stop->is_abandoned)
                ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
        }
    }
}

static enum trap await_trap(struct fg_stop *stop, uint64_t deadline)
{
    siginfo_t report = {0};
    stop->is_gone = !wait_for_report(stop, deadline, &report);
    if (stop->is_gone)
        return TRAP_GONE;
    stop->tid = report.si_pid;
    stop->count++;
    int number = report.si_status & SIGNAL_MASK;
    int event = report.si_status >> EVENT_SHIFT;
    stop->has_executed |= event == PTRACE_EVENT_EXEC;
    if (number == CALL_TRAP)
        return TRAP_CALL;
    if (event != 0 ? number == SIGTRAP : fg_signals_read(stop->tid).ignored & fg_signal_bit(number))
        return TRAP_OTHER;
    stop->has_own_signal = true;
    stop->signal = event == 0 ? number : 0;
    return TRAP_OWN_SIGNAL;
}

/* Notes a failure of ptrace on a stopped thread, which can only have been killed. */
static bool check(struct fg_stop *stop, bool has_worked)
{
    stop->is_gone |= !has_worked;
    return has_worked;
}

static enum trap resume_by(struct fg_stop *stop, enum __ptrace_request request, uint64_t deadline)
{
    return check(stop, ptrace(request, stop->tid, NULL, NULL) == 0) ? await_trap(stop, deadline)
                                                                    : TRAP_GONE;
}

static enum trap resume(struct fg_stop *stop, uint64_t deadline)
{
    return resume_by(stop, PTRACE_SYSCALL, deadline);
}

static bool read_machine(struct fg_stop *stop)
{
    return check(stop, fg_machine_read(stop->tid, &stop->machine));
}

bool fg_stop_await(struct fg_stop *stop)
{
    return await_trap(stop, FG_NO_DEADLINE) != TRAP_GONE && read_machine(stop);
}

void fg_stop_copy_stack(const struct fg_stop *stop, size_t size, struct fg_buffer *stack)
{
    FG_ARRAY_RESERVE(stack, size);
    ssize_t copied =
        fg_read_remote(stop->tid, stop->machine.registers.values[FG_SP], stack->items, size);
    stack->count = copied > 0 ? (size_t)copied : 0;
}

uint64_t fg_stop_scratch(struct fg_stop *stop)
{
    if (!stop->has_saved_scratch)
        fg_read_remote(stop->tid, stop->machine.scratch, stop->saved_scratch, FG_SCRATCH_SIZE);
    stop->has_saved_scratch = true;
    return stop->machine.scratch;
}

static void restore(struct fg_stop *stop)
{
    if (stop->has_saved_scratch)
        fg_write_remote(stop->tid, stop->machine.scratch, stop->saved_scratch, FG_SCRATCH_SIZE);
    if (stop->is_diverted || stop->machine.result != (long)stop->machine.user.rax)
        fg_machine_restore(stop->tid, &stop->machine);
    stop->has_saved_scratch = false;
    stop->is_diverted = false;
}

bool fg_stop_release(struct fg_stop *stop)
{
    if (!stop->is_gone) {
        restore(stop);
        check(stop, ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0);
    }
    if (stop->has_timer)
        syscall(SYS_timer_delete, stop->timer);
    return !stop->is_gone;
}

static bool is_available(const struct fg_stop *stop)
{
    return !stop->is_gone && !stop->has_own_signal && !stop->is_abandoned;
}

/* Signals are taken on the way to the call. None is between its entry and its exit. */
static bool run_prepared_call(struct fg_stop *stop, uint64_t deadline)
{
    stop->is_diverted = true;
    stop->was_interrupted = false;
    enum trap trap = TRAP_OTHER;
    while (trap == TRAP_OTHER)
        trap = resume(stop, FG_NO_DEADLINE);
    return trap == TRAP_CALL && resume(stop, deadline) == TRAP_CALL;
}

bool fg_stop_call(struct fg_stop *stop, const struct fg_syscall *call, uint64_t deadline,
                  long *result)
{
    if (!is_available(stop) ||
        (!stop->is_diverted && !fg_machine_is_after_call(stop->tid, &stop->machine)))
        return false;
    if (!stop->is_diverted)
        stop->tick(stop->context);
    if (call->subcall)
        fg_stop_scratch(stop);
    return fg_machine_prepare_call(stop->tid, &stop->machine, call) &&
           run_prepared_call(stop, deadline) &&
           check(stop, fg_machine_read_result(stop->tid, call, result));
}

/* Filters that we have too, such as a container's, allow ordinary calls. Before Linux 5.9 filters
 * are not counted, so any may be its own. */
bool fg_stop_may_add_calls(const struct fg_stop *stop)
{
    FG_AUTO_BUFFER struct fg_buffer ours = {0};
    FG_AUTO_BUFFER struct fg_buffer its = {0};
    if (!fg_proc_read(stop->pid, stop->tid, "status", &its))
        return false;
    struct fg_span mode = fg_status_field(fg_buffer_span(&its), "Seccomp");
    struct fg_span filters = fg_status_field(fg_buffer_span(&its), "Seccomp_filters");
    return mode.length == 0 || fg_span_is(mode, "0") ||
           (fg_span_is(mode, "2") && filters.length > 0 &&
            fg_proc_read(getpid(), getpid(), "status", &ours) &&
            fg_span_equals(filters, fg_status_field(fg_buffer_span(&ours), "Seccomp_filters")));
}

bool fg_stop_was_disturbed(const struct fg_stop *stop)
{
    struct fg_signals signals = fg_signals_read(stop->tid);
    return stop->was_interrupted || (signals.pending & ~signals.blocked) != 0;
}

/* With every other signal blocked, the thread takes this one before it runs any code. */
void fg_stop_discard_signal(struct fg_stop *stop, int number)
{
    uint64_t mask = 0;
    uint64_t others = ~fg_signal_bit(number);
    if (!is_available(stop) || ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof(mask), &mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(others), &others) != 0)
        return;
    while (is_available(stop) &&
           (fg_signals_read(stop->tid).own_pending & fg_signal_bit(number)) != 0)
        resume(stop, FG_NO_DEADLINE);
    if (stop->signal == number) {
        stop->signal = 0;
        stop->has_own_signal = false;
    }
    ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(mask), &mask);
}

bool fg_stop_run_to_call(struct fg_stop *stop, uint64_t deadline)
{
    if (!is_available(stop))
        return false;
    restore(stop);
    stop->was_interrupted = false;
    /* The event of an exec comes before the end of that call. */
    enum trap trap = stop->has_executed ? resume(stop, FG_NO_DEADLINE) : TRAP_CALL;
    stop->has_executed = false;
    if (trap != TRAP_CALL)
        return false;
    /* This leaves the call undone without showing a seccomp filter another number. */
    do
        trap = resume_by(stop, PTRACE_SYSEMU, deadline);
    while (trap == TRAP_OTHER && !stop->was_interrupted);
    if (trap == TRAP_GONE || !read_machine(stop) || trap != TRAP_CALL)
        return false;
    stop->machine.result = -FG_RESTART_ALWAYS;
    stop->is_diverted = true;
    return resume(stop, FG_NO_DEADLINE) == TRAP_CALL;
}

bool fg_stop_allow_call(struct fg_stop *stop, uint64_t deadline)
{
    stop->request_time = fg_now();
    if (!fg_machine_repeat_call(stop->tid, &stop->machine) || !run_prepared_call(stop, deadline))
        return false;
    stop->is_diverted = false;
    return read_machine(stop);
}

void fg_stop_leave_with_call(struct fg_stop *stop, const struct fg_syscall *call)
{
    if (!stop->is_gone && fg_machine_prepare_call(stop->tid, &stop->machine, call))
        read_machine(stop);
    stop->has_saved_scratch = false;
    stop->is_diverted = false;
}
