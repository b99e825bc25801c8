/* The kernel appends records to a ring and advances data_head; we read them in place and advance
 * data_tail. Finding a record, decoding it and releasing it are separate steps, so that the records
 * of several rings can be sorted by time without a copy. */
#include "ring.h"

#include <string.h>

#include "fg/agent/frame_pointers.h"
#include "fg/arch/perf_registers.h"

#define WORD sizeof(uint64_t)

/* The header, the ids and the time. */
#define SHORTEST_RECORD (3 * WORD)

/* Those that follow the time in every record. */
static size_t event_id_words(uint64_t extras)
{
    return (extras & PERF_SAMPLE_ID ? 1 : 0) + (extras & PERF_SAMPLE_STREAM_ID ? 1 : 0);
}

static size_t index_of(const struct fg_ring *ring, uint64_t position)
{
    return (position / WORD) & (ring->word_count - 1);
}

static uint64_t head_of(const struct fg_ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

enum fg_ring_search fg_ring_find(struct fg_ring *ring, uint64_t horizon,
                                 struct fg_ring_place *place)
{
    uint64_t head = head_of(ring);
    uint64_t available = head - ring->position;
    if (available == 0)
        return FG_RING_NOTHING;

    struct perf_event_header header;
    memcpy(&header, &ring->words[index_of(ring, ring->position)], sizeof(header));
    size_t id_size = event_id_words(ring->extras) * WORD;
    if (available > ring->word_count * WORD || header.size > available ||
        header.size < SHORTEST_RECORD + id_size || header.size % WORD != 0) {
        ring->position = head;
        return FG_RING_DAMAGED;
    }

    size_t time_end = SHORTEST_RECORD;
    if (header.type != PERF_RECORD_SAMPLE)
        time_end = header.size - id_size;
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

bool fg_ring_is_nearly_full(const struct fg_ring *ring)
{
    return head_of(ring) - ring->control->data_tail > ring->word_count * WORD / 16 * 15;
}

bool fg_ring_may_hide_loss(const struct fg_ring *ring)
{
    return ring->full_head != 0 && ring->position <= ring->full_head;
}

/* The head is read last, since the ring can fill up until the moment of the release. */
void fg_ring_release(struct fg_ring *ring)
{
    uint64_t tail = ring->control->data_tail;
    __atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
    uint64_t head = head_of(ring);
    if (head > tail && head - tail + FG_PERF_RECORD_WORDS * WORD >= ring->word_count * WORD)
        ring->full_head = head;
}

/* Around a call of duffzero or duffcopy, Go makes a frame record below the stack pointer, which is
 * not copied. The next record is the first in the copy that has the chain's next return address. */
static uint64_t skip_record_below_copy(struct fg_stack_copy copy, uint64_t frame,
                                       struct fg_perf_words *user)
{
    if (frame >= copy.address || copy.address - frame > 2 * FG_WORD || user->count < 3)
        return frame;
    const char *bytes = copy.bytes;
    for (size_t offset = 0; offset + 2 * FG_WORD <= copy.size; offset += FG_WORD) {
        if (memcmp(bytes + offset + FG_WORD, &user->items[2], FG_WORD) == 0) {
            fg_perf_take(user, 1);
            return copy.address + offset;
        }
    }
    return 0;
}

/* The kernel gives the pc, then a return address for each frame pointer, in the copy or not. */
static void keep_outer_frames(struct fg_perf_words user, struct fg_sample *sample)
{
    const uint64_t *registers = sample->registers.values;
    struct fg_stack_copy copy = {registers[FG_SP], sample->stack, sample->stack_size};
    size_t within;
    uint64_t frame = skip_record_below_copy(copy, registers[FG_FP], &user);
    uint64_t start = user.count > 1 ? fg_chain_exit(copy, frame, &within) : 0;
    if (start != 0 && fg_perf_take(&user, 1 + within))
        sample->chain = (struct fg_chain){start, user.items, user.count};
}

static struct fg_perf_layout layout_with(uint64_t extras)
{
    return (struct fg_perf_layout){FG_PERF_SAMPLE_TYPE | extras, FG_PERF_FORMAT_LOST,
                                   .sample_regs_user = fg_perf_register_mask()};
}

static bool decode_sample(const struct fg_perf_layout *layout, struct fg_perf_words body,
                          struct fg_event *event, uint64_t *event_id)
{
    struct fg_perf_sample parsed;
    if (!fg_perf_parse_sample(layout, body, &parsed))
        return false;
    struct fg_perf_words kernel = fg_perf_take_context(&parsed.chain, PERF_CONTEXT_KERNEL);
    *event_id = parsed.owner.id;
    *event =
        (struct fg_event){FG_EVENT_SAMPLE, parsed.owner.time, parsed.owner.pid, parsed.owner.tid};
    event->sample.weight = layout->sample_type & PERF_SAMPLE_PERIOD ? parsed.period : 1;
    event->sample.kernel_frames = kernel.items;
    event->sample.kernel_frame_count = kernel.count;
    fg_perf_read_user_state(layout, &parsed, &event->sample);
    keep_outer_frames(fg_perf_take_context(&parsed.chain, PERF_CONTEXT_USER), &event->sample);
    return true;
}

static enum fg_thread_state state_after_switch(uint16_t flags)
{
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT))
        return FG_RUNNING;
    return flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? FG_RUNNABLE : FG_BLOCKED;
}

static enum fg_perf_record_kind event_if(bool is_valid)
{
    return is_valid ? FG_PERF_EVENT : FG_PERF_MALFORMED;
}

enum fg_perf_record_kind fg_perf_decode(struct fg_perf_words record, uint64_t extras,
                                        struct fg_event *event, uint64_t *event_id)
{
    struct fg_perf_layout layout = layout_with(extras);
    struct perf_event_header header;
    struct fg_perf_words body = record;
    if (!fg_perf_take_into(&body, &header, sizeof(header)) || header.size != record.count * WORD)
        return FG_PERF_MALFORMED;
    if (header.type == PERF_RECORD_SAMPLE)
        return event_if(decode_sample(&layout, body, event, event_id));

    struct fg_perf_sample_id owner;
    if (!fg_perf_take_sample_id(&layout, &body, &owner))
        return FG_PERF_MALFORMED;
    *event = (struct fg_event){.time = owner.time, .pid = owner.pid, .tid = owner.tid};
    *event_id = owner.id;
    if (fg_perf_is_change(header.type))
        return event_if(fg_perf_decode_change(header, body, event));
    if (header.type != PERF_RECORD_SWITCH && header.type != PERF_RECORD_SWITCH_CPU_WIDE)
        return header.type == PERF_RECORD_THROTTLE ? FG_PERF_THROTTLE : FG_PERF_IRRELEVANT;
    event->sample.state = state_after_switch(header.misc);
    return FG_PERF_SWITCH;
}

static struct fg_perf_sample parse_accepted(struct fg_perf_words record, uint64_t extras)
{
    struct fg_perf_layout layout = layout_with(extras);
    struct fg_perf_sample parsed;
    fg_perf_take(&record, 1);
    fg_perf_parse_sample(&layout, record, &parsed);
    return parsed;
}

struct fg_perf_origin fg_perf_decode_origin(struct fg_perf_words record, uint64_t extras)
{
    struct fg_perf_sample parsed = parse_accepted(record, extras);
    return (struct fg_perf_origin){parsed.owner.id, parsed.owner.stream_id, parsed.period,
                                   parsed.counters.count > 0 ? parsed.counters.items[0] : 0};
}

struct fg_span fg_perf_decode_raw(struct fg_perf_words record)
{
    return parse_accepted(record, PERF_SAMPLE_RAW).raw;
}
