/* A goroutine that has no thread has its pc and stack pointer in its g. It may wake at any time, so
 * one system call reads the g, the stack twice, and the g again. The stack counts only if the two
 * of each are the same. The g has a count of its runs, so that shows that it did not run between.
 * The second copy of the stack is for where the count fails: it has eight bits, it came with
 * Go 1.17, and coroutines and some preemptions pass it by.
 *
 * The first copy of the g decides what the goroutine was doing. To go by whichever read succeeds
 * would favour long waits over short ones. */
#include "parked.h"

#include "fg/arch/compact_rule.h"

#define MOST_STACK_BYTES ((uint64_t)256 << 10)
#define MOST_FRAMES 4096
#define MOST_ATTEMPTS 4
#define LONGEST_REASON 64

/* More of a stack is read than was last in use, so that one read is usually enough. */
#define STACK_MARGIN 512

enum {
    STATUS_RUNNABLE = 1,
    STATUS_WAITING = 4,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_SCAN_BIT = 0x1000, /* the collector is reading its stack, or shrinking it */
};

/* Only words, so that it has no padding. */
struct g {
    uint64_t low;
    uint64_t high;
    uint64_t m;
    uint64_t sp;
    uint64_t pc;
    uint64_t self;
    uint64_t status;
    uint64_t id;
    uint64_t reason;
    uint64_t run_count;
};

void fg_goroutine_reader_deinit(struct fg_goroutine_reader *reader)
{
    fg_go_code_cache_deinit(&reader->code);
    fg_buffer_deinit(&reader->bytes);
    FG_ARRAY_FREE(&reader->addresses);
}

static size_t g_size(const struct fg_go_layout *layout)
{
    const uint64_t offsets[] = {FG_G_STACK_HIGH, layout->g_m,           layout->g_sp,
                                layout->g_pc,    layout->g_self,        layout->g_status,
                                layout->g_id,    layout->g_wait_reason, layout->g_run_count};
    uint64_t last = 0;
    for (size_t index = 0; index < FG_COUNT(offsets); index++)
        last = FG_MAX(last, offsets[index]);
    return last + FG_WORD;
}

static uint64_t number_at(const char *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static struct g decode(const struct fg_go_layout *layout, const char *bytes)
{
    return (struct g){
        .low = number_at(bytes + FG_G_STACK_LOW, FG_WORD),
        .high = number_at(bytes + FG_G_STACK_HIGH, FG_WORD),
        .m = number_at(bytes + layout->g_m, FG_WORD),
        .sp = number_at(bytes + layout->g_sp, FG_WORD),
        .pc = number_at(bytes + layout->g_pc, FG_WORD),
        .self = number_at(bytes + layout->g_self, FG_WORD),
        .status = number_at(bytes + layout->g_status, sizeof(uint32_t)) & ~STATUS_SCAN_BIT,
        .id = number_at(bytes + layout->g_id, FG_WORD),
        .reason = number_at(bytes + layout->g_wait_reason, 1),
        .run_count = layout->g_run_count ? number_at(bytes + layout->g_run_count, 1) : 0,
    };
}

/* The collector marks a goroutine as waiting while it runs on the system stack, but that one has an
 * m. So does one in a system call or in C. The samples of their threads have their time. */
static bool is_parked(const struct g *g, uint64_t address)
{
    return g->m == 0 && g->self == address && g->sp >= g->low && g->sp < g->high &&
           (g->status == STATUS_RUNNABLE || g->status == STATUS_WAITING ||
            g->status == STATUS_PREEMPTED || g->status == STATUS_LEAKED);
}

static uint32_t reason_of(const struct g *g)
{
    if (g->status == STATUS_RUNNABLE)
        return FG_GO_RUNNABLE;
    return g->status == STATUS_PREEMPTED ? FG_GO_PREEMPTED : (uint32_t)g->reason;
}

static uint64_t fingerprint_of(struct fg_goroutine_reader *reader, const struct g *g,
                               uint64_t address)
{
    if (!is_parked(g, address))
        return fg_go_mix(fg_go_mix(g->id, g->status), g->run_count) | 1;
    if (reader->layout->g_run_count == 0 || g->status == STATUS_RUNNABLE ||
        g->status == STATUS_PREEMPTED ||
        fg_go_code_at(&reader->code, g->pc - 1).role == FG_GO_COROUTINE_SWITCH)
        return 0;
    uint64_t hash = fg_go_mix(fg_go_mix(g->id, g->high - g->sp), g->pc);
    return fg_go_mix(fg_go_mix(hash, g->reason), g->run_count) | 1;
}

size_t fg_read_fingerprints(struct fg_goroutine_reader *reader, const uint64_t *addresses,
                            size_t count, uint64_t *fingerprints)
{
    size_t size = g_size(reader->layout);
    struct fg_remote_range ranges[FG_MOST_RANGES];
    if (count == 0)
        return 0;
    for (size_t index = 0; index < count; index++)
        ranges[index] = (struct fg_remote_range){addresses[index], size};
    FG_ARRAY_RESERVE(&reader->bytes, count * size);
    count = fg_target_read_ranges(reader->instance->target, reader->instance->pid, ranges, count,
                                  reader->bytes.items) /
            size;
    for (size_t index = 0; index < count; index++) {
        struct g g = decode(reader->layout, reader->bytes.items + index * size);
        fingerprints[index] = fingerprint_of(reader, &g, addresses[index]);
    }
    return count;
}

/* Reads the g, and the stack from where it was last seen. `stack` is left empty unless that is
 * proved to be the stack of the parked goroutine. */
static bool attempt(struct fg_goroutine_reader *reader, struct fg_known_g *known,
                    struct fg_remote_range *wanted, struct g *g, struct fg_stack_memory *stack)
{
    struct fg_remote_range whole_g = {known->address, g_size(reader->layout)};
    struct fg_remote_range range = *wanted;
    const struct fg_remote_range ranges[] = {whole_g, range, range, whole_g};
    size_t size = 2 * (whole_g.size + range.size);
    FG_ARRAY_RESERVE(&reader->bytes, size);
    size_t copied =
        fg_target_read_ranges(reader->instance->target, reader->instance->pid, ranges,
                              range.size > 0 ? FG_COUNT(ranges) : 1, reader->bytes.items);
    if (copied < whole_g.size)
        return false;
    *g = decode(reader->layout, reader->bytes.items);
    if (!is_parked(g, known->address))
        return true;
    *wanted = (struct fg_remote_range){g->sp, FG_MIN(g->high - g->sp, MOST_STACK_BYTES)};
    uint64_t start = g->sp - FG_MIN(g->sp - g->low, STACK_MARGIN);
    known->stack = (struct fg_remote_range){start, wanted->size + (g->sp - start)};

    uint64_t offset = wanted->address - range.address;
    if (copied != size || offset > range.size || range.size - offset < wanted->size)
        return true;
    const char *copy = reader->bytes.items + whole_g.size + offset;
    struct g after = decode(reader->layout, reader->bytes.items + size - whole_g.size);
    if (memcmp(g, &after, sizeof(after)) == 0 && memcmp(copy, copy + range.size, wanted->size) == 0)
        *stack = (struct fg_stack_memory){(const unsigned char *)copy, g->sp, wanted->size};
    return true;
}

static bool is_same_wait(const struct g *a, const struct g *b)
{
    return a->id == b->id && a->pc == b->pc && a->high - a->sp == b->high - b->sp;
}

/* Go's table has the size of every frame, so this needs no frame pointers. With an empty `stack` it
 * gives only the innermost frame. */
static void unwind(struct fg_goroutine_reader *reader, const struct g *g,
                   const struct fg_stack_memory *stack, struct fg_parked *parked)
{
    uint64_t pc = g->pc;
    uint64_t sp = g->sp;
    bool is_runtime_only = true;
    bool is_exact = false;
    reader->addresses.count = 0;
    while (!parked->is_whole && reader->addresses.count < MOST_FRAMES) {
        /* No call comes before the pc of a goroutine that has not started, nor before a mark. */
        struct fg_go_code code = fg_go_code_at(&reader->code, pc);
        bool is_first = reader->addresses.count == 0;
        if (!is_exact && !(is_first && code.is_entry) && code.role != FG_GO_SWITCH_MARK)
            code = fg_go_code_at(&reader->code, --pc);
        if (code.role == FG_GO_NOT_GO)
            break;
        FG_ARRAY_PUSH(&reader->addresses, pc);
        is_runtime_only &= code.role != FG_GO_PROGRAM;
        is_exact = code.role == FG_GO_PREEMPTION;
        parked->is_whole = code.role == FG_GO_GOEXIT;
        sp += code.frame_size + FG_WORD;
        if (!fg_stack_read(stack, sp - FG_WORD, &pc))
            break;
    }
    parked->addresses = reader->addresses.items;
    parked->count = reader->addresses.count;
    parked->is_parked = parked->count > 0 && (!is_runtime_only || !parked->is_whole ||
                                              reader->instance->options->keeps_interpreter_frames);
}

bool fg_read_parked(struct fg_goroutine_reader *reader, struct fg_known_g *known,
                    struct fg_parked *parked)
{
    struct fg_remote_range range = known->stack;
    struct fg_stack_memory stack = {0};
    struct g first;
    *parked = (struct fg_parked){.bytes_read = range.size};
    if (!attempt(reader, known, &range, &first, &stack))
        return false;
    known->fingerprint = fingerprint_of(reader, &first, known->address);
    if (!is_parked(&first, known->address))
        return true;

    struct g g = first;
    for (size_t attempts = 1; stack.size == 0 && attempts < MOST_ATTEMPTS; attempts++) {
        parked->bytes_read += range.size;
        if (!attempt(reader, known, &range, &g, &stack) || !is_same_wait(&g, &first))
            stack.size = 0;
    }
    if (stack.size == 0) {
        g = first;
        known->fingerprint = 0;
    }
    parked->reason = reason_of(&first);
    unwind(reader, &g, &stack, parked);
    return true;
}

void fg_add_wait_reason(const struct fg_goroutine_reader *reader, uint32_t reason,
                        struct fg_buffer *text)
{
    const struct fg_instance *instance = reader->instance;
    char bytes[LONGEST_REASON];
    size_t length = reason < FG_GO_RUNNABLE
                        ? fg_go_wait_reason(instance->target, instance->module, reader->layout,
                                            (uint8_t)reason, bytes, sizeof(bytes))
                        : 0;
    /* fg-fold would take parentheses for a list of arguments. */
    for (size_t index = 0; index < length; index++)
        if (bytes[index] != '(' && bytes[index] != ')')
            fg_buffer_add_byte(text, bytes[index]);
    if (length == 0)
        fg_buffer_add_text(text, reason == FG_GO_RUNNABLE    ? "runnable"
                                 : reason == FG_GO_PREEMPTED ? "preempted"
                                                             : "waiting");
}
