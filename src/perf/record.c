/* The layouts are those of perf_event_open(2) and <linux/perf_event.h>. */
#include "fg/perf/record.h"

#include <sys/sysmacros.h>

#include "fg/arch/perf_registers.h"
#include "fg/base/memory.h"

#define WORD sizeof(uint64_t)

/* Those that the headers of older kernels lack. */
#define BRANCH_HAS_INDEX (UINT64_C(1) << 17)
#define BRANCH_HAS_COUNTERS (UINT64_C(1) << 19)
#define MMAP_HAS_BUILD_ID (1 << 14)

/* Up to PERF_SAMPLE_WEIGHT_STRUCT. */
#define KNOWN_SAMPLE_TYPES ((UINT64_C(1) << 25) - 1)

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

#define SAMPLE_ID_FIELDS                                                           \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

bool fg_perf_take_into(struct fg_perf_words *rest, void *fields, size_t size)
{
    const uint64_t *words = fg_perf_take(rest, size / WORD);
    if (words)
        memcpy(fields, words, size);
    return words != NULL;
}

/* `count` items of `width` words each. */
static bool take_items(struct fg_perf_words *rest, uint64_t count, size_t width,
                       struct fg_perf_words *items)
{
    *items = (struct fg_perf_words){rest->items, count * width};
    return count <= rest->count && fg_perf_take(rest, items->count);
}

bool fg_perf_take_list(struct fg_perf_words *rest, struct fg_perf_words *list)
{
    uint64_t count = 0;
    return fg_perf_take_into(rest, &count, WORD) && take_items(rest, count, 1, list);
}

bool fg_perf_layout_is_known(const struct fg_perf_layout *layout)
{
    return layout->sample_type <= KNOWN_SAMPLE_TYPES &&
           layout->read_format < 2 * FG_PERF_FORMAT_LOST;
}

/* Takes one word if `field` is among `fields`. `value` may be NULL. */
static bool take_field(struct fg_perf_words *rest, uint64_t fields, uint64_t field, void *value)
{
    if (!(fields & field))
        return true;
    return value ? fg_perf_take_into(rest, value, WORD) : fg_perf_take(rest, 1) != NULL;
}

/* The fields from the thread to the CPU, which every kind of record has in this order. */
static bool take_owner(struct fg_perf_words *rest, uint64_t fields, struct fg_perf_sample_id *owner)
{
    pid_t ids[2] = {0};
    bool is_whole = take_field(rest, fields, PERF_SAMPLE_TID, ids) &&
                    take_field(rest, fields, PERF_SAMPLE_TIME, &owner->time) &&
                    take_field(rest, fields, PERF_SAMPLE_ADDR, NULL) &&
                    take_field(rest, fields, PERF_SAMPLE_ID, &owner->id) &&
                    take_field(rest, fields, PERF_SAMPLE_STREAM_ID, &owner->stream_id) &&
                    take_field(rest, fields, PERF_SAMPLE_CPU, NULL);
    owner->pid = ids[0];
    owner->tid = ids[1];
    return is_whole;
}

bool fg_perf_take_sample_id(const struct fg_perf_layout *layout, struct fg_perf_words *body,
                            struct fg_perf_sample_id *owner)
{
    uint64_t fields = layout->sample_type & SAMPLE_ID_FIELDS;
    size_t count = count_bits(fields);
    *owner = (struct fg_perf_sample_id){0};
    if (body->count < count)
        return false;
    body->count -= count;
    struct fg_perf_words end = {body->items + body->count, count};
    return take_owner(&end, fields, owner) &&
           take_field(&end, fields, PERF_SAMPLE_IDENTIFIER, &owner->id);
}

/* A group has its times once, before the counters. A lone counter has them after its value. */
static uint64_t counter_fields(uint64_t format)
{
    return format &
           (PERF_FORMAT_ID | FG_PERF_FORMAT_LOST | (format & PERF_FORMAT_GROUP ? 0 : FORMAT_TIMES));
}

static bool take_counters(struct fg_perf_words *rest, uint64_t format,
                          struct fg_perf_words *counters)
{
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP && !(fg_perf_take_into(rest, &count, WORD) &&
                                        fg_perf_take(rest, count_bits(format & FORMAT_TIMES))))
        return false;
    return take_items(rest, count, 1 + count_bits(counter_fields(format)), counters);
}

bool fg_perf_next_counter(const struct fg_perf_layout *layout, struct fg_perf_words *counters,
                          struct fg_perf_counter *counter)
{
    uint64_t fields = counter_fields(layout->read_format);
    *counter = (struct fg_perf_counter){0};
    return fg_perf_take_into(counters, &counter->value, WORD) &&
           fg_perf_take(counters, count_bits(fields & FORMAT_TIMES)) &&
           take_field(counters, fields, PERF_FORMAT_ID, &counter->id) &&
           take_field(counters, fields, FG_PERF_FORMAT_LOST, NULL);
}

/* A 32-bit size and that many bytes, which fill whole words together. */
static bool take_raw(struct fg_perf_words *rest, struct fg_span *raw)
{
    uint32_t size = 0;
    if (rest->count > 0)
        memcpy(&size, rest->items, sizeof(size));
    const uint64_t *words = fg_perf_take(rest, (sizeof(size) + (uint64_t)size + WORD - 1) / WORD);
    if (words)
        *raw = (struct fg_span){(const char *)words + sizeof(size), size};
    return words != NULL;
}

static bool take_branches(struct fg_perf_words *rest, uint64_t type, struct fg_perf_words *branches)
{
    uint64_t count = 0;
    return fg_perf_take_into(rest, &count, WORD) &&
           take_field(rest, type, BRANCH_HAS_INDEX, NULL) &&
           take_items(rest, count, sizeof(struct perf_branch_entry) / WORD, branches) &&
           fg_perf_take(rest, type & BRANCH_HAS_COUNTERS ? count : 0);
}

static bool take_registers(struct fg_perf_words *rest, uint64_t mask, struct fg_perf_sample *sample)
{
    if (!fg_perf_take_into(rest, &sample->abi, WORD))
        return false;
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return true;
    sample->registers = fg_perf_take(rest, count_bits(mask));
    return sample->registers != NULL;
}

/* The record has room for as much as was asked for; how much of it was filled comes after. */
static bool take_stack(struct fg_perf_words *rest, struct fg_span *stack)
{
    uint64_t room = 0;
    if (!fg_perf_take_into(rest, &room, WORD) || room % WORD != 0)
        return false;
    if (room == 0)
        return true;
    const uint64_t *words = fg_perf_take(rest, room / WORD);
    uint64_t used = 0;
    if (!words || !fg_perf_take_into(rest, &used, WORD) || used > room)
        return false;
    *stack = (struct fg_span){(const char *)words, used};
    return true;
}

/* The fields that follow the user stack are of no use here. */
bool fg_perf_parse_sample(const struct fg_perf_layout *layout, struct fg_perf_words body,
                          struct fg_perf_sample *sample)
{
    uint64_t fields = layout->sample_type;
    *sample = (struct fg_perf_sample){.raw = fg_span_of("")};
    return take_field(&body, fields, PERF_SAMPLE_IDENTIFIER, &sample->owner.id) &&
           take_field(&body, fields, PERF_SAMPLE_IP, &sample->ip) &&
           take_owner(&body, fields, &sample->owner) &&
           take_field(&body, fields, PERF_SAMPLE_PERIOD, &sample->period) &&
           (!(fields & PERF_SAMPLE_READ) ||
            take_counters(&body, layout->read_format, &sample->counters)) &&
           (!(fields & PERF_SAMPLE_CALLCHAIN) || fg_perf_take_list(&body, &sample->chain)) &&
           (!(fields & PERF_SAMPLE_RAW) || take_raw(&body, &sample->raw)) &&
           (!(fields & PERF_SAMPLE_BRANCH_STACK) ||
            take_branches(&body, layout->branch_sample_type, &sample->branches)) &&
           (!(fields & PERF_SAMPLE_REGS_USER) ||
            take_registers(&body, layout->sample_regs_user, sample)) &&
           (!(fields & PERF_SAMPLE_STACK_USER) || take_stack(&body, &sample->stack));
}

/* Markers, which are higher than any address, say whose frames follow. */
struct fg_perf_words fg_perf_take_context(struct fg_perf_words *chain, uint64_t marker)
{
    if (chain->count == 0 || chain->items[0] != marker)
        return (struct fg_perf_words){0};
    size_t end = 1;
    while (end < chain->count && chain->items[end] < PERF_CONTEXT_MAX)
        end++;
    return (struct fg_perf_words){fg_perf_take(chain, end) + 1, end - 1};
}

void fg_perf_read_user_state(const struct fg_perf_layout *layout,
                             const struct fg_perf_sample *parsed, struct fg_sample *sample)
{
    if (parsed->registers) {
        fg_perf_read_registers(layout->sample_regs_user, parsed->registers, &sample->registers);
        sample->is_foreign = parsed->abi != PERF_SAMPLE_REGS_ABI_64;
    }
    sample->stack = (const unsigned char *)parsed->stack.bytes;
    sample->stack_size = parsed->stack.length;
}

static bool take_text(struct fg_perf_words rest, const char **text)
{
    *text = (const char *)rest.items;
    return memchr(rest.items, '\0', rest.count * WORD) != NULL;
}

/* What MMAP2 adds to MMAP. */
static bool take_file(struct fg_perf_words *body, uint16_t flags, struct fg_map_event *map)
{
    struct {
        union {
            struct {
                uint32_t major, minor;
                uint64_t inode, generation;
            };
            struct {
                uint8_t id_size, reserved[3];
                char id[FG_BUILD_ID_SIZE];
            };
        };
        uint32_t protection, flags;
    } fields;
    if (!fg_perf_take_into(body, &fields, sizeof(fields)))
        return false;
    if (flags & MMAP_HAS_BUILD_ID) {
        map->build_id =
            fg_build_id_of((struct fg_span){fields.id, FG_MIN(fields.id_size, sizeof(fields.id))});
    } else {
        map->device = makedev(fields.major, fields.minor);
        map->inode = fields.inode;
        map->generation = fields.generation;
    }
    return true;
}

static bool decode_mmap(struct perf_event_header header, struct fg_perf_words body,
                        struct fg_event *event)
{
    struct {
        pid_t pid, tid;
        uint64_t start, length, file_offset;
    } fields;
    if (!fg_perf_take_into(&body, &fields, sizeof(fields)))
        return false;
    event->kind = FG_EVENT_MAP;
    event->pid = fields.pid;
    event->tid = fields.tid;
    event->map = (struct fg_map_event){fields.start, fields.length, fields.file_offset};
    /* perf may give the kernel's mapping a length that reaches the end of the address space. */
    bool is_kernel = fields.pid == -1;
    if (is_kernel)
        event->map.length = FG_MIN(fields.length, UINT64_MAX - fields.start);
    return event->map.length <= UINT64_MAX - fields.start &&
           (header.type == PERF_RECORD_MMAP || take_file(&body, header.misc, &event->map)) &&
           take_text(body, &event->map.path);
}

/* Here and for a fork, the sample id is of the thread that made the change, which may be another.
 */
static bool decode_comm(struct perf_event_header header, struct fg_perf_words body,
                        struct fg_event *event)
{
    pid_t ids[2];
    if (!fg_perf_take_into(&body, ids, sizeof(ids)))
        return false;
    event->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? FG_EVENT_EXEC : FG_EVENT_NAME;
    event->pid = ids[0];
    event->tid = ids[1];
    return take_text(body, &event->name);
}

static bool decode_task(struct perf_event_header header, struct fg_perf_words body,
                        struct fg_event *event)
{
    struct {
        pid_t pid, parent_pid, tid, parent_tid;
    } fields;
    if (!fg_perf_take_into(&body, &fields, sizeof(fields)))
        return false;
    event->kind = header.type == PERF_RECORD_FORK ? FG_EVENT_FORK : FG_EVENT_EXIT;
    event->pid = fields.pid;
    event->tid = fields.tid;
    event->parent.pid = fields.parent_pid;
    event->parent.tid = fields.parent_tid;
    return true;
}

static bool decode_lost(struct perf_event_header header, struct fg_perf_words body,
                        struct fg_event *event)
{
    (void)header;
    event->kind = FG_EVENT_LOST;
    const uint64_t *id = fg_perf_take(&body, 1);
    return id && fg_perf_take_into(&body, &event->lost, WORD);
}

static bool (*const decoders[])(struct perf_event_header, struct fg_perf_words,
                                struct fg_event *) = {
    [PERF_RECORD_MMAP] = decode_mmap, [PERF_RECORD_MMAP2] = decode_mmap,
    [PERF_RECORD_COMM] = decode_comm, [PERF_RECORD_FORK] = decode_task,
    [PERF_RECORD_EXIT] = decode_task, [PERF_RECORD_LOST] = decode_lost,
};

bool fg_perf_is_change(uint32_t type)
{
    return type < FG_COUNT(decoders) && decoders[type];
}

bool fg_perf_decode_change(struct perf_event_header header, struct fg_perf_words body,
                           struct fg_event *event)
{
    return decoders[header.type](header, body, event);
}
