/* Each thread's CPU-time timer, and the signal handler that copies its registers and stack.
 *
 * The kernel checks CPU-time timers only on its tick, so one signal may stand for several periods,
 * and a sample's weight is their number. With CONFIG_POSIX_CPU_TIMERS_TASK_WORK the signal is
 * raised on the return to user space, so it never interrupts a system call.
 *
 * A thread that keeps step with the tick would always be seen at the same points, so the tracer
 * chooses the instants of those that might, and sends the signal itself
 * (source/ptrace/agent_request.c). */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "agent.h"
#include "fg/agent/frame_pointers.h"
#include "fg/language/walk.h"

/* What is usually copied of a stack whose end is unknown, such as a coroutine's or a goroutine's.
 */
#define UNKNOWN_STACK_BYTES (120 * FG_KIB)

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

static void arm(const struct thread *thread, int64_t delay)
{
    struct itimerspec setting = {timespec_of(agent.period), timespec_of(delay > 0 ? delay : 1)};
    SYSCALL(SYS_timer_settime, thread->timer, 0, &setting, NULL);
}

static bool is_on_own_stack(const struct thread *thread, uintptr_t pointer)
{
    return thread->stack_top - pointer <= thread->stack_size;
}

static size_t stack_extent(const struct thread *thread, const ucontext_t *context)
{
    uintptr_t pointer = fg_context_stack_pointer(context);
    if (is_on_own_stack(thread, pointer))
        return fg_size_to_stack_root(thread->stack_root, pointer, thread->stack_top - pointer);
    size_t depth = pointer - (uintptr_t)context->uc_stack.ss_sp;
    if (depth < context->uc_stack.ss_size)
        return context->uc_stack.ss_size - depth;
    const struct fg_agent_channel *channel = own_channel();
    bool wants_more = channel->wanted_stack > UNKNOWN_STACK_BYTES &&
                      (uint64_t)read_clock(CLOCK_MONOTONIC) < channel->wanted_until;
    return wants_more ? channel->wanted_stack : UNKNOWN_STACK_BYTES;
}

/* process_vm_readv stops at an unreadable page, where memcpy would fault. */
static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec to = {bytes, size};
    struct iovec from = {(void *)(uintptr_t)address, size};
    return SYSCALL(SYS_process_vm_readv, tid, &to, 1, &from, 1, 0);
}

static ssize_t read_ranges(pid_t tid, const struct iovec *local, size_t local_count,
                           const struct iovec *remote, size_t remote_count)
{
    return SYSCALL(SYS_process_vm_readv, tid, local, local_count, remote, remote_count, 0);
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

/* Appends the return addresses beyond the copy, in the room that is left. Returns the body's size.
 */
static size_t add_chain(const struct thread *thread, const struct reservation *reservation,
                        size_t copied)
{
    struct fg_agent_record *record = reservation->record;
    size_t words = copied / sizeof(uint64_t);
    size_t room = reservation->room / sizeof(uint64_t) - words;
    struct fg_halted_thread halted = {read_memory, thread->tid, record->sample.registers,
                                      fg_thread_pointer()};
    struct fg_outer_frames outer = fg_chain_capture(
        &halted, reservation->body, words * sizeof(uint64_t), (uint64_t *)reservation->body + words,
        room < FG_LONGEST_CHAIN ? room : FG_LONGEST_CHAIN);
    record->sample.chain_start = outer.start;
    record->sample.chain_count = outer.count;
    record->sample.saved_pc = outer.saved_pc;
    record->sample.saved_word = outer.saved_word;
    return (words + outer.count) * sizeof(uint64_t);
}

static void report_cpu_time(struct thread *thread, int64_t now, struct fg_agent_record *record)
{
    record->cpu_time = (uint64_t)(now - thread->reported);
    thread->reported = now;
}

/* Returns how many periods have ended since the last sample. A sample stands for the whole tick
 * before it, even if the thread is younger than that. This makes up for the time after a thread's
 * last tick, which is never sampled, so threads shorter than a tick get the right weight on
 * average. */
static uint64_t take_weight(struct thread *thread, int64_t now)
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

static uint64_t accept_request(struct thread *thread, int64_t now, const siginfo_t *request)
{
    thread->has_fired = true;
    thread->due = now + agent.period;
    /* Heavier requests come less often. */
    int64_t grace = (int64_t)fg_agent_grace((uint64_t)agent.period) * request->si_int;
    arm(thread, request->si_errno == FG_AGENT_LAST_REQUEST ? agent.period : grace);
    return (uint64_t)request->si_int;
}

static struct language_frames read_language(const struct thread *thread, const ucontext_t *context,
                                            struct fg_span stack)
{
    struct fg_registers registers = {.known = (UINT64_C(1) << FG_REGISTER_COUNT) - 1};
    fg_context_save_registers(context, registers.values);
    return language_frames_read(&(struct fg_walked_thread){
        .reader = read_memory,
        .vector_reader = read_ranges,
        .pid = agent.pid,
        .tid = thread->tid,
        .thread_pointer = fg_thread_pointer(),
        .registers = &registers,
        .stack = stack,
    });
}

/* Moves the sample to a larger slot if the records do not fit after its `size` bytes. If there is
 * none they are cut short, and still give the innermost frames. Returns the body's size. */
static size_t add_language(struct reservation *reservation, size_t size, struct fg_span records)
{
    struct reservation larger;
    if (size + records.length > reservation->room &&
        record_reserve(FG_AGENT_SAMPLE, size + records.length, &larger)) {
        if (larger.room > reservation->room) {
            memcpy(larger.record, reservation->record, sizeof(*larger.record) + size);
            memset(reservation->body, 0, size);
            record_discard(reservation);
            *reservation = larger;
        } else {
            record_discard(&larger);
        }
    }
    size_t length =
        records.length < reservation->room - size ? records.length : reservation->room - size;
    if (length > 0)
        memcpy((char *)reservation->body + size, records.bytes, length);
    reservation->record->sample.language_size = length;
    return size + length;
}

static void take_sample(struct thread *thread, const siginfo_t *info, const ucontext_t *context)
{
    int64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t weight =
        info->si_code == SI_TIMER ? take_weight(thread, now) : accept_request(thread, now, info);
    if (weight == 0 || (!own_channel() && !agent_resume()))
        return;
    if (atomic_load(&own_channel()->is_paused)) {
        thread->reported = now;
        return;
    }
    size_t size = stack_extent(thread, context);
    struct reservation reservation;
    if (!record_reserve(FG_AGENT_SAMPLE, size + FG_LONGEST_CHAIN * sizeof(uint64_t),
                        &reservation)) {
        add_to_counter(&own_channel()->lost_weight, weight);
        return;
    }
    report_cpu_time(thread, now, reservation.record);
    reservation.record->sample.weight = weight;
    reservation.record->sample.closings = atomic_load(&reservation.channel->closings);
    fg_context_save_registers(context, reservation.record->sample.registers);
    size = size < reservation.room ? size : reservation.room;
    size = copy_stack(thread, fg_context_stack_pointer(context), reservation.body, size);
    size -= size % sizeof(uint64_t);
    struct language_frames frames =
        read_language(thread, context, (struct fg_span){reservation.body, size});
    thread->stack_root = frames.stack_root ?: thread->stack_root;
    /* A stack that fills its slot is cut anyway, and gives up more to the language's frames. */
    struct reservation native = reservation;
    if (size + sizeof(uint64_t) > native.room && frames.records.length < size / 2) {
        native.room -= frames.records.length;
        size = native.room - native.room % sizeof(uint64_t);
    }
    size = add_language(&reservation, add_chain(thread, &native, size), frames.records);
    language_frames_release(frames);
    record_submit(&reservation, size);
}

static void forward_signal(int number, siginfo_t *info, ucontext_t *context)
{
    uintptr_t handler = (uintptr_t)agent.previous_action.handler;
    if (handler == (uintptr_t)SIG_DFL) {
        SYSCALL(SYS_rt_sigaction, number, &agent.previous_action, NULL, sizeof(uint64_t));
        SYSCALL(SYS_tgkill, SYSCALL(SYS_getpid, 0), SYSCALL(SYS_gettid, 0), number);
    } else if (handler != (uintptr_t)SIG_IGN) {
        /* A cancelled thread does not return, and would clean up with every signal blocked. */
        SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, NULL, sizeof(uint64_t));
        agent.previous_action.handler(number, info, context);
    }
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    bool is_ours = info->si_code == SI_TIMER
                       ? info->si_value.sival_ptr == &agent
                       : info->si_code == SI_QUEUE && (info->si_errno == FG_AGENT_REQUEST ||
                                                       info->si_errno == FG_AGENT_LAST_REQUEST);
    if (!is_ours) {
        forward_signal(number, info, context);
        return;
    }
    struct thread *thread = this_thread;
    const struct fg_agent_channel *channel = own_channel();
    if (!thread || thread->timer == NO_TIMER)
        return;
    if (channel ? atomic_load(&channel->is_closed) : !registration_is_deferred())
        SYSCALL(SYS_timer_settime, thread->timer, 0, &(struct itimerspec){0}, NULL);
    else
        take_sample(thread, info, fg_context_interrupted(context));
}

void sampler_install(void)
{
    struct fg_kernel_sigaction action = {0};
    SYSCALL(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &action, sizeof(action.mask));
    if (action.handler == handle_signal)
        return;
    agent.previous_action = action;
    /* The program's handlers must not run inside ours, since one might longjmp out of it. */
    action = (struct fg_kernel_sigaction){handle_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK,
                                          .mask = UINT64_MAX};
    fg_sigaction_set_restorer(&action);
    SYSCALL(SYS_rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof(action.mask));
}

/* The clock's low bits are random enough after Fibonacci hashing. */
static int64_t random_phase(void)
{
    uint64_t noise = (uint64_t)read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)((noise >> 16) % (uint64_t)agent.period);
}

/* On exec the kernel deletes the timers, and discards any signal of theirs that is pending. */
void sampler_start(struct thread *thread)
{
    thread->tid = (pid_t)SYSCALL(SYS_gettid, 0);
    struct sigevent event = {
        .sigev_value.sival_ptr = &agent,
        .sigev_signo = TIMER_SIGNAL,
        .sigev_notify = SIGEV_THREAD_ID,
        ._sigev_un._tid = thread->tid,
    };
    thread->timer = NO_TIMER;
    if (SYSCALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) != 0) {
        thread->timer = NO_TIMER;
        report_skipped(FG_SKIP_NO_TIMER, program_invocation_name);
        return;
    }
    SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){TIMER_SIGNAL_BIT}, NULL, sizeof(uint64_t));
    int64_t delay = random_phase() - agent.tick;
    thread->has_fired = false;
    thread->reported = read_clock(CLOCK_THREAD_CPUTIME_ID);
    thread->due = thread->reported + delay;
    arm(thread, delay + agent.first_grace);
}

void sampler_end_grace(void)
{
    agent.first_grace = 0;
    const struct thread *thread = this_thread;
    if (thread && thread->timer != NO_TIMER && thread->tid == SYSCALL(SYS_gettid, 0))
        arm(thread, thread->due - read_clock(CLOCK_THREAD_CPUTIME_ID));
}

void sampler_stop(struct thread *thread)
{
    /* In a child that ran no atfork handlers, the id may belong to one of the program's timers. */
    if (thread->timer == NO_TIMER || thread->tid != SYSCALL(SYS_gettid, 0))
        return;
    SYSCALL(SYS_timer_delete, thread->timer);
    thread->timer = NO_TIMER;
    struct reservation reservation;
    if (thread->has_fired && agent_is_sampling() &&
        record_reserve(FG_AGENT_EXIT, 0, &reservation)) {
        report_cpu_time(thread, read_clock(CLOCK_THREAD_CPUTIME_ID), reservation.record);
        record_submit(&reservation, 0);
    }
}
