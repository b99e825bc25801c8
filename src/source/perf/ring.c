#include "ring.h"

#include <string.h>

#define WORD sizeof(uint64_t)

/* The header, the ids and the time. */
#define SHORTEST_RECORD (3 * WORD)

static size_t index_of(const struct fg_ring *ring, uint64_t position)
{
    return (position / WORD) & (ring->word_count - 1);
}

enum fg_ring_search fg_ring_find(struct fg_ring *ring, uint64_t horizon,
                                 struct fg_ring_place *place)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t available = head - ring->position;
    if (available == 0)
        return FG_RING_NOTHING;

    struct perf_event_header header;
    memcpy(&header, &ring->words[index_of(ring, ring->position)], sizeof(header));
    if (available > ring->word_count * WORD || header.size > available ||
        header.size < SHORTEST_RECORD || header.size % WORD != 0) {
        ring->position = head;
        return FG_RING_DAMAGED;
    }

    size_t time_end = SHORTEST_RECORD;
    if (header.type != PERF_RECORD_SAMPLE)
        time_end = header.size - (ring->has_ids ? WORD : 0);
    uint64_t time = ring->words[index_of(ring, ring->position + time_end - WORD)];
    if (time > horizon)
        return FG_RING_NOTHING;
    *place = (struct fg_ring_place){ring->position, time, header.size / WORD};
    ring->position += header.size;
    return FG_RING_FOUND;
}

struct fg_perf_words fg_ring_record(const struct fg_ring *ring, struct fg_ring_place place,
                                    uint64_t *spare)
{
    size_t start = index_of(ring, place.position);
    size_t before_end = ring->word_count - start;
    if (place.word_count <= before_end)
        return (struct fg_perf_words){ring->words + start, place.word_count};
    memcpy(spare, ring->words + start, before_end * WORD);
    memcpy(spare + before_end, ring->words, (place.word_count - before_end) * WORD);
    return (struct fg_perf_words){spare, place.word_count};
}

bool fg_ring_is_crowded(const struct fg_ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return head - ring->control->data_tail > ring->word_count * WORD / 16 * 15;
}

void fg_ring_release(struct fg_ring *ring)
{
    __atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
}
