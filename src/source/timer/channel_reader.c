/* Collects the ready slots of all channels, sorts them by time, and passes on their records. A
 * process can write anything to its channel at any moment, so each field is read once and checked.
 */
#include "channel_reader.h"

#include <sys/mman.h>

#include "fg/agent/preload_check.h"
#include "fg/base/clock.h"

/* More than a day at the highest rate. It keeps sums from overflowing. */
#define MOST_WEIGHT UINT32_MAX
#define MOST_CPU_TIME (UINT64_C(1) << 47)

/* The kernel's PID_MAX_LIMIT. */
#define MOST_ID (1 << 22)

void fg_channel_reader_deinit(struct fg_channel_reader *reader)
{
    FG_ARRAY_FREE(&reader->ready);
}

static bool is_id(int32_t id)
{
    return id > 0 && id <= MOST_ID;
}

static bool is_valid(const struct fg_agent_record *record, size_t slot_size, pid_t pid)
{
    if (record->body_size > slot_size - sizeof(*record) || !is_id(record->tid) ||
        record->cpu_time > MOST_CPU_TIME)
        return false;
    uint64_t native_size = record->body_size - record->sample.language_size;
    switch (record->kind) {
    case FG_AGENT_SAMPLE:
        return record->sample.weight > 0 && record->sample.weight <= MOST_WEIGHT &&
               record->sample.language_size <= record->body_size &&
               record->sample.chain_count <= native_size / sizeof(uint64_t) &&
               (record->sample.chain_count == 0 || native_size % sizeof(uint64_t) == 0);
    case FG_AGENT_FORK:
        return is_id(record->parent) && record->parent != pid;
    case FG_AGENT_LIBRARY:
    case FG_AGENT_UNLOAD:
        return record->library.start + record->library.length > record->library.start;
    case FG_AGENT_SKIPPED:
        return record->skip_reason > FG_SKIP_NONE && record->skip_reason < FG_SKIP_COUNT;
    default:
        return record->kind < FG_AGENT_KIND_COUNT;
    }
}

static size_t slot_end(const struct fg_size_class *size_class, uint32_t slot)
{
    return offsetof(struct fg_agent_channel, slots) + size_class->offset +
           (slot + 1 - size_class->first_slot) * size_class->slot_size;
}

/* Thousands of whole channels would not fit under a limit on our address space. */
static bool extend_mapping(struct fg_sender *sender, size_t end)
{
    if (end <= sender->mapped_size)
        return true;
    size_t size = FG_MIN((end / FG_MIB + 1) * FG_MIB, sizeof(struct fg_agent_channel));
    void *mapping = mremap(sender->channel, sender->mapped_size, size, MREMAP_MAYMOVE);
    if (mapping == MAP_FAILED)
        return false;
    sender->channel = mapping;
    sender->mapped_size = size;
    return true;
}

/* The first slot in that state from `slot` on, or FG_SLOT_COUNT. */
static uint32_t find_slot(const struct fg_agent_channel *channel, uint32_t slot,
                          enum fg_slot_state state)
{
    const unsigned char *states = (const unsigned char *)channel->states;
    const unsigned char *found = memchr(states + slot, state, FG_SLOT_COUNT - slot);
    atomic_thread_fence(memory_order_acquire);
    return found ? (uint32_t)(found - states) : FG_SLOT_COUNT;
}

static uint32_t size_class_of(uint32_t slot)
{
    uint32_t size_class = FG_SIZE_CLASS_COUNT - 1;
    while (fg_size_classes[size_class].first_slot > slot)
        size_class--;
    return size_class;
}

static uint64_t take_count(_Atomic uint64_t *counter)
{
    uint64_t count = atomic_exchange(counter, 0);
    return FG_MIN(count, MOST_WEIGHT);
}

void fg_channel_reader_scan(struct fg_channel_reader *reader, struct fg_sender *sender,
                            uint64_t horizon)
{
    if (!atomic_load(&sender->channel->has_updates))
        return;
    atomic_store(&sender->channel->has_updates, false);
    sender->active_time = horizon;
    uint32_t counts[FG_SIZE_CLASS_COUNT] = {0};
    for (uint32_t slot = 0;
         (slot = find_slot(sender->channel, slot, FG_SLOT_READY)) < FG_SLOT_COUNT; slot++) {
        uint32_t index = size_class_of(slot);
        const struct fg_size_class *size_class = &fg_size_classes[index];
        if (!extend_mapping(sender, slot_end(size_class, slot))) {
            atomic_store(&sender->channel->states[slot], FG_SLOT_FREE);
            reader->lost_changes++;
            continue;
        }
        const volatile struct fg_agent_record *record =
            fg_channel_record(sender->channel, size_class, slot);
        struct fg_ready_slot ready = {record->time, record->sequence, sender, index, slot};
        /* A timestamp in the future, as in a time namespace, would never pass the horizon. */
        if (ready.time >= horizon && ready.time <= fg_now()) {
            atomic_store(&sender->channel->has_updates, true);
            continue;
        }
        FG_ARRAY_PUSH(&reader->ready, ready);
        reader->is_busy |= 8 * ++counts[index] > size_class->slot_count;
    }
    reader->lost_weight += take_count(&sender->channel->lost_weight);
    reader->lost_changes += take_count(&sender->channel->lost_changes);
    reader->forks += take_count(&sender->channel->forks);
}

static int compare_ready(const void *first, const void *second)
{
    const struct fg_ready_slot *a = first;
    const struct fg_ready_slot *b = second;
    if (a->time != b->time)
        return FG_COMPARE(a->time, b->time);
    return a->sender != b->sender ? FG_COMPARE(a->sender->serial, b->sender->serial)
                                  : FG_COMPARE(a->sequence, b->sequence);
}

void fg_channel_reader_deliver(struct fg_channel_reader *reader, fg_record_handler *handle,
                               void *context)
{
    FG_ARRAY_SORT(&reader->ready, compare_ready);
    for (size_t index = 0; index < reader->ready.count; index++) {
        struct fg_ready_slot ready = reader->ready.items[index];
        const struct fg_size_class *size_class = &fg_size_classes[ready.size_class];
        struct fg_agent_channel *channel = ready.sender->channel;
        struct fg_agent_record *shared = fg_channel_record(channel, size_class, ready.slot);
        struct fg_agent_record record = *shared;
        /* Keeps the compiler from reading the original again in place of the copy. */
        atomic_signal_fence(memory_order_seq_cst);
        record.name[sizeof(record.name) - 1] = '\0';
        if (is_valid(&record, size_class->slot_size, ready.sender->pid)) {
            handle(context, ready.sender, &record,
                   (struct fg_span){(const char *)(shared + 1), record.body_size});
            /* A process that erases a secret and then gives up its privileges must not find the
             * secret again in an old sample. */
            memset(shared, 0, sizeof(record) + record.body_size);
        } else {
            reader->lost_changes++;
        }
        atomic_store(&channel->states[ready.slot], FG_SLOT_FREE);
    }
    reader->ready.count = 0;
}

void fg_channel_reader_count_unfinished(struct fg_channel_reader *reader,
                                        const struct fg_sender *sender)
{
    for (uint32_t slot = 0;
         (slot = find_slot(sender->channel, slot, FG_SLOT_WRITING)) < FG_SLOT_COUNT; slot++) {
        const struct fg_size_class *size_class = &fg_size_classes[size_class_of(slot)];
        bool is_sample =
            slot_end(size_class, slot) > sender->mapped_size ||
            fg_channel_record(sender->channel, size_class, slot)->kind == FG_AGENT_SAMPLE;
        ++*(is_sample ? &reader->lost_weight : &reader->lost_changes);
    }
}
