#include "decode.h"

#include <sys/mman.h>

#include "fg/agent/obstacle.h"
#include "fg/base/clock.h"

/* More than a day at the highest rate. It keeps sums from overflowing. */
#define MOST_WEIGHT UINT32_MAX
#define MOST_CPU_TIME (UINT64_C(1) << 47)

/* The kernel's PID_MAX_LIMIT. */
#define MOST_ID (1 << 22)

void fg_decoder_deinit(struct fg_decoder *decoder)
{
    FG_ARRAY_FREE(&decoder->ready);
}

static bool is_id(int32_t id)
{
    return id > 0 && id <= MOST_ID;
}

static bool is_sound(const struct fg_note *note, size_t slot_size, pid_t pid)
{
    if (note->body_size > slot_size - sizeof(*note) || !is_id(note->tid) ||
        note->cpu_time > MOST_CPU_TIME)
        return false;
    switch (note->kind) {
    case FG_NOTE_SAMPLE:
        return note->sample.weight > 0 && note->sample.weight <= MOST_WEIGHT &&
               note->sample.chain_count <= note->body_size / sizeof(uint64_t) &&
               (note->sample.chain_count == 0 || note->body_size % sizeof(uint64_t) == 0);
    case FG_NOTE_FORK:
        return is_id(note->parent) && note->parent != pid;
    case FG_NOTE_LIBRARY:
        return note->library.start + note->library.length > note->library.start;
    case FG_NOTE_ESCAPE:
        return note->obstacle > FG_OBSTACLE_NONE && note->obstacle < FG_OBSTACLE_COUNT;
    default:
        return note->kind < FG_NOTE_KIND_COUNT;
    }
}

static size_t slot_end(const struct fg_shelf *shelf, uint32_t slot)
{
    return offsetof(struct fg_channel, slots) + shelf->offset +
           (slot + 1 - shelf->first_slot) * shelf->slot_size;
}

/* Thousands of whole channels would not fit under a limit on our address space. */
static bool reach(struct fg_sender *sender, size_t end)
{
    if (end <= sender->mapped_size)
        return true;
    size_t size = FG_MIN((end / FG_MIB + 1) * FG_MIB, sizeof(struct fg_channel));
    void *mapping = mremap(sender->channel, sender->mapped_size, size, MREMAP_MAYMOVE);
    if (mapping == MAP_FAILED)
        return false;
    sender->channel = mapping;
    sender->mapped_size = size;
    return true;
}

/* The first slot in that state from `slot` on, or FG_SLOT_COUNT. */
static uint32_t find_slot(const struct fg_channel *channel, uint32_t slot, enum fg_slot_state state)
{
    const unsigned char *states = (const unsigned char *)channel->states;
    const unsigned char *found = memchr(states + slot, state, FG_SLOT_COUNT - slot);
    atomic_thread_fence(memory_order_acquire);
    return found ? (uint32_t)(found - states) : FG_SLOT_COUNT;
}

static uint32_t shelf_of(uint32_t slot)
{
    uint32_t shelf = FG_SHELF_COUNT - 1;
    while (fg_shelves[shelf].first_slot > slot)
        shelf--;
    return shelf;
}

static uint64_t take_count(_Atomic uint64_t *counter)
{
    uint64_t count = atomic_exchange(counter, 0);
    return FG_MIN(count, MOST_WEIGHT);
}

void fg_decoder_scan(struct fg_decoder *decoder, struct fg_sender *sender, uint64_t horizon)
{
    if (!atomic_load(&sender->channel->has_news))
        return;
    atomic_store(&sender->channel->has_news, false);
    sender->news_time = horizon;
    uint32_t counts[FG_SHELF_COUNT] = {0};
    for (uint32_t slot = 0;
         (slot = find_slot(sender->channel, slot, FG_SLOT_READY)) < FG_SLOT_COUNT; slot++) {
        uint32_t index = shelf_of(slot);
        const struct fg_shelf *shelf = &fg_shelves[index];
        if (!reach(sender, slot_end(shelf, slot))) {
            atomic_store(&sender->channel->states[slot], FG_SLOT_FREE);
            decoder->lost_changes++;
            continue;
        }
        const volatile struct fg_note *note = fg_channel_note(sender->channel, shelf, slot);
        struct fg_ready_slot ready = {note->time, note->sequence, sender, index, slot};
        /* One from the future, as in a time namespace, would never come due. */
        if (ready.time >= horizon && ready.time <= fg_now()) {
            atomic_store(&sender->channel->has_news, true);
            continue;
        }
        FG_ARRAY_PUSH(&decoder->ready, ready);
        decoder->is_crowded |= 8 * ++counts[index] > shelf->slot_count;
    }
    decoder->lost_weight += take_count(&sender->channel->lost_weight);
    decoder->lost_changes += take_count(&sender->channel->lost_changes);
    decoder->forks += take_count(&sender->channel->forks);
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

void fg_decoder_deliver(struct fg_decoder *decoder, fg_note_taker *take, void *context)
{
    FG_ARRAY_SORT(&decoder->ready, compare_ready);
    for (size_t index = 0; index < decoder->ready.count; index++) {
        struct fg_ready_slot ready = decoder->ready.items[index];
        const struct fg_shelf *shelf = &fg_shelves[ready.shelf];
        struct fg_channel *channel = ready.sender->channel;
        struct fg_note *shared = fg_channel_note(channel, shelf, ready.slot);
        struct fg_note note = *shared;
        /* Keeps the compiler from reading the original again in place of the copy. */
        atomic_signal_fence(memory_order_seq_cst);
        note.name[sizeof(note.name) - 1] = '\0';
        if (is_sound(&note, shelf->slot_size, ready.sender->pid)) {
            take(context, ready.sender, &note,
                 (struct fg_span){(const char *)(shared + 1), note.body_size});
            /* A process that erases a secret and then gives up its privileges must not find the
             * secret again in an old sample. */
            memset(shared, 0, sizeof(note) + note.body_size);
        } else {
            decoder->lost_changes++;
        }
        atomic_store(&channel->states[ready.slot], FG_SLOT_FREE);
    }
    decoder->ready.count = 0;
}

void fg_decoder_count_unfinished(struct fg_decoder *decoder, const struct fg_sender *sender)
{
    for (uint32_t slot = 0;
         (slot = find_slot(sender->channel, slot, FG_SLOT_WRITING)) < FG_SLOT_COUNT; slot++) {
        const struct fg_shelf *shelf = &fg_shelves[shelf_of(slot)];
        bool is_sample = slot_end(shelf, slot) > sender->mapped_size ||
                         fg_channel_note(sender->channel, shelf, slot)->kind == FG_NOTE_SAMPLE;
        ++*(is_sample ? &decoder->lost_weight : &decoder->lost_changes);
    }
}
