#include "decode.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "fg/agent/chain.h"
#include "fg/arch/perf_registers.h"

#define WORD sizeof(uint64_t)

struct identity {
    uint32_t pid;
    uint32_t tid;
    uint64_t time;
    uint64_t origin; /* optional */
};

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

/* The kernel gives the pc, then a return address for each frame pointer, in the copy or not. */
static void keep_outer_frames(struct fg_perf_words user, struct fg_sample *sample)
{
    const uint64_t *registers = sample->registers.values;
    struct fg_stack_copy copy = {registers[FG_SP], sample->stack, sample->stack_size};
    size_t within;
    uint64_t start = user.count > 1 ? fg_chain_exit(copy, registers[FG_FP], &within) : 0;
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

static bool decode_sample(struct fg_perf_words body, uint64_t extras, struct fg_event *event)
{
    event->kind = FG_EVENT_SAMPLE;
    event->sample = (struct fg_sample){.weight = 1, .state = FG_RUNNING};
    if ((extras & PERF_SAMPLE_PERIOD) && !take_into(&body, &event->sample.weight, WORD))
        return false;
    struct fg_perf_words user;
    if (!take_call_chain(&body, &event->sample, &user) || !take_registers(&body, &event->sample) ||
        !take_stack(&body, &event->sample))
        return false;
    keep_outer_frames(user, &event->sample);
    return true;
}

static bool decode_map(struct fg_perf_words body, struct fg_event *event)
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

/* Here and for a fork, the identity is that of the thread that acted, which may be another. */
static bool decode_name(struct fg_perf_words body, bool is_exec, struct fg_event *event)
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
    const uint64_t *event_id = take(&body, 1);
    return event_id && take_into(&body, &event->lost, WORD);
}

/* It opens a sample, and closes every other record. */
static bool take_identity(struct fg_perf_words *body, bool is_first, uint64_t extras,
                          struct identity *identity)
{
    size_t count = sizeof(*identity) / WORD - (extras & PERF_SAMPLE_ID ? 0 : 1);
    if (body->count < count)
        return false;
    body->count -= count;
    memcpy(identity, body->items + (is_first ? 0 : body->count), count * WORD);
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

static enum fg_perf_meaning event_if(bool is_sound)
{
    return is_sound ? FG_PERF_EVENT : FG_PERF_MALFORMED;
}

enum fg_perf_meaning fg_perf_decode(struct fg_perf_words record, uint64_t extras,
                                    struct fg_event *event, uint64_t *origin)
{
    struct identity identity = {0};
    struct perf_event_header header;
    struct fg_perf_words body = record;
    if (!take_into(&body, &header, sizeof(header)) || header.size != record.count * WORD ||
        !take_identity(&body, header.type == PERF_RECORD_SAMPLE, extras, &identity))
        return FG_PERF_MALFORMED;
    *event = (struct fg_event){
        .time = identity.time, .pid = (pid_t)identity.pid, .tid = (pid_t)identity.tid};
    *origin = identity.origin;

    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        return event_if(decode_sample(body, extras, event));
    case PERF_RECORD_MMAP2:
        return event_if(decode_map(body, event));
    case PERF_RECORD_COMM:
        return event_if(decode_name(body, header.misc & PERF_RECORD_MISC_COMM_EXEC, event));
    case PERF_RECORD_FORK:
        return event_if(decode_task(body, FG_EVENT_FORK, event));
    case PERF_RECORD_EXIT:
        return event_if(decode_task(body, FG_EVENT_EXIT, event));
    case PERF_RECORD_LOST:
        return event_if(decode_lost(body, event));
    case PERF_RECORD_SWITCH:
        event->sample.state = state_after_switch(header.misc);
        return FG_PERF_SWITCH;
    case PERF_RECORD_THROTTLE:
        return FG_PERF_THROTTLE;
    default:
        return FG_PERF_IRRELEVANT;
    }
}
