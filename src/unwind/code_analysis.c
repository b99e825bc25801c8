/* Prologue analysis, which gives the size of a frame, and call-site analysis, which says whether a
 * return address fits a callee. Both decode whole functions, as .eh_frame delimits them. */
#include "code_analysis.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_CACHED (1 << 17)
#define MAX_FUNCTION_SIZE (1 << 20) /* a damaged table may claim gigabytes */
#define MAX_PROLOGUE 96             /* bytes from setting the frame pointer to allocating locals */
#define MAX_EPILOGUE 32
#define MAX_TAIL_CALLEES 16

struct fg_code_view fg_module_code(struct fg_module *module, uint64_t address)
{
    struct fg_span code = fg_module_bytes(module, address);
    size_t before = code.length > 0 ? FG_CODE_CONTEXT : 0;
    while (before > 0 && fg_module_bytes(module, address - before).length != code.length + before)
        before--;
    return (struct fg_code_view){code.bytes, address, before, code.length};
}

struct fg_code_view fg_module_code_range(struct fg_module *module, uint64_t start, uint64_t end)
{
    struct fg_span code = fg_module_bytes(module, start);
    size_t size = FG_MIN(end - start, MAX_FUNCTION_SIZE);
    return (struct fg_code_view){code.bytes, start, .after = FG_MIN(code.length, size)};
}

uint64_t *fg_cached_analysis(struct fg_map *cache, const void *key, size_t size, bool *is_new)
{
    uint64_t hash = XXH3_64bits(key, size);
    struct fg_map_entry *entry = fg_map_find(cache, hash);
    *is_new = !entry;
    if (!entry && cache->entries.count == MAX_CACHED)
        fg_map_deinit(cache);
    return &(entry ? entry : fg_map_put(cache, hash))->number;
}

union cached_layout {
    struct fg_frame_layout layout;
    uint64_t number;
};

static struct fg_frame_layout analyze_function(struct fg_code_view code, uint64_t pc)
{
    struct fg_frame_layout layout = {0};
    bool has_set_fp = false;
    bool is_after_syscall = false;
    uint64_t prologue_end = 0;
    uint64_t allocation_end = 0;
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        enum fg_operation operation = next.operation;
        uint64_t address = code.address - next.length;
        int64_t allocated = operation == FG_OP_ADJUST_SP ? -(int64_t)next.stack_change : 0;
        is_after_syscall |= operation == FG_OP_SYSCALL && code.address == pc;
        if (allocated < 0 || operation == FG_OP_RESTORE_SP || operation == FG_OP_POP_FP)
            layout.may_be_in_epilogue |= address - pc + MAX_EPILOGUE < 2 * MAX_EPILOGUE;

        /* An allocation of one word pads the frame or arguments; alignment tells which. */
        if (operation == FG_OP_SET_FP && !has_set_fp) {
            has_set_fp = layout.is_fixed = true;
            prologue_end = address + MAX_PROLOGUE;
        } else if (allocated > FG_WORD && address < FG_MIN(prologue_end, pc)) {
            layout.locals_size += (uint32_t)allocated;
            allocation_end = code.address;
            prologue_end = 0;
        } else if (operation == FG_OP_PROBE_STACK && address == allocation_end) {
            /* A large frame is allocated a page at a time, and each page is probed. */
            prologue_end = code.address + FG_WORD;
        } else if (allocated > FG_WORD || operation == FG_OP_WRITE_SP ||
                   operation == FG_OP_COMPARE_SP) { /* which ends a loop of probes */
            layout.is_fixed = false;
        }
    }
    layout.may_be_in_epilogue &= !is_after_syscall;
    return layout;
}

struct fg_frame_layout fg_analyze_prologue(struct fg_map *cache, struct fg_frame frame)
{
    bool is_new;
    uint64_t *cached = fg_cached_analysis(cache, &frame, sizeof(frame), &is_new);
    if (is_new) {
        union cached_layout result = {.layout.may_be_in_epilogue = true};
        struct fg_unwind_entry entry;
        if (fg_module_unwind_entry(frame.module, frame.address, &entry))
            result.layout = analyze_function(
                fg_module_code_range(frame.module, entry.start, entry.end), frame.address);
        *cached = result.number;
    }
    return (union cached_layout){.number = *cached}.layout;
}

/* The size is known for HotSpot's wrapper of a native method, which allocates its whole frame just
 * after it sets the frame pointer. The last prologue before the pc is taken to be its own. */
struct fg_frame_layout fg_analyze_jit_prologue(struct fg_map *cache, struct fg_span bytes)
{
    bool is_new;
    uint64_t *size = fg_cached_analysis(cache, bytes.bytes, bytes.length, &is_new);
    struct fg_code_view code = {bytes.bytes, .after = bytes.length};
    for (struct fg_instruction next; is_new && fg_decode_next(&code, &next);) {
        if (next.operation == FG_OP_PUSH_FP && fg_decode_next(&code, &next) &&
            next.operation == FG_OP_SET_FP && fg_decode_next(&code, &next))
            *size = next.operation == FG_OP_ADJUST_SP ? FG_MAX(-(int64_t)next.stack_change, 0) : 0;
    }
    return (struct fg_frame_layout){(uint32_t)*size, .is_fixed = *size > 0};
}

bool fg_direct_call_target(struct fg_frame caller, uint64_t *target)
{
    struct fg_code_view code = fg_module_code(caller.module, caller.address + 1);
    struct fg_instruction call;
    if (!fg_decode_previous(&code, FG_OP_CALL, &call))
        return false;
    *target = call.value;
    /* Otherwise the bytes were the end of some other instruction. */
    return fg_module_bytes(caller.module, call.value).length > 0;
}

bool fg_calls_directly(struct fg_frame caller, struct fg_frame callee)
{
    uint64_t start;
    uint64_t target;
    return caller.module && caller.module == callee.module &&
           fg_direct_call_target(caller, &target) &&
           fg_module_function_start(callee.module, callee.address, &start) && target == start;
}

/* A breadth-first search of the functions that one call can reach by tail calls. */
struct tail_call_search {
    struct fg_module *module;
    struct fg_unwind_entry callee; /* empty if it is in another module */
    struct fg_unwind_entry functions[MAX_TAIL_CALLEES];
    size_t count;
    enum fg_call_match match;
};

static bool is_plt_stub(struct fg_module *module, uint64_t address)
{
    struct fg_plt_reference reference;
    return fg_plt_stub_reference(fg_module_code(module, address), &reference) &&
           !reference.is_index;
}

static void add_target(struct tail_call_search *search, uint64_t address)
{
    struct fg_unwind_entry entry;
    if (address >= search->callee.start && address < search->callee.end) {
        search->match = FG_MATCH_CERTAIN;
    } else if (is_plt_stub(search->module, address)) {
        search->match = FG_MAX(search->match, FG_MATCH_POSSIBLE);
    } else if (fg_module_unwind_entry(search->module, address, &entry) && entry.start == address) {
        for (size_t index = 0; index < search->count; index++)
            if (search->functions[index].start == address)
                return;
        if (search->count < MAX_TAIL_CALLEES)
            search->functions[search->count++] = entry;
        else
            search->match = FG_MAX(search->match, FG_MATCH_UNLIKELY);
    }
}

static void follow_jumps(struct tail_call_search *search, struct fg_unwind_entry function)
{
    struct fg_code_view code = fg_module_code_range(search->module, function.start, function.end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        enum fg_operation operation = next.operation;
        if ((operation == FG_OP_JUMP || operation == FG_OP_BRANCH) &&
            (next.value < function.start || next.value >= function.end))
            add_target(search, next.value);
        else if (operation == FG_OP_JUMP_INDIRECT || operation == FG_OP_JUMP_SLOT ||
                 operation == FG_OP_INVALID)
            search->match = FG_MAX(search->match, FG_MATCH_UNLIKELY);
    }
}

static enum fg_call_match match_call(struct fg_frame caller, struct fg_frame callee)
{
    uint64_t target;
    if (!caller.module)
        return FG_MATCH_POSSIBLE;
    if (!fg_direct_call_target(caller, &target)) {
        struct fg_code_view code = fg_module_code(caller.module, caller.address + 1);
        return fg_code_follows(code, FG_OP_CALL_INDIRECT) ? FG_MATCH_POSSIBLE : FG_MATCH_NOT_A_CALL;
    }
    struct tail_call_search search = {.module = caller.module, .match = FG_MATCH_IMPOSSIBLE};
    if (caller.module == callee.module &&
        !fg_module_unwind_entry(callee.module, callee.address, &search.callee))
        return FG_MATCH_POSSIBLE;
    add_target(&search, target);
    if (search.count == 0 && search.match == FG_MATCH_IMPOSSIBLE)
        return FG_MATCH_UNLIKELY;
    for (size_t index = 0; index < search.count && search.match != FG_MATCH_CERTAIN; index++)
        follow_jumps(&search, search.functions[index]);
    return search.match;
}

enum fg_call_match fg_match_call(struct fg_map *cache, struct fg_frame caller,
                                 struct fg_frame callee)
{
    const struct fg_frame pair[] = {caller, callee};
    bool is_new;
    uint64_t *match = fg_cached_analysis(cache, pair, sizeof(pair), &is_new);
    if (is_new)
        *match = match_call(caller, callee);
    return (enum fg_call_match)(*match);
}
