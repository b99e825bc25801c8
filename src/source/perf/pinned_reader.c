/* Reads a thread's memory as it was at a sample, by taking the CPU from the thread.
 *
 * With O_ASYNC on a perf event, the kernel sends SIGIO at each sample, before the sampled thread
 * returns to user mode. The signal goes to a reader that sleeps pinned to the same CPU, and the
 * scheduler usually lets the reader preempt the thread. It does not promise to, so the read counts
 * only if read_proof.c proves that it did, and the thread gets no time slice until the read ends.
 *
 * A sample that is taken as the thread leaves the CPU needs no preemption. Those are read whenever
 * the reader gets to them, and sample_memory.c checks the reads against the switch records. */
#include "pinned_reader.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/map.h"
#include "fg/os/remote.h"
#include "fg/os/thread.h"

/* From a sample until its read has ended, on a busy machine. */
#define LONGEST_READ (10 * FG_MILLISECOND)

/* The greatest weight makes it the scheduler's choice more often on a busy CPU. It may be refused.
 */
#define READER_NICENESS (-20)

/* Reads take one part in this many of the CPU at most, after a burst of BURST_LENGTH. */
#define CPU_DIVISOR 4
#define BURST_LENGTH (10 * FG_MILLISECOND)

/* Of one reader's reads: from how many the rings are drained, and how many may wait for that. */
#define DRAIN_BYTES ((size_t)2 << 20)
#define MOST_BYTES ((size_t)32 << 20)

struct busy_span {
    uint64_t start;
    uint64_t end;
};

struct fg_pinned_reader {
    struct fg_reader_setup setup; /* the rings' positions are the reader's own */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pid_t tid; /* 0 until the thread has started */
    bool is_stopping;
    uint64_t passed[FG_READER_RING_COUNT];    /* no earlier record will get a read */
    FG_ARRAY(struct fg_memory_read *) reads;  /* oldest first */
    FG_ARRAY(struct fg_memory_read *) unused; /* kept, since new memory costs page faults */
    size_t byte_count;                        /* in `reads` */
    FG_ARRAY(struct busy_span) busy_spans;    /* oldest first */

    /* The rest belongs to the reader's thread. */
    struct fg_read_proof proof;
    struct fg_task_files sampled;
    uint64_t busy_start;
    uint64_t rested_time; /* by when the reads so far are within their share of the CPU */
    FG_ARRAY(struct fg_ring_place) found[FG_READER_RING_COUNT];
    struct fg_map read_threads; /* since the reader woke */
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

bool fg_memory_read_take(struct fg_memory_read *read, const struct fg_reader_setup *setup,
                         const struct fg_event *event, struct fg_memory_range range)
{
    FG_ARRAY_RESERVE(&read->bytes, range.size);
    read->tid = event->tid;
    read->address = range.address;
    read->start_time = fg_now() - setup->clock_offset;
    ssize_t size = range.size > 0
                       ? fg_read_remote(event->tid, range.address, read->bytes.items, range.size)
                       : 0;
    struct fg_sample sample = event->sample;
    /* A walker may look for its frames in the stack, so it gets the rest of that too. */
    FG_AUTO_BUFFER struct fg_buffer whole = {0};
    size_t before = range.address - sample.registers.values[FG_SP];
    if (size > 0 && before <= sample.stack_size &&
        fg_plans_find(fg_language_plans(setup->language), event->pid)) {
        fg_buffer_add(&whole, (struct fg_span){(const char *)sample.stack, before});
        fg_buffer_add(&whole, (struct fg_span){read->bytes.items, (size_t)size});
        sample.stack = (const unsigned char *)whole.items;
        sample.stack_size = whole.count;
    }
    struct fg_read_thread thread = {event->pid, event->tid,
                                    .extension_size = whole.count > 0 ? (size_t)size : 0};
    fg_language_read(setup->language, thread, &sample, &read->language);
    read->end_time = fg_now() - setup->clock_offset;
    read->bytes.count = size > 0 ? (size_t)size : 0;
    return size > 0 || read->language.count > 0;
}

void fg_memory_read_deinit(struct fg_memory_read *read)
{
    fg_buffer_deinit(&read->bytes);
    fg_buffer_deinit(&read->language);
}

static size_t size_of(const struct fg_memory_read *read)
{
    return read->bytes.count + read->language.count;
}

static uint64_t record_clock(const struct fg_pinned_reader *reader)
{
    return fg_now() - reader->setup.clock_offset;
}

static uint64_t tail_of(const struct fg_ring *ring)
{
    return __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}

/* Lists the records that are new, and that the kernel may not write over yet. */
static void find_records(struct fg_pinned_reader *reader, enum fg_reader_ring which)
{
    struct fg_ring *ring = &reader->setup.rings[which];
    reader->found[which].count = 0;
    if (!ring->control)
        return;
    ring->position = FG_MAX(ring->position, tail_of(ring));
    for (struct fg_ring_place place; fg_ring_find(ring, UINT64_MAX, &place) == FG_RING_FOUND;)
        FG_ARRAY_PUSH(&reader->found[which], place);
}

/* Decodes a sample of another process than ours, and turns to its thread's files. */
static bool take_sample(struct fg_pinned_reader *reader, enum fg_reader_ring which,
                        struct fg_ring_place place, struct fg_event *event)
{
    const struct fg_ring *ring = &reader->setup.rings[which];
    uint64_t event_id;
    struct fg_perf_words record = fg_ring_record(ring, place, reader->spare);
    if (fg_perf_decode(record, ring->extras, event, &event_id) != FG_PERF_EVENT ||
        event->kind != FG_EVENT_SAMPLE || tail_of(ring) > place.position || event->pid <= 0 ||
        event->pid == reader->proof.own.pid)
        return false;
    if (reader->sampled.tid != event->tid || reader->sampled.pid != event->pid) {
        fg_task_files_close(&reader->sampled);
        reader->sampled = fg_task_files_of(event->pid, event->tid);
    }
    return true;
}

/* False if the sample needs no read, or the reader has had its share of the CPU. */
static bool choose_range(struct fg_pinned_reader *reader, const struct fg_event *event,
                         struct fg_memory_range *range)
{
    if (reader->rested_time > record_clock(reader) + BURST_LENGTH * CPU_DIVISOR)
        return false;
    *range = reader->setup.choose(reader->setup.context, &event->sample, &reader->sampled);
    return range->size > 0 || fg_plans_find(reader->setup.language->plans, event->pid);
}

/* NULL if too many reads wait to be drained. */
static struct fg_memory_read *begin_read(struct fg_pinned_reader *reader)
{
    struct fg_memory_read *read = NULL;
    pthread_mutex_lock(&reader->lock);
    if (reader->byte_count < MOST_BYTES)
        read = reader->unused.count > 0 ? reader->unused.items[--reader->unused.count]
                                        : FG_NEW(struct fg_memory_read);
    pthread_mutex_unlock(&reader->lock);
    return read;
}

static void end_read(struct fg_pinned_reader *reader, struct fg_memory_read *read, bool is_kept)
{
    reader->rested_time = FG_MAX(reader->rested_time, read->start_time) +
                          (read->end_time - read->start_time) * CPU_DIVISOR;
    if (is_kept)
        fg_map_put(&reader->read_threads, (uint64_t)read->tid);
    pthread_mutex_lock(&reader->lock);
    if (is_kept) {
        FG_ARRAY_PUSH(&reader->reads, read);
        reader->byte_count += size_of(read);
    } else {
        FG_ARRAY_PUSH(&reader->unused, read);
    }
    pthread_mutex_unlock(&reader->lock);
}

/* Has the new samples of running threads decided, and returns the index after the last that is
 * thinned away.
 */
static size_t first_wanted_sample(struct fg_pinned_reader *reader)
{
    const struct fg_reader_setup *setup = &reader->setup;
    const struct fg_ring *ring = &setup->rings[FG_READER_RUNNING];
    size_t first = 0;
    for (size_t index = 0; setup->clocks && index < reader->found[FG_READER_RUNNING].count;
         index++) {
        struct fg_ring_place place = reader->found[FG_READER_RUNNING].items[index];
        struct fg_perf_words record = fg_ring_record(ring, place, reader->spare);
        struct fg_event event;
        uint64_t event_id;
        if (fg_perf_decode(record, ring->extras, &event, &event_id) != FG_PERF_EVENT ||
            event.kind != FG_EVENT_SAMPLE)
            continue;
        event.time += setup->clock_offset;
        struct fg_clock_sample sample = {&event, setup->cpu, place,
                                         fg_perf_decode_origin(record, ring->extras)};
        if (fg_clocks_drops_early(setup->clocks, &sample))
            first = index + 1;
    }
    return first;
}

/* Only the sample that woke the reader can have stopped its thread. False if that needs no
 * read. Most do not, and then the time of the wake-up, which is slow to find, is not asked for. */
static bool find_waking_sample(struct fg_pinned_reader *reader, enum fg_reader_ring which,
                               struct fg_event *event, struct fg_memory_range *range)
{
    const struct fg_ring_place *places = reader->found[which].items;
    size_t first = which == FG_READER_RUNNING ? first_wanted_sample(reader) : 0;
    for (size_t index = reader->found[which].count; index-- > first;) {
        if (!take_sample(reader, which, places[index], event))
            continue;
        bool needs_read = choose_range(reader, event, range);
        if ((!needs_read && index == first) ||
            event->time <= fg_read_proof_wake_time(&reader->proof))
            return needs_read;
    }
    return false;
}

static void read_for_running_sample(struct fg_pinned_reader *reader, enum fg_reader_ring which)
{
    struct fg_event event;
    struct fg_memory_range range;
    if (!find_waking_sample(reader, which, &event, &range) ||
        !fg_read_proof_begin(&reader->proof, &event, &reader->sampled))
        return;
    struct fg_memory_read *read = begin_read(reader);
    if (!read)
        return;
    read->proven_time = event.time;
    end_read(reader, read,
             fg_memory_read_take(read, &reader->setup, &event, range) &&
                 fg_read_proof_end(&reader->proof, &reader->sampled));
}

/* Only a thread's newest sample can still be true. One that we preempted has been read already. */
static void read_for_switches(struct fg_pinned_reader *reader)
{
    for (size_t index = reader->found[FG_READER_SWITCH_OUT].count; index-- > 0;) {
        struct fg_event event;
        if (!take_sample(reader, FG_READER_SWITCH_OUT,
                         reader->found[FG_READER_SWITCH_OUT].items[index], &event) ||
            fg_map_find(&reader->read_threads, (uint64_t)event.tid))
            continue;
        fg_map_put(&reader->read_threads, (uint64_t)event.tid);
        struct fg_memory_range range;
        struct fg_memory_read *read =
            choose_range(reader, &event, &range) ? begin_read(reader) : NULL;
        if (!read)
            continue;
        read->proven_time = 0;
        end_read(reader, read, fg_memory_read_take(read, &reader->setup, &event, range));
    }
}

/* Makes the reads known, and wakes the draining thread as the rings would have: when one is a
 * quarter full, or has the sample of a switch other than our own preemption. False if the reader is
 * to stop. */
static bool publish(struct fg_pinned_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    bool needs_draining =
        reader->byte_count >= DRAIN_BYTES ||
        reader->found[FG_READER_SWITCH_OUT].count >
            reader->found[FG_READER_RUNNING].count + reader->found[FG_READER_WAKING].count;
    for (size_t which = 0; which < FG_READER_RING_COUNT; which++) {
        const struct fg_ring *ring = &reader->setup.rings[which];
        reader->passed[which] = ring->position;
        needs_draining |=
            ring->control &&
            ring->position > tail_of(ring) + ring->word_count * sizeof(*ring->words) / 4;
    }
    if (reader->setup.rings[FG_READER_SWITCH_OUT].control && reader->busy_start > 0)
        FG_ARRAY_PUSH(&reader->busy_spans, {reader->busy_start, record_clock(reader)});
    bool goes_on = !reader->is_stopping;
    pthread_mutex_unlock(&reader->lock);
    pthread_cond_signal(&reader->changed);
    if (needs_draining)
        eventfd_write(reader->setup.drain_descriptor, 1);
    return goes_on;
}

static void *run_reader(void *context)
{
    struct fg_pinned_reader *reader = context;
    pthread_setname_np(pthread_self(), "fg-reader");
    fg_raise_priority();
    setpriority(PRIO_PROCESS, (id_t)gettid(), READER_NICENESS);
    /* Where no ordinary thread preempts another on waking, a real-time one does. */
    if (!fg_wakeups_preempt() && sched_getscheduler(0) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
    reader->proof =
        fg_read_proof_of(reader->setup.cpu, reader->setup.clock_offset, reader->setup.switches);
    reader->sampled = fg_task_files_of(0, 0);
    pthread_mutex_lock(&reader->lock);
    reader->tid = gettid();
    pthread_mutex_unlock(&reader->lock);
    while (publish(reader)) {
        reader->busy_start = fg_read_proof_sleep(&reader->proof);
        for (enum fg_reader_ring which = 0; which < FG_READER_RING_COUNT; which++)
            find_records(reader, which);
        while (reader->read_threads.entries.count > 0)
            fg_map_remove(&reader->read_threads, FG_ARRAY_LAST(&reader->read_threads.entries).key);
        read_for_running_sample(reader, FG_READER_RUNNING);
        read_for_running_sample(reader, FG_READER_WAKING);
        read_for_switches(reader);
    }
    fg_read_proof_deinit(&reader->proof);
    fg_task_files_close(&reader->sampled);
    return NULL;
}

static bool pin(pthread_t thread, int cpu)
{
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    FG_AUTO_FREE cpu_set_t *only = fg_allocate(1, size);
    CPU_SET_S(cpu, size, only);
    return pthread_setaffinity_np(thread, size, only) == 0;
}

static void free_reader(struct fg_pinned_reader *reader)
{
    fg_pinned_reader_forget(reader, UINT64_MAX);
    for (size_t index = 0; index < reader->unused.count; index++) {
        fg_memory_read_deinit(reader->unused.items[index]);
        free(reader->unused.items[index]);
    }
    FG_ARRAY_FREE(&reader->reads);
    FG_ARRAY_FREE(&reader->unused);
    FG_ARRAY_FREE(&reader->busy_spans);
    for (size_t which = 0; which < FG_READER_RING_COUNT; which++)
        FG_ARRAY_FREE(&reader->found[which]);
    fg_map_deinit(&reader->read_threads);
    pthread_cond_destroy(&reader->changed);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

struct fg_pinned_reader *fg_pinned_reader_create(const struct fg_reader_setup *setup)
{
    struct fg_pinned_reader *reader = FG_NEW(struct fg_pinned_reader);
    reader->setup = *setup;
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->changed, NULL);
    struct fg_error error = {0};
    if (!fg_thread_start(run_reader, reader, &reader->thread, &error)) {
        free_reader(reader);
        return NULL;
    }
    /* It is pinned only once it has started, since a real-time thread may be holding that CPU. */
    pthread_mutex_lock(&reader->lock);
    while (reader->tid == 0)
        pthread_cond_wait(&reader->changed, &reader->lock);
    pthread_mutex_unlock(&reader->lock);
    if (pin(reader->thread, setup->cpu))
        return reader;
    fg_pinned_reader_destroy(reader);
    return NULL;
}

void fg_pinned_reader_destroy(struct fg_pinned_reader *reader)
{
    if (!reader)
        return;
    pin(reader->thread, FG_MAX(sched_getcpu(), 0));
    pthread_mutex_lock(&reader->lock);
    reader->is_stopping = true;
    pthread_kill(reader->thread, SIGIO);
    pthread_mutex_unlock(&reader->lock);
    pthread_join(reader->thread, NULL);
    free_reader(reader);
}

void fg_pinned_reader_watch(const struct fg_pinned_reader *reader, int event, bool is_watched)
{
    struct f_owner_ex owner = {F_OWNER_TID, reader->tid};
    if (fcntl(event, F_SETOWN_EX, &owner) == 0)
        fcntl(event, F_SETFL, is_watched ? O_ASYNC : 0);
}

const struct fg_memory_read *fg_pinned_reader_find(struct fg_pinned_reader *reader,
                                                   enum fg_reader_ring ring,
                                                   struct fg_ring_place place, pid_t tid,
                                                   uint64_t address)
{
    uint64_t limit = place.time + reader->setup.clock_offset + LONGEST_READ;
    struct timespec deadline = {(time_t)(limit / FG_SECOND), (long)(limit % FG_SECOND)};
    pthread_mutex_lock(&reader->lock);
    while (reader->passed[ring] <= place.position &&
           pthread_cond_clockwait(&reader->changed, &reader->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    const struct fg_memory_read *found = NULL;
    for (size_t index = 0; !found && index < reader->reads.count; index++) {
        const struct fg_memory_read *read = reader->reads.items[index];
        if (read->tid == tid && read->start_time >= place.time &&
            (address == 0 ? read->language.count > 0 : address - read->address < read->bytes.count))
            found = read;
    }
    pthread_mutex_unlock(&reader->lock);
    return found;
}

uint64_t fg_pinned_reader_busy_time(struct fg_pinned_reader *reader, uint64_t from, uint64_t to)
{
    uint64_t time = 0;
    pthread_mutex_lock(&reader->lock);
    for (size_t index = FG_ARRAY_RANK(&reader->busy_spans, start, to); index-- > 0;) {
        struct busy_span span = reader->busy_spans.items[index];
        if (span.end <= from)
            break;
        time += FG_MIN(span.end, to) - FG_MAX(span.start, from);
    }
    pthread_mutex_unlock(&reader->lock);
    return time;
}

void fg_pinned_reader_forget(struct fg_pinned_reader *reader, uint64_t time)
{
    pthread_mutex_lock(&reader->lock);
    size_t kept = 0;
    for (size_t index = 0; index < reader->reads.count; index++) {
        struct fg_memory_read *read = reader->reads.items[index];
        if (read->start_time >= time) {
            reader->reads.items[kept++] = read;
            continue;
        }
        reader->byte_count -= size_of(read);
        FG_ARRAY_PUSH(&reader->unused, read);
    }
    reader->reads.count = kept;
    /* A wait that a span belongs to may end in a later round. */
    kept = 0;
    for (size_t index = 0; index < reader->busy_spans.count; index++)
        if (reader->busy_spans.items[index].end + LONGEST_READ >= time)
            reader->busy_spans.items[kept++] = reader->busy_spans.items[index];
    reader->busy_spans.count = kept;
    pthread_mutex_unlock(&reader->lock);
}
