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
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fg/arch/perf_registers.h"
#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/remote.h"

/* From a wake-up to the switch that it causes, through the end of the sample's interrupt. A virtual
 * machine can take tens of microseconds for that. Only a sample of user code is allowed so long: a
 * thread that runs on is hardly ever stopped at that instruction again with the same registers,
 * but it may well make the same system call from another caller. */
#define KERNEL_SWITCH_LATENCY (10 * FG_MICROSECOND)
#define USER_SWITCH_LATENCY (100 * FG_MICROSECOND)

/* An older sample is not taken to be the one that woke the reader. */
#define OLDEST_SAMPLE FG_MILLISECOND

/* A switch is a header, the ids and the time. A sample adds an empty call chain, the registers with
 * their ABI, and an empty stack. */
#define SWITCH_WORDS 3
#define SAMPLE_WORDS (SWITCH_WORDS + 3 + FG_REGISTER_COUNT)

/* Of one watch. At this many, each new thread takes the place of another. */
#define MOST_THREADS 256

/* When, and with which registers, one thread last left a CPU. Zeroed is closed.
 *
 * An event samples the registers as the thread leaves, and then records the switch. Its ring is
 * mapped read-only, which makes the kernel write over old records, so nobody has to drain it. Each
 * kind of record has one size, and so the last two can be found from the ring's head. */
struct last_switch {
    struct perf_event_mmap_page *control;
};

/* It needs permission to sample the kernel, takes two pages of locked memory, and keeps no
 * descriptor. On failure the result is closed. */
static struct last_switch open_last_switch(pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
        .sample_period = 1,
        .sample_type = FG_PERF_SAMPLE_TYPE,
        .sample_regs_user = fg_perf_register_mask(),
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_callchain_kernel = 1,
        .exclude_callchain_user = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    FG_AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *memory = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ, MAP_SHARED, event, 0);
    return (struct last_switch){memory == MAP_FAILED ? NULL : memory};
}

static void close_last_switch(struct last_switch *last)
{
    if (last->control)
        munmap(last->control, 2 * (size_t)getpagesize());
    last->control = NULL;
}

/* Decodes the record of that many words which ends at `*end`, and moves `*end` to its start. Only
 * what the event holds itself may be used. */
static enum fg_perf_record_kind take_last(const struct last_switch *last, uint64_t *end,
                                          size_t word_count, struct fg_event *event)
{
    if (*end < word_count * sizeof(uint64_t))
        return FG_PERF_MALFORMED;
    *end -= word_count * sizeof(uint64_t);
    size_t page_words = (size_t)getpagesize() / sizeof(uint64_t);
    struct fg_ring ring = {last->control, (const uint64_t *)last->control + page_words, page_words};
    struct fg_ring_place place = {.position = *end, .word_count = word_count};
    uint64_t spare[SAMPLE_WORDS];
    uint64_t event_id;
    return fg_perf_decode(fg_ring_record(&ring, place, spare), 0, event, &event_id);
}

/* Gives the switch's time, by the clock of the records, and the thread's registers in user mode.
 * False if it is closed, has seen no switch, or the thread is on a CPU. */
static bool read_last_switch(const struct last_switch *last, uint64_t *time,
                             struct fg_registers *registers)
{
    if (!last->control)
        return false;
    uint64_t end = __atomic_load_n(&last->control->data_head, __ATOMIC_ACQUIRE);
    struct fg_event event;
    if (take_last(last, &end, SWITCH_WORDS, &event) != FG_PERF_SWITCH ||
        event.sample.state == FG_RUNNING)
        return false;
    if (take_last(last, &end, SAMPLE_WORDS, &event) != FG_PERF_EVENT ||
        event.kind != FG_EVENT_SAMPLE)
        return false;
    /* The switch is recorded only after --wall's own sample, whose copy of the stack takes long. */
    *time = event.time;
    *registers = event.sample.registers;
    return true;
}

void fg_switch_watch_deinit(struct fg_switch_watch *watch)
{
    for (size_t index = 0; index < watch->threads.entries.count; index++)
        close_last_switch(&(struct last_switch){watch->threads.entries.items[index].pointer});
    fg_map_deinit(&watch->threads);
}

/* The system calls are made without the lock, for which a reader may be waiting. */
void fg_switch_watch_add(struct fg_switch_watch *watch, pid_t tid)
{
    struct last_switch added = open_last_switch(tid);
    pthread_mutex_lock(&watch->lock);
    uint64_t replaced = (uint64_t)tid;
    if (watch->threads.entries.count >= MOST_THREADS && !fg_map_find(&watch->threads, replaced))
        replaced = watch->threads.entries.items[tid % MOST_THREADS].key;
    struct last_switch removed = {fg_map_pointer(&watch->threads, replaced)};
    fg_map_remove(&watch->threads, replaced);
    fg_map_put(&watch->threads, (uint64_t)tid)->pointer = added.control;
    pthread_mutex_unlock(&watch->lock);
    close_last_switch(&removed);
}

void fg_switch_watch_remove(struct fg_switch_watch *watch, pid_t tid)
{
    pthread_mutex_lock(&watch->lock);
    struct last_switch removed = {fg_map_pointer(&watch->threads, (uint64_t)tid)};
    fg_map_remove(&watch->threads, (uint64_t)tid);
    pthread_mutex_unlock(&watch->lock);
    close_last_switch(&removed);
}

static bool is_watched(struct fg_switch_watch *watch, pid_t tid)
{
    pthread_mutex_lock(&watch->lock);
    bool has = fg_map_find(&watch->threads, (uint64_t)tid) != NULL;
    pthread_mutex_unlock(&watch->lock);
    return has;
}

static bool read_watched(struct fg_switch_watch *watch, pid_t tid, uint64_t *time,
                         struct fg_registers *registers)
{
    pthread_mutex_lock(&watch->lock);
    struct last_switch last = {fg_map_pointer(&watch->threads, (uint64_t)tid)};
    bool is_read = read_last_switch(&last, time, registers);
    pthread_mutex_unlock(&watch->lock);
    return is_read;
}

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
    bool has_left = read_watched(proof->switches, event->tid, &proof->switch_time, &registers);
    /* A switch from before the sample is that of an earlier thread with this id. */
    if (has_left ? proof->switch_time < event->time : !is_watched(proof->switches, event->tid)) {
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
    return proof->wait == 0 || (read_watched(proof->switches, thread->tid, &time, &registers) &&
                                time == proof->switch_time);
}
