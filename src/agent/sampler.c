/* Each thread's timer, and the handler that copies its registers and stack. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "agent.h"
#include "fg/agent/chain.h"

/* What is copied of a stack whose end is unknown, such as a coroutine's or a goroutine's. */
#define UNKNOWN_STACK_BYTES (120 * FG_KIB)

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static void arm(const struct thread *thread, int64_t delay)
{
    struct itimerspec setting = {timespec_of(agent.period), timespec_of(delay > 0 ? delay : 1)};
    KERNEL(SYS_timer_settime, thread->timer, 0, &setting, NULL);
}

static bool is_on_own_stack(const struct thread *thread, uintptr_t pointer)
{
    return thread->stack_top - pointer <= thread->stack_size;
}

static size_t stack_extent(const struct thread *thread, const ucontext_t *context)
{
    uintptr_t pointer = machine_stack_pointer(context);
    if (is_on_own_stack(thread, pointer))
        return thread->stack_top - pointer;
    size_t depth = pointer - (uintptr_t)context->uc_stack.ss_sp;
    return depth < context->uc_stack.ss_size ? context->uc_stack.ss_size - depth
                                             : UNKNOWN_STACK_BYTES;
}

/* The kernel's copy stops at a page that cannot be read, where memcpy would fault. */
static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec to = {bytes, size};
    struct iovec from = {(void *)(uintptr_t)address, size};
    return KERNEL(SYS_process_vm_readv, tid, &to, 1, &from, 1, 0);
}

static size_t copy_stack(const struct thread *thread, uintptr_t pointer, void *copy, size_t size)
{
    ssize_t copied = read_memory(thread->tid, pointer, copy, size);
    if (copied >= 0)
        return (size_t)copied;
    /* Some containers forbid the call. The live part of the thread's own stack is mapped. */
    if ((copied != -EPERM && copied != -ENOSYS) || !is_on_own_stack(thread, pointer))
        return 0;
    memcpy(copy, (void *)pointer, size);
    return size;
}

/* Puts the chain after the copy, in what room is left, and returns the size of both. */
static size_t add_chain(const struct thread *thread, const ucontext_t *context,
                        const struct draft *draft, size_t copied)
{
    size_t words = copied / sizeof(uint64_t);
    size_t room = draft->room / sizeof(uint64_t) - words;
    size_t within;
    struct fg_stack_copy copy = {machine_stack_pointer(context), draft->body,
                                 words * sizeof(uint64_t)};
    struct fg_goroutine goroutine =
        fg_goroutine_find(read_memory, thread->tid, machine_thread_pointer(), copy.address);
    uint64_t start = goroutine.pc != 0
                         ? goroutine.frame
                         : fg_chain_exit(copy, machine_frame_pointer(context), &within);
    size_t count = fg_chain_follow(read_memory, thread->tid, start, (uint64_t *)draft->body + words,
                                   room < FG_LONGEST_CHAIN ? room : FG_LONGEST_CHAIN);
    draft->note->sample.chain_start = start;
    draft->note->sample.chain_count = count;
    draft->note->sample.saved_pc = goroutine.pc;
    draft->note->sample.saved_word = goroutine.top_word;
    return (words + count) * sizeof(uint64_t);
}

static void report_cpu_time(struct thread *thread, int64_t now, struct fg_note *note)
{
    note->cpu_time = (uint64_t)(now - thread->reported);
    thread->reported = now;
}

/* The kernel looks at a timer only on its tick, so a sample stands for the tick before it. That
 * holds for a thread's first tick too, though the thread is younger: it makes up for the time after
 * its last, which no tick sees, and so threads shorter than a tick get their due on average. */
static uint64_t earn_weight(struct thread *thread, int64_t now)
{
    bool is_first = !thread->has_fired;
    thread->has_fired = true;
    while (is_first && thread->due <= thread->reported && thread->due <= now - agent.tick)
        thread->due += agent.period;
    int64_t weight = now < thread->due ? 0 : (now - thread->due) / agent.period + 1;
    thread->due += weight * agent.period;
    if (is_first)
        arm(thread, thread->due - now);
    return (uint64_t)weight;
}

static void take_sample(struct thread *thread, const ucontext_t *context)
{
    int64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t weight = earn_weight(thread, now);
    if (weight == 0 || (!own_channel() && !agent_resume()))
        return;
    size_t size = stack_extent(thread, context);
    struct draft draft;
    if (!note_begin(FG_NOTE_SAMPLE, size + FG_LONGEST_CHAIN * sizeof(uint64_t), &draft)) {
        note_count(&own_channel()->lost_weight, weight);
        return;
    }
    report_cpu_time(thread, now, draft.note);
    draft.note->sample.weight = weight;
    machine_save_registers(context, draft.note->sample.registers);
    size = size < draft.room ? size : draft.room;
    size = copy_stack(thread, machine_stack_pointer(context), draft.body, size);
    note_send(&draft, add_chain(thread, context, &draft, size));
}

static void pass_on(int number, siginfo_t *details, ucontext_t *context)
{
    uintptr_t handler = (uintptr_t)agent.displaced.handler;
    if (handler == (uintptr_t)SIG_DFL) {
        KERNEL(SYS_rt_sigaction, number, &agent.displaced, NULL, sizeof(uint64_t));
        KERNEL(SYS_tgkill, KERNEL(SYS_getpid, 0), KERNEL(SYS_gettid, 0), number);
    } else if (handler != (uintptr_t)SIG_IGN) {
        /* A cancelled thread does not return, and would clean up with every signal blocked. */
        KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, NULL, sizeof(uint64_t));
        agent.displaced.handler(number, details, context);
    }
}

static void handle_signal(int number, siginfo_t *details, void *context)
{
    if (details->si_code != SI_TIMER || details->si_value.sival_ptr != &agent) {
        pass_on(number, details, context);
        return;
    }
    struct thread *thread = this_thread;
    const struct fg_channel *channel = own_channel();
    if (!thread || thread->timer == NO_TIMER)
        return;
    if (channel ? atomic_load(&channel->is_closed) : !channel_is_deferred())
        KERNEL(SYS_timer_settime, thread->timer, 0, &(struct itimerspec){0}, NULL);
    else
        take_sample(thread, machine_interrupted_context(context));
}

void sampler_install(void)
{
    struct kernel_action action = {0};
    KERNEL(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &action, sizeof(action.mask));
    if (action.handler == handle_signal)
        return;
    agent.displaced = action;
    /* No handler of the program's may run inside ours, and perhaps jump out of it. */
    action = (struct kernel_action){handle_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK,
                                    .mask = UINT64_MAX};
    machine_complete_action(&action);
    KERNEL(SYS_rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof(action.mask));
}

/* The clock's lowest digits are random enough, once they are spread by the golden ratio. */
static int64_t random_phase(void)
{
    uint64_t noise = (uint64_t)read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)((noise >> 16) % (uint64_t)agent.period);
}

/* On exec the kernel deletes the timers, and discards any signal of theirs that is pending. */
void sampler_start(struct thread *thread)
{
    thread->tid = (pid_t)KERNEL(SYS_gettid, 0);
    struct sigevent event = {
        .sigev_value.sival_ptr = &agent,
        .sigev_signo = TIMER_SIGNAL,
        .sigev_notify = SIGEV_THREAD_ID,
        ._sigev_un._tid = thread->tid,
    };
    thread->timer = NO_TIMER;
    if (KERNEL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) != 0) {
        thread->timer = NO_TIMER;
        note_escape(FG_OBSTACLE_NO_TIMER, program_invocation_name);
        return;
    }
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){TIMER_SIGNAL_BIT}, NULL, sizeof(uint64_t));
    int64_t delay = random_phase() - agent.tick;
    thread->has_fired = false;
    thread->reported = read_clock(CLOCK_THREAD_CPUTIME_ID);
    thread->due = thread->reported + delay;
    arm(thread, delay);
}

void sampler_stop(struct thread *thread)
{
    /* In a child that ran no fork handlers, the number may belong to a timer of the program's. */
    if (thread->timer == NO_TIMER || thread->tid != KERNEL(SYS_gettid, 0))
        return;
    KERNEL(SYS_timer_delete, thread->timer);
    thread->timer = NO_TIMER;
    struct draft draft;
    if (thread->has_fired && agent_is_sampling() && note_begin(FG_NOTE_EXIT, 0, &draft)) {
        report_cpu_time(thread, read_clock(CLOCK_THREAD_CPUTIME_ID), draft.note);
        note_send(&draft, 0);
    }
}
