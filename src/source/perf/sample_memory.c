/* Gives a process's memory as it was at a sample, from a read that is proved to have ended before
 * the thread ran again.
 *
 * There is a reader for each CPU (pinned_reader.c), started when it is first needed. For a sample
 * of a running thread, the reader has the proof. For one that was taken as the thread left its CPU,
 * the switch records are the proof: none may show the thread coming back before the read's end. So
 * such a thread can also be read from here, for as long as it waits. */
#include "sample_memory.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"

/* The most that switching to a reader and back takes, beyond the time that the reader sees. Were
 * that left as a wait, each read would be followed by a second sample with the same deep stack. */
#define READER_SWITCHES (30 * FG_MICROSECOND)

/* For how long after a reader has had to wait for its CPU others are expected to. */
#define CONTENTION_HOLD FG_SECOND

struct switch_in {
    uint64_t time;
    size_t previous; /* the thread's one before, as an index plus 1; or 0 */
};

struct preempted_thread {
    pid_t tid;
    uint64_t time;
};

struct fg_sample_memory {
    struct fg_event_set *events;
    struct fg_reader_setup setup; /* what all readers have in common */
    struct fg_switch_watch switches;
    bool is_enabled;
    bool has_started;
    FG_ARRAY(struct fg_pinned_reader *) readers; /* by CPU; NULL where there is none */
    struct fg_memory_read late_read;
    FG_ARRAY(struct preempted_thread) preempted; /* by CPU: the latest */

    /* From the switch records that have not been released. */
    FG_ARRAY(uint64_t) positions; /* by buffer: how far they have been looked at */
    FG_ARRAY(struct switch_in) switch_ins;
    struct fg_map last_switch_ins; /* by thread id: an index plus 1 */
    uint64_t gap_time;             /* records up to this time may be missing */
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

struct fg_sample_memory *fg_sample_memory_create(struct fg_event_set *events,
                                                 struct fg_clocks *clocks, fg_range_chooser *choose,
                                                 void *context, struct fg_language_reader *language)
{
    struct fg_sample_memory *memory = FG_NEW(struct fg_sample_memory);
    memory->events = events;
    memory->setup = (struct fg_reader_setup){.clock_offset = fg_monotonic_offset(),
                                             .drain_descriptor = -1,
                                             .clocks = clocks,
                                             .choose = choose,
                                             .context = context,
                                             .language = language,
                                             .switches = &memory->switches};
    return memory;
}

void fg_sample_memory_destroy(struct fg_sample_memory *memory)
{
    fg_sample_memory_enable(memory, false);
    for (size_t cpu = 0; cpu < memory->readers.count; cpu++)
        fg_pinned_reader_destroy(memory->readers.items[cpu]);
    FG_ARRAY_FREE(&memory->readers);
    fg_switch_watch_deinit(&memory->switches);
    fg_close(&memory->setup.drain_descriptor);
    fg_memory_read_deinit(&memory->late_read);
    FG_ARRAY_FREE(&memory->preempted);
    FG_ARRAY_FREE(&memory->positions);
    FG_ARRAY_FREE(&memory->switch_ins);
    fg_map_deinit(&memory->last_switch_ins);
    free(memory);
}

static bool is_at_switch(enum fg_perf_role role)
{
    return role == FG_PERF_STACKS || role == FG_PERF_DENSE_STACKS;
}

static enum fg_reader_ring ring_of(enum fg_perf_role role)
{
    if (role == FG_PERF_WAKERS || role == FG_PERF_RARE_WAKERS)
        return FG_READER_WAKING;
    return is_at_switch(role) ? FG_READER_SWITCH_OUT : FG_READER_RUNNING;
}

static bool has_samples(enum fg_perf_role role)
{
    return role == FG_PERF_SAMPLES || ring_of(role) != FG_READER_RUNNING;
}

/* NULL if events of that role take no samples, or the CPU has no reader. */
static struct fg_pinned_reader *reader_of(const struct fg_sample_memory *memory,
                                          enum fg_perf_role role, int cpu)
{
    return has_samples(role) && (size_t)cpu < memory->readers.count ? memory->readers.items[cpu]
                                                                    : NULL;
}

static void start_reader(struct fg_sample_memory *memory, int cpu)
{
    struct fg_reader_setup setup = memory->setup;
    setup.cpu = cpu;
    for (size_t index = 0; index < memory->events->buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &memory->events->buffers.items[index];
        if (buffer->cpu == cpu && has_samples(buffer->role))
            setup.rings[ring_of(buffer->role)] = buffer->ring;
    }
    FG_ARRAY_EXTEND(&memory->readers, (size_t)cpu + 1);
    memory->readers.items[cpu] = fg_pinned_reader_create(&setup);
}

static void start_readers(struct fg_sample_memory *memory)
{
    memory->has_started = true;
    memory->setup.drain_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    for (size_t index = 0; index < memory->events->buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &memory->events->buffers.items[index];
        if (buffer->role == FG_PERF_SAMPLES && memory->setup.drain_descriptor >= 0)
            start_reader(memory, buffer->cpu);
    }
}

/* Events may have been opened since the last call. */
static void watch_events(struct fg_sample_memory *memory)
{
    for (size_t index = 0; index < memory->events->events.count; index++) {
        struct fg_perf_descriptor *event = &memory->events->events.items[index];
        const struct fg_pinned_reader *reader = reader_of(memory, event->role, event->cpu);
        if (reader && event->wakes_reader != memory->is_enabled)
            fg_pinned_reader_watch(reader, event->descriptor, memory->is_enabled);
        event->wakes_reader = memory->is_enabled;
    }
}

void fg_sample_memory_enable(struct fg_sample_memory *memory, bool is_enabled)
{
    if (is_enabled == memory->is_enabled)
        return;
    if (!memory->has_started)
        start_readers(memory);
    memory->is_enabled = is_enabled;
    watch_events(memory);
}

static void note_switch(struct fg_sample_memory *memory, const struct fg_ring *ring,
                        struct fg_ring_place place)
{
    struct fg_event event;
    uint64_t event_id;
    enum fg_perf_record_kind kind =
        fg_perf_decode(fg_ring_record(ring, place, memory->spare), ring->extras, &event, &event_id);
    if (kind == FG_PERF_MALFORMED || (kind == FG_PERF_EVENT && event.kind == FG_EVENT_LOST))
        memory->gap_time = FG_MAX(memory->gap_time, place.time);
    if (kind != FG_PERF_SWITCH || event.sample.state != FG_RUNNING)
        return;
    struct fg_map_entry *last = fg_map_put(&memory->last_switch_ins, (uint64_t)event.tid);
    FG_ARRAY_PUSH(&memory->switch_ins, (struct switch_in){event.time, last->number});
    last->number = memory->switch_ins.count;
}

/* Looks at the switch records up to the present. False if some may be missing. */
static bool note_switches(struct fg_sample_memory *memory)
{
    const struct fg_event_set *events = memory->events;
    bool is_whole = !events->is_disabled[FG_PERF_SWITCHES];
    FG_ARRAY_EXTEND(&memory->positions, events->buffers.count);
    for (size_t index = 0; is_whole && index < events->buffers.count; index++) {
        if (events->buffers.items[index].role != FG_PERF_SWITCHES)
            continue;
        struct fg_ring ring = events->buffers.items[index].ring;
        ring.position = FG_MAX(memory->positions.items[index], ring.control->data_tail);
        struct fg_ring_place place;
        enum fg_ring_search search;
        while ((search = fg_ring_find(&ring, UINT64_MAX, &place)) == FG_RING_FOUND)
            note_switch(memory, &ring, place);
        is_whole = search != FG_RING_DAMAGED && !fg_ring_is_nearly_full(&ring);
        if (is_whole)
            memory->positions.items[index] = ring.position;
    }
    return is_whole;
}

/* Whether a thread that left its CPU at `from` was still off it at `to`. */
static bool has_stayed_off(struct fg_sample_memory *memory, pid_t tid, uint64_t from, uint64_t to)
{
    if (!note_switches(memory) || memory->gap_time >= from)
        return false;
    const struct fg_map_entry *last = fg_map_find(&memory->last_switch_ins, (uint64_t)tid);
    for (size_t next = last ? last->number : 0; next > 0;) {
        const struct switch_in *switch_in = &memory->switch_ins.items[next - 1];
        if (switch_in->time >= from && switch_in->time <= to)
            return false;
        next = switch_in->previous;
    }
    return true;
}

static const struct fg_memory_read *read_waiting_thread(struct fg_sample_memory *memory,
                                                        const struct fg_event *event, uint64_t time,
                                                        struct fg_memory_range range)
{
    struct fg_memory_read *read = &memory->late_read;
    bool is_proven = has_stayed_off(memory, event->tid, time, UINT64_MAX) &&
                     fg_memory_read_take(read, &memory->setup, event, range) &&
                     has_stayed_off(memory, event->tid, time, read->end_time);
    return is_proven ? read : NULL;
}

struct fg_memory_at_sample fg_sample_memory_get(struct fg_sample_memory *memory,
                                                const struct fg_perf_buffer *buffer,
                                                struct fg_ring_place place,
                                                const struct fg_event *event,
                                                struct fg_memory_range range)
{
    struct fg_pinned_reader *reader = reader_of(memory, buffer->role, buffer->cpu);
    const struct fg_memory_read *read = NULL;
    bool has_plan = fg_plans_find(memory->setup.language->plans, event->pid) != NULL;
    if (reader && memory->is_enabled)
        read = fg_pinned_reader_find(reader, ring_of(buffer->role), place, event->tid,
                                     has_plan ? 0 : range.address);
    if (read && !(is_at_switch(buffer->role)
                      ? has_stayed_off(memory, event->tid, place.time, read->end_time)
                      : read->proven_time == place.time))
        read = NULL;
    if (!read && is_at_switch(buffer->role))
        read = read_waiting_thread(memory, event, place.time, range);
    struct fg_memory_at_sample found = {fg_span_of(""), fg_span_of("")};
    if (read && range.size > 0 && range.address - read->address < read->bytes.count)
        found.bytes = fg_span_drop(fg_buffer_span(&read->bytes), range.address - read->address);
    if (read)
        found.language = fg_buffer_span(&read->language);
    return found;
}

/* On a busy machine a brief thread's first sample may be its only one, so it must have a proof. */
void fg_sample_memory_take_task(struct fg_sample_memory *memory, const struct fg_event *event)
{
    uint64_t need_time = memory->switches.need_time;
    if (need_time == 0)
        return;
    if (event->kind == FG_EVENT_EXIT)
        fg_switch_watch_remove(&memory->switches, event->tid);
    else if (event->kind == FG_EVENT_FORK &&
             event->time - memory->setup.clock_offset < need_time + CONTENTION_HOLD &&
             fg_plans_find(memory->setup.language->plans, event->parent.pid))
        fg_switch_watch_add(&memory->switches, event->tid);
}

uint64_t fg_sample_memory_take_switch(struct fg_sample_memory *memory, int cpu,
                                      const struct fg_event *event)
{
    struct fg_pinned_reader *reader = reader_of(memory, FG_PERF_STACKS, cpu);
    if (!reader)
        return 0;
    FG_ARRAY_EXTEND(&memory->preempted, (size_t)cpu + 1);
    struct preempted_thread last = memory->preempted.items[cpu];
    memory->preempted.items[cpu] =
        (struct preempted_thread){event->sample.state == FG_RUNNABLE ? event->tid : 0, event->time};
    if (event->sample.state != FG_RUNNING || event->tid != last.tid)
        return 0;
    uint64_t busy = fg_pinned_reader_busy_time(reader, last.time, event->time);
    uint64_t whole = event->time - last.time;
    return busy > 0 && whole <= busy + READER_SWITCHES ? whole : busy;
}

void fg_sample_memory_end_round(struct fg_sample_memory *memory, uint64_t horizon)
{
    for (size_t cpu = 0; cpu < memory->readers.count; cpu++)
        if (memory->readers.items[cpu])
            fg_pinned_reader_forget(memory->readers.items[cpu], horizon);
    if (memory->is_enabled)
        watch_events(memory);
    memory->positions.count = 0;
    memory->switch_ins.count = 0;
    fg_map_deinit(&memory->last_switch_ins);
}

/* An event that signals also wakes all who poll its ring, and they would get in the reader's way.
 */
void fg_sample_memory_prepare_poll(struct fg_sample_memory *memory, struct pollfd *readers,
                                   struct pollfd *buffers)
{
    eventfd_t count;
    if (!memory->has_started)
        return;
    if (readers->revents)
        eventfd_read(memory->setup.drain_descriptor, &count);
    *readers = (struct pollfd){memory->setup.drain_descriptor, POLLIN};
    for (size_t index = 0; index < memory->events->buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &memory->events->buffers.items[index];
        bool is_watched = memory->is_enabled && reader_of(memory, buffer->role, buffer->cpu);
        buffers[index].fd = is_watched ? -1 : buffer->descriptor;
    }
}
