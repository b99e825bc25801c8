/* The kernel appends records to a ring and advances data_head; we read them in place and advance
 * data_tail. Finding a record, decoding it and releasing it are separate steps, so that the records
 * of several rings can be sorted by time without a copy. perf_event_open(2) has the layouts. */
#include "ring.h"

#include <string.h>
#include <sys/sysmacros.h>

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

/* Removes `count` words; NULL if there are fewer. */
static const uint64_t *take(struct fg_perf_words *rest, uint64_t count)
{
    if (count > rest->count)
        return NULL;
    const uint64_t *words = rest->items;
    rest->items += count;
    rest->count -= count;
    return words;
}

static bool take_into(struct fg_perf_words *rest, void *fields, size_t size)
{
    const uint64_t *words = take(rest, size / WORD);
    if (words)
        memcpy(fields, words, size);
    return words != NULL;
}

static bool take_text(struct fg_perf_words rest, const char **text)
{
    *text = (const char *)rest.items;
    return memchr(rest.items, '\0', rest.count * WORD) != NULL;
}

/* Removes the frames that follow `marker`, if that comes first. Markers, which are higher than any
 * address, say whose frames follow. */
static struct fg_perf_words take_context(struct fg_perf_words *chain, uint64_t marker)
{
    if (chain->count == 0 || chain->items[0] != marker)
        return (struct fg_perf_words){0};
    size_t end = 1;
    while (end < chain->count && chain->items[end] < PERF_CONTEXT_MAX)
        end++;
    return (struct fg_perf_words){take(chain, end) + 1, end - 1};
}

static bool take_call_chain(struct fg_perf_words *rest, struct fg_sample *sample,
                            struct fg_perf_words *user)
{
    uint64_t count = 0;
    if (!take_into(rest, &count, WORD))
        return false;
    struct fg_perf_words chain = {take(rest, count), count};
    if (!chain.items)
        return false;
    struct fg_perf_words kernel = take_context(&chain, PERF_CONTEXT_KERNEL);
    sample->kernel_frames = kernel.items;
    sample->kernel_frame_count = kernel.count;
    *user = take_context(&chain, PERF_CONTEXT_USER);
    return true;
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
            take(user, 1);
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
    if (start != 0 && take(&user, 1 + within))
        sample->chain = (struct fg_chain){start, user.items, user.count};
}

static bool take_registers(struct fg_perf_words *rest, struct fg_sample *sample)
{
    uint64_t abi = 0;
    if (!take_into(rest, &abi, WORD))
        return false;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return true;
    const uint64_t *values = take(rest, FG_REGISTER_COUNT);
    if (!values)
        return false;
    fg_perf_read_registers(values, &sample->registers);
    sample->is_foreign = abi != PERF_SAMPLE_REGS_ABI_64;
    return true;
}

/* The record has room for as much as was asked for; how much of it was filled comes after. */
static bool take_stack(struct fg_perf_words *rest, struct fg_sample *sample)
{
    uint64_t room = 0;
    if (!take_into(rest, &room, WORD) || room % WORD != 0)
        return false;
    if (room == 0)
        return true;
    const uint64_t *stack = take(rest, room / WORD);
    uint64_t used = 0;
    if (!stack || !take_into(rest, &used, WORD) || used > room)
        return false;
    sample->stack = (const unsigned char *)stack;
    sample->stack_size = used;
    return true;
}

/* A 32-bit size and that many bytes, which fill whole words together. */
static bool take_raw(struct fg_perf_words *rest, struct fg_span *raw)
{
    uint32_t size = 0;
    if (rest->count > 0)
        memcpy(&size, rest->items, sizeof(size));
    const uint64_t *words = take(rest, (sizeof(size) + (uint64_t)size + WORD - 1) / WORD);
    if (words)
        *raw = (struct fg_span){(const char *)words + sizeof(size), size};
    return words != NULL;
}

static bool decode_sample(struct fg_perf_words body, uint64_t extras, struct fg_event *event)
{
    event->kind = FG_EVENT_SAMPLE;
    event->sample = (struct fg_sample){.weight = 1, .state = FG_RUNNING};
    if ((extras & PERF_SAMPLE_PERIOD) && !take_into(&body, &event->sample.weight, WORD))
        return false;
    if ((extras & PERF_SAMPLE_READ) && !take(&body, 2))
        return false;
    struct fg_perf_words user;
    struct fg_span raw;
    if (!take_call_chain(&body, &event->sample, &user) ||
        ((extras & PERF_SAMPLE_RAW) && !take_raw(&body, &raw)) ||
        !take_registers(&body, &event->sample) || !take_stack(&body, &event->sample))
        return false;
    keep_outer_frames(user, &event->sample);
    return true;
}

static bool decode_mmap(struct fg_perf_words body, struct fg_event *event)
{
    struct {
        uint32_t pid, tid;
        uint64_t start, length, file_offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } fields;
    if (!take_into(&body, &fields, sizeof(fields)) || fields.length > UINT64_MAX - fields.start)
        return false;
    event->kind = FG_EVENT_MAP;
    event->map = (struct fg_map_event){
        .start = fields.start,
        .length = fields.length,
        .file_offset = fields.file_offset,
        .device = makedev(fields.major, fields.minor),
        .inode = fields.inode,
        .generation = fields.generation,
    };
    return take_text(body, &event->map.path);
}

/* Here and for a fork, the sample_id is of the thread that made the change, which may be another.
 */
static bool decode_comm(struct fg_perf_words body, bool is_exec, struct fg_event *event)
{
    struct {
        uint32_t pid, tid;
    } fields;
    if (!take_into(&body, &fields, sizeof(fields)))
        return false;
    event->kind = is_exec ? FG_EVENT_EXEC : FG_EVENT_NAME;
    event->pid = (pid_t)fields.pid;
    event->tid = (pid_t)fields.tid;
    return take_text(body, &event->name);
}

static bool decode_task(struct fg_perf_words body, enum fg_event_kind kind, struct fg_event *event)
{
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
    } fields;
    if (!take_into(&body, &fields, sizeof(fields)))
        return false;
    event->kind = kind;
    event->pid = (pid_t)fields.pid;
    event->tid = (pid_t)fields.tid;
    event->parent.pid = (pid_t)fields.parent_pid;
    event->parent.tid = (pid_t)fields.parent_tid;
    return true;
}

static bool decode_lost(struct fg_perf_words body, struct fg_event *event)
{
    event->kind = FG_EVENT_LOST;
    const uint64_t *id = take(&body, 1);
    return id && take_into(&body, &event->lost, WORD);
}

struct sample_id {
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
    uint64_t event_ids[2]; /* optional */
};

/* It is at the start of a sample, and at the end of every other record. */
static bool take_sample_id(struct fg_perf_words *body, bool is_first, uint64_t extras,
                           struct sample_id *sample_id)
{
    size_t count = offsetof(struct sample_id, event_ids) / WORD + event_id_words(extras);
    if (body->count < count)
        return false;
    body->count -= count;
    memcpy(sample_id, body->items + (is_first ? 0 : body->count), count * WORD);
    if (is_first)
        body->items += count;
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
    struct sample_id sample_id = {0};
    struct perf_event_header header;
    struct fg_perf_words body = record;
    if (!take_into(&body, &header, sizeof(header)) || header.size != record.count * WORD ||
        !take_sample_id(&body, header.type == PERF_RECORD_SAMPLE, extras, &sample_id))
        return FG_PERF_MALFORMED;
    *event = (struct fg_event){
        .time = sample_id.time, .pid = (pid_t)sample_id.pid, .tid = (pid_t)sample_id.tid};
    *event_id = extras & PERF_SAMPLE_ID ? sample_id.event_ids[0] : 0;

    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        return event_if(decode_sample(body, extras, event));
    case PERF_RECORD_MMAP2:
        return event_if(decode_mmap(body, event));
    case PERF_RECORD_COMM:
        return event_if(decode_comm(body, header.misc & PERF_RECORD_MISC_COMM_EXEC, event));
    case PERF_RECORD_FORK:
        return event_if(decode_task(body, FG_EVENT_FORK, event));
    case PERF_RECORD_EXIT:
        return event_if(decode_task(body, FG_EVENT_EXIT, event));
    case PERF_RECORD_LOST:
        return event_if(decode_lost(body, event));
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        event->sample.state = state_after_switch(header.misc);
        return FG_PERF_SWITCH;
    case PERF_RECORD_THROTTLE:
        return FG_PERF_THROTTLE;
    default:
        return FG_PERF_IRRELEVANT;
    }
}

struct fg_perf_origin fg_perf_decode_origin(struct fg_perf_words record, uint64_t extras)
{
    struct fg_perf_origin origin = {0};
    const uint64_t *next = record.items + SHORTEST_RECORD / WORD;
    origin.id = extras & PERF_SAMPLE_ID ? *next++ : 0;
    origin.stream_id = extras & PERF_SAMPLE_STREAM_ID ? *next++ : 0;
    origin.period = extras & PERF_SAMPLE_PERIOD ? *next++ : 0;
    origin.count = extras & PERF_SAMPLE_READ ? *next : 0;
    return origin;
}

struct fg_span fg_perf_decode_raw(struct fg_perf_words record)
{
    struct fg_span raw = fg_span_of("");
    uint64_t frame_count = 0;
    if (take(&record, SHORTEST_RECORD / WORD) && take_into(&record, &frame_count, WORD) &&
        take(&record, frame_count))
        take_raw(&record, &raw);
    return raw;
}
