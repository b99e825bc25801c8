/* Decides whether waking the reader took the CPU from the sampled thread, and the thread has not
 * had one since. The wake-up comes before the thread returns to user mode, but the scheduler may
 * let the thread go on. Its own accounts tell what it did.
 *
 * Usually the reader gets the CPU. It has then had one time slice since it went to sleep, and did
 * not wait for it: where a wake-up preempts, the kernel reuses the wake-up's time stamp for the
 * switch, so the wait is exactly 0. The thread cannot have run on this CPU, and has not run on
 * another if it still belongs to this one.
 *
 * Any other wait proves nothing, however short: a microsecond is enough to return from many frames.
 * But there is one when a third thread gets the CPU first, and on a kernel with lazy preemption. So
 * from the first time that it happens to a thread, its registers are recorded at each switch, where
 * that is allowed. It must have left the CPU at the wake-up, with the registers of the sample and
 * the same bytes in all that the kernel copied. */
#include "read_proof.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/remote.h"

/* From a wake-up to the switch that it causes, through the end of the sample's interrupt. A virtual
 * machine can take tens of microseconds for that. Only a sample of user code is allowed so long: a
 * thread that runs on is hardly ever stopped at that instruction again with the same registers,
 * but it may well make the same system call from another caller. */
#define KERNEL_SWITCH_LATENCY (10 * FG_MICROSECOND)
#define USER_SWITCH_LATENCY (100 * FG_MICROSECOND)

/* An older sample is not taken to be the one that woke the reader. */
#define OLDEST_SAMPLE FG_MILLISECOND

struct fg_read_proof fg_read_proof_of(int cpu, uint64_t clock_offset,
                                      struct fg_switch_watch *switches)
{
    return (struct fg_read_proof){cpu, clock_offset, fg_task_files_of(getpid(), gettid()),
                                  switches};
}

void fg_read_proof_deinit(struct fg_read_proof *proof)
{
    fg_buffer_deinit(&proof->stack);
    fg_task_files_close(&proof->own);
}

/* Whether the reader has held its CPU ever since it woke. */
static bool has_one_timeslice(struct fg_read_proof *proof)
{
    struct fg_schedstat own;
    if (!fg_task_read_schedstat(&proof->own, &own))
        return false;
    proof->wait = own.waiting - proof->before_sleep.waiting;
    return own.timeslices == proof->before_sleep.timeslices + 1 && sched_getcpu() == proof->cpu;
}

uint64_t fg_read_proof_sleep(struct fg_read_proof *proof)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    proof->may_prove = fg_task_read_schedstat(&proof->own, &proof->before_sleep);
    proof->sleep_time = fg_now() - proof->clock_offset;
    sigwaitinfo(&signals, NULL);
    proof->run_time = fg_now() - proof->clock_offset;
    proof->wake_time = 0;
    return proof->run_time;
}

uint64_t fg_read_proof_wake_time(struct fg_read_proof *proof)
{
    if (proof->wake_time > 0 || !proof->may_prove)
        return proof->wake_time;
    proof->may_prove = has_one_timeslice(proof);
    proof->wake_time = proof->may_prove ? proof->run_time - proof->wait : 0;
    return proof->wake_time;
}

static bool gave_way_to_reader(struct fg_read_proof *proof, struct fg_task_files *thread)
{
    struct fg_task_stat stat;
    return fg_task_read_stat(thread, &stat) && stat.cpu == (size_t)proof->cpu &&
           has_one_timeslice(proof);
}

/* A system call that the sample interrupted may have got its result since. */
static bool has_same_registers(const struct fg_registers *a, const struct fg_registers *b)
{
    for (int name = 0; name < FG_REGISTER_COUNT; name++)
        if (name != FG_SYSCALL_RESULT && a->values[name] != b->values[name])
            return false;
    return true;
}

static bool has_same_stack(struct fg_read_proof *proof, const struct fg_event *event)
{
    const struct fg_sample *sample = &event->sample;
    FG_ARRAY_RESERVE(&proof->stack, sample->stack_size);
    return sample->stack_size == 0 ||
           (fg_read_remote(event->tid, sample->registers.values[FG_SP], proof->stack.items,
                           sample->stack_size) == (ssize_t)sample->stack_size &&
            memcmp(proof->stack.items, sample->stack, sample->stack_size) == 0);
}

static bool left_unchanged(struct fg_read_proof *proof, const struct fg_event *event)
{
    proof->switches->need_time = event->time;
    struct fg_registers registers;
    bool has_left =
        fg_switch_watch_read(proof->switches, event->tid, &proof->switch_time, &registers);
    /* A switch from before the sample is that of an earlier thread with this id. */
    if (has_left ? proof->switch_time < event->time
                 : !fg_switch_watch_has(proof->switches, event->tid)) {
        fg_switch_watch_add(proof->switches, event->tid);
        return false;
    }
    uint64_t latency =
        event->sample.kernel_frame_count > 0 ? KERNEL_SWITCH_LATENCY : USER_SWITCH_LATENCY;
    return has_left && proof->switch_time <= proof->wake_time + latency &&
           has_same_registers(&registers, &event->sample.registers) && has_same_stack(proof, event);
}

bool fg_read_proof_begin(struct fg_read_proof *proof, const struct fg_event *event,
                         struct fg_task_files *thread)
{
    if (event->time <= proof->sleep_time || event->time + OLDEST_SAMPLE < proof->wake_time)
        return false;
    struct fg_schedstat counts;
    if (!fg_task_read_schedstat(thread, &counts)) {
        /* The files may be those of an earlier thread with this id. */
        fg_task_files_close(thread);
        return false;
    }
    proof->timeslices = counts.timeslices;
    return proof->wait == 0 ? gave_way_to_reader(proof, thread) : left_unchanged(proof, event);
}

/* A thread that is being switched in on another CPU has its time slice counted before the switch is
 * recorded. So it may have seemed to be off the CPUs with the new count, and is checked again. */
bool fg_read_proof_end(const struct fg_read_proof *proof, struct fg_task_files *thread)
{
    struct fg_schedstat counts;
    if (!fg_task_read_schedstat(thread, &counts) || counts.timeslices != proof->timeslices)
        return false;
    uint64_t time;
    struct fg_registers registers;
    return proof->wait == 0 ||
           (fg_switch_watch_read(proof->switches, thread->tid, &time, &registers) &&
            time == proof->switch_time);
}
