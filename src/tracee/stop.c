/* Stops a thread with PTRACE_SEIZE and PTRACE_INTERRUPT, and detaches again after the sample.
 * Between samples nothing is traced, so signals, job control, exec and exit need no handling, and a
 * debugger or a sanitizer can attach.
 *
 * A system call is injected by moving the pc back to the call instruction that the thread has just
 * executed, loading other arguments, and resuming with PTRACE_SYSCALL until the call's exit. No
 * code is patched. The thread's own registers are restored when it is released. */
#include "fg/tracee/stop.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

#define BIT(name) (UINT64_C(1) << (SIG##name - 1))

/* The default actions, as in signal(7). */
#define DEFAULT_IGNORE (BIT(CHLD) | BIT(CONT) | BIT(URG) | BIT(WINCH))
#define DEFAULT_STOP (BIT(STOP) | BIT(TSTP) | BIT(TTIN) | BIT(TTOU))
#define DEFAULT_CORE                                                                             \
    (BIT(QUIT) | BIT(ILL) | BIT(TRAP) | BIT(ABRT) | BIT(FPE) | BIT(SEGV) | BIT(BUS) | BIT(SYS) | \
     BIT(XCPU) | BIT(XFSZ))

/* A stop's status is a signal, with the number of a ptrace event above it. */
#define EVENT_SHIFT 8
#define SIGNAL_MASK 0xff

/* The status of a syscall-entry or syscall-exit stop. It is not a signal, so nothing is delivered
 * if the tracer dies. */
#define CALL_TRAP (SIGTRAP | 0x80)

/* waitid has no timeout, so a timer's signal interrupts it. The timer repeats, in case the signal
 * arrives just before the wait begins. */
#define ALARM_SIGNAL SIGURG
#define ALARM_REPEAT FG_MILLISECOND
#define CALLBACK_INTERVAL (50 * FG_MILLISECOND)

/* To sleep instead would keep the thread stopped while our own CPU wakes from idle. */
#define LONGEST_SPIN (150 * FG_MICROSECOND)

enum trap {
    TRAP_GONE,
    TRAP_CALL,       /* syscall entry or exit */
    TRAP_OWN_SIGNAL, /* see has_own_signal */
    TRAP_OTHER,      /* our interrupt, an exec, or a signal that it ignores */
};

/* A thread's signal sets, from its status file. All are empty if it has gone. */
struct signals {
    uint64_t pending;     /* for this thread, or for its process */
    uint64_t own_pending; /* for this thread alone */
    uint64_t blocked;
    uint64_t ignored; /* normally discarded as they are sent, but they wake a traced thread */
    uint64_t fatal;   /* they kill the process without a core dump */
};

static uint64_t signal_set(struct fg_span status, const char *key)
{
    uint64_t set = 0;
    fg_parse_hex(fg_status_field(status, key), &set);
    return set;
}

static struct signals read_signals(pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(tid, tid, "status", &file))
        return (struct signals){0};
    struct fg_span status = fg_buffer_span(&file);
    uint64_t ignored = signal_set(status, "SigIgn");
    uint64_t by_default = ~(ignored | signal_set(status, "SigCgt"));
    /* The init process of a pid namespace receives only the signals that it handles. */
    if (fg_span_ends_with(fg_status_field(status, "NStgid"), "\t1"))
        ignored |= by_default & ~(BIT(KILL) | BIT(STOP));
    uint64_t own_pending = signal_set(status, "SigPnd");
    return (struct signals){
        .pending = own_pending | signal_set(status, "ShdPnd"),
        .own_pending = own_pending,
        .blocked = signal_set(status, "SigBlk"),
        .ignored = ignored | (by_default & DEFAULT_IGNORE),
        .fatal = by_default & ~(ignored | DEFAULT_IGNORE | DEFAULT_STOP | DEFAULT_CORE),
    };
}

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

/* WNOWAIT leaves an exit status for the real parent, and leaves the thread its signal if we are
 * killed. */
static bool wait_for_report(struct fg_stop *stop, uint64_t deadline, siginfo_t *report)
{
    const int options = WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD;
    while (stop->is_imminent && stop->count == 0 && fg_now() < stop->request_time + LONGEST_SPIN)
        if (waitid(P_ALL, 0, report, options | WNOHANG) == 0 && report->si_pid != 0)
            return report->si_code == CLD_TRAPPED;
    for (uint64_t callback_time = fg_now() + CALLBACK_INTERVAL;;) {
        set_alarm(stop,
                  stop->has_passed_deadline ? callback_time : FG_MIN(callback_time, deadline));
        if (waitid(P_ALL, 0, report, options) == 0)
            return report->si_code == CLD_TRAPPED;
        if (errno != EINTR)
            return false;
        uint64_t now = fg_now();
        if (now >= deadline && !stop->has_passed_deadline) {
            stop->has_passed_deadline = true;
            ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
        }
        if (now >= callback_time) {
            callback_time = now + CALLBACK_INTERVAL;
            stop->on_wait(stop->context);
            if (stop->is_cancelled)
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
    if (event != 0 ? number == SIGTRAP : read_signals(stop->tid).ignored & fg_signal_bit(number))
        return TRAP_OTHER;
    stop->has_own_signal = true;
    stop->signal = event == 0 ? number : 0;
    return TRAP_OWN_SIGNAL;
}

/* ptrace fails on a stopped thread only if the thread has been killed. */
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

static enum fg_stop_site site_of(const struct fg_tracee *tracee)
{
    static const bool is_wait[FG_SYS_COUNT] = {
        [FG_SYS_EPOLL_WAIT] = true,   [FG_SYS_EPOLL_PWAIT2] = true, [FG_SYS_SIGTIMEDWAIT] = true,
        [FG_SYS_SEMOP] = true,        [FG_SYS_SEMTIMEDOP] = true,   [FG_SYS_IPC_SEMTIMEDOP] = true,
        [FG_SYS_IO_GETEVENTS] = true, [FG_SYS_VFORK] = true,        [FG_SYS_SLEEP] = true,
        [FG_SYS_SELECT] = true,       [FG_SYS_POLL] = true,
    };
    enum fg_syscall_name name = tracee->syscall.name;
    long result = tracee->result;
    if (tracee->syscall.word_size == 0)
        return FG_SITE_USER_CODE;
    if (fg_is_interruption(result))
        return FG_SITE_INTERRUPTED;
    if (name == FG_SYS_EXECVE && (result == 0 || result == -ENOSYS))
        return FG_SITE_EXEC;
    return is_wait[name] ? FG_SITE_WAIT_EXIT : FG_SITE_SYSCALL_EXIT;
}

static bool read_registers(struct fg_stop *stop)
{
    if (!check(stop, fg_tracee_read(stop->tid, &stop->tracee)))
        return false;
    stop->site = site_of(&stop->tracee);
    return true;
}

bool fg_stop_await(struct fg_stop *stop)
{
    return await_trap(stop, FG_NO_DEADLINE) != TRAP_GONE && read_registers(stop);
}

uint64_t fg_stop_scratch(struct fg_stop *stop)
{
    if (!stop->has_saved_scratch)
        fg_read_remote(stop->tid, stop->tracee.scratch, stop->saved_scratch, FG_SCRATCH_SIZE);
    stop->has_saved_scratch = true;
    return stop->tracee.scratch;
}

static void restore(struct fg_stop *stop)
{
    if (stop->has_saved_scratch)
        fg_write_remote(stop->tid, stop->tracee.scratch, stop->saved_scratch, FG_SCRATCH_SIZE);
    if (stop->has_changed_registers || fg_tracee_has_new_result(&stop->tracee))
        fg_tracee_restore(stop->tid, &stop->tracee);
    stop->has_saved_scratch = false;
    stop->has_changed_registers = false;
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

static bool can_resume(const struct fg_stop *stop)
{
    return !stop->is_gone && !stop->has_own_signal && !stop->is_cancelled;
}

/* Signals are reported before the call's entry, and never between its entry and its exit. */
static bool run_prepared_call(struct fg_stop *stop, uint64_t deadline)
{
    stop->has_changed_registers = true;
    stop->has_passed_deadline = false;
    enum trap trap = TRAP_OTHER;
    while (trap == TRAP_OTHER)
        trap = resume(stop, FG_NO_DEADLINE);
    return trap == TRAP_CALL && resume(stop, deadline) == TRAP_CALL;
}

bool fg_stop_inject_call(struct fg_stop *stop, const struct fg_syscall *call, uint64_t deadline,
                         long *result)
{
    if (!can_resume(stop) ||
        (!stop->has_changed_registers && !fg_tracee_is_after_syscall(stop->tid, &stop->tracee)))
        return false;
    if (!stop->has_changed_registers)
        stop->on_wait(stop->context);
    if (call->subcall)
        fg_stop_scratch(stop);
    return fg_tracee_set_syscall(stop->tid, &stop->tracee, call) &&
           run_prepared_call(stop, deadline) &&
           check(stop, fg_tracee_read_result(stop->tid, call, result));
}

/* Filters that we run under too, such as a container's, allow ordinary calls. Before Linux 5.9 the
 * kernel gives no count, so any filter may be the program's own. */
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

bool fg_stop_was_cut_short(const struct fg_stop *stop)
{
    struct signals signals = read_signals(stop->tid);
    return stop->has_passed_deadline || (signals.pending & ~signals.blocked) != 0;
}

bool fg_stop_blocks_signal(const struct fg_stop *stop, int number)
{
    uint64_t mask = 0;
    return ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof(mask), &mask) != 0 ||
           (mask & fg_signal_bit(number)) != 0;
}

uint64_t fg_stop_pending_signals(const struct fg_stop *stop)
{
    return read_signals(stop->tid).own_pending;
}

/* With every other signal blocked, the thread takes this one before it runs any code. */
void fg_stop_discard_signal(struct fg_stop *stop, int number)
{
    uint64_t mask = 0;
    uint64_t others = ~fg_signal_bit(number);
    if (!can_resume(stop) || ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof(mask), &mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(others), &others) != 0)
        return;
    while (can_resume(stop) && (fg_stop_pending_signals(stop) & fg_signal_bit(number)) != 0)
        resume(stop, FG_NO_DEADLINE);
    if (stop->signal == number) {
        stop->signal = 0;
        stop->has_own_signal = false;
    }
    ptrace(PTRACE_SETSIGMASK, stop->tid, sizeof(mask), &mask);
}

bool fg_stop_run_to_call(struct fg_stop *stop, uint64_t deadline)
{
    if (!can_resume(stop))
        return false;
    restore(stop);
    stop->has_passed_deadline = false;
    /* PTRACE_EVENT_EXEC is reported before execve's exit. */
    enum trap trap = stop->has_executed ? resume(stop, FG_NO_DEADLINE) : TRAP_CALL;
    stop->has_executed = false;
    if (trap != TRAP_CALL)
        return false;
    /* PTRACE_SYSEMU skips the call without changing its number, which a seccomp filter would
     * see. */
    do
        trap = resume_by(stop, PTRACE_SYSEMU, deadline);
    while (trap == TRAP_OTHER && !stop->has_passed_deadline);
    if (trap == TRAP_GONE || !read_registers(stop) || trap != TRAP_CALL)
        return false;
    stop->tracee.result = -FG_RESTART_ALWAYS;
    stop->has_changed_registers = true;
    return resume(stop, FG_NO_DEADLINE) == TRAP_CALL;
}

bool fg_stop_run_call(struct fg_stop *stop, uint64_t deadline)
{
    stop->request_time = fg_now();
    if (!fg_tracee_repeat_syscall(stop->tid, &stop->tracee) || !run_prepared_call(stop, deadline))
        return false;
    stop->has_changed_registers = false;
    return read_registers(stop);
}

void fg_stop_call_on_release(struct fg_stop *stop, const struct fg_syscall *call)
{
    if (!stop->is_gone && fg_tracee_set_syscall(stop->tid, &stop->tracee, call))
        read_registers(stop);
    stop->has_saved_scratch = false;
    stop->has_changed_registers = false;
}

static bool is_in_clone(pid_t pid, pid_t tid)
{
    struct fg_task_files files = fg_task_files_of(pid, tid);
    struct fg_task_stat stat;
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    enum fg_syscall_name name = FG_SYS_OTHER;
    if (fg_task_read_stat(&files, &stat) && fg_task_read_syscall(&files, &number, arguments))
        name = fg_syscall_decode(tid, stat.stack_start <= UINT32_MAX, number, arguments).name;
    fg_task_files_close(&files);
    return name == FG_SYS_VFORK || name == FG_SYS_CLONE;
}

int fg_stop_delayed_fatal_signal(const struct fg_stop *stop)
{
    struct signals signals = read_signals(stop->tid);
    uint64_t due = signals.pending & signals.fatal & ~signals.blocked;
    return due != 0 && is_in_clone(stop->pid, stop->tid) ? __builtin_ctzll(due) + 1 : 0;
}
