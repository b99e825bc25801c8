#include "decode.h"

#include "fg/agent/obstacle.h"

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

static bool is_sound(const struct fg_note *note, size_t slot_size)
{
    if (note->body_size > slot_size - sizeof(*note) || !is_id(note->pid) || !is_id(note->tid) ||
        note->cpu_time > MOST_CPU_TIME)
        return false;
    switch (note->kind) {
    case FG_NOTE_SAMPLE:
        return note->sample.weight > 0 && note->sample.weight <= MOST_WEIGHT &&
               note->sample.chain_count <= note->body_size / sizeof(uint64_t) &&
               (note->sample.chain_count == 0 || note->body_size % sizeof(uint64_t) == 0);
    case FG_NOTE_FORK:
        return is_id(note->parent) && note->parent != note->pid;
    case FG_NOTE_LIBRARY:
        return note->library.start + note->library.length > note->library.start;
    case FG_NOTE_ESCAPE:
        return note->obstacle > FG_OBSTACLE_NONE && note->obstacle < FG_OBSTACLE_COUNT;
    default:
        return note->kind < FG_NOTE_KIND_COUNT;
    }
}

/* A note sent during the scan waits for the next one, since the scan may have gone past the slot of
 * an earlier note that it depends on. */
static void scan_shelf(struct fg_decoder *decoder, uint32_t index, uint64_t horizon)
{
    const struct fg_shelf *shelf = &fg_shelves[index];
    struct fg_channel *channel = decoder->channel;
    size_t before = decoder->ready.count;
    for (uint32_t slot = shelf->first_slot; slot < shelf->first_slot + shelf->slot_count; slot++) {
        if (atomic_load(&channel->states[slot]) != FG_SLOT_READY)
            continue;
        uint64_t sequence = fg_channel_note(channel, shelf, slot)->sequence;
        /* One from the future would never come due. */
        if (sequence < horizon || sequence >= atomic_load(&channel->sequence))
            FG_ARRAY_PUSH(&decoder->ready, (struct fg_ready_slot){sequence, index, slot});
    }
    decoder->is_crowded |= 8 * (decoder->ready.count - before) > shelf->slot_count;
}

static int compare_ready(const void *a, const void *b)
{
    return FG_COMPARE(((const struct fg_ready_slot *)a)->sequence,
                      ((const struct fg_ready_slot *)b)->sequence);
}

static uint64_t take_count(_Atomic uint64_t *counter)
{
    uint64_t count = atomic_exchange(counter, 0);
    return FG_MIN(count, MOST_WEIGHT);
}

void fg_decoder_drain(struct fg_decoder *decoder, fg_note_taker *take, void *context)
{
    struct fg_channel *channel = decoder->channel;
    uint64_t horizon = atomic_load(&channel->sequence);
    decoder->ready.count = 0;
    decoder->is_crowded = false;
    for (uint32_t index = 0; index < FG_SHELF_COUNT; index++)
        scan_shelf(decoder, index, horizon);
    FG_ARRAY_SORT(&decoder->ready, compare_ready);

    for (size_t index = 0; index < decoder->ready.count; index++) {
        struct fg_ready_slot ready = decoder->ready.items[index];
        const struct fg_shelf *shelf = &fg_shelves[ready.shelf];
        const struct fg_note *shared = fg_channel_note(channel, shelf, ready.slot);
        struct fg_note note = *shared;
        /* Keeps the compiler from reading the original again in place of the copy. */
        atomic_signal_fence(memory_order_seq_cst);
        note.name[sizeof(note.name) - 1] = '\0';
        if (is_sound(&note, shelf->slot_size))
            take(context, &note, (struct fg_span){(const char *)(shared + 1), note.body_size});
        else
            decoder->lost_changes++;
        atomic_store(&channel->states[ready.slot], FG_SLOT_FREE);
    }
    decoder->lost_weight += take_count(&channel->lost_weight);
    decoder->lost_changes += take_count(&channel->lost_changes);
}

void fg_decoder_reclaim(struct fg_decoder *decoder, bool (*is_alive)(pid_t tid))
{
    struct fg_channel *channel = decoder->channel;
    const struct fg_shelf *shelf = fg_shelves;
    for (uint32_t slot = 0; slot < FG_SLOT_COUNT; slot++) {
        shelf += slot == shelf->first_slot + shelf->slot_count;
        int32_t writer = atomic_load(&channel->states[slot]);
        if (writer == FG_SLOT_FREE || writer == FG_SLOT_READY ||
            (is_id(writer) && is_alive(writer)))
            continue;
        bool is_sample = fg_channel_note(channel, shelf, slot)->kind == FG_NOTE_SAMPLE;
        /* It may have finished just before it died. */
        if (atomic_compare_exchange_strong(&channel->states[slot], &writer, FG_SLOT_FREE))
            ++*(is_sample ? &decoder->lost_weight : &decoder->lost_changes);
    }
}
