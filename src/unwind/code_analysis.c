/* Call-site analysis, which says whether a return address fits a callee. It decodes whole
 * functions, as .eh_frame delimits them. */
#include "code_analysis.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_CACHED (1 << 17)
#define MAX_FUNCTION_SIZE (1 << 20) /* a damaged table may claim gigabytes */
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

uint64_t fg_analysis_key(enum fg_analysis analysis, const void *input, size_t size)
{
    return XXH3_64bits_withSeed(input, size, analysis);
}

bool fg_analysis_find(const struct fg_map *cache, uint64_t key, uint64_t *result)
{
    const struct fg_map_entry *entry = fg_map_find(cache, key);
    *result = entry ? entry->number : 0;
    return entry != NULL;
}

void fg_analysis_store(struct fg_map *cache, uint64_t key, uint64_t result)
{
    if (cache->entries.count == MAX_CACHED)
        fg_map_deinit(cache);
    fg_map_put(cache, key)->number = result;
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
        search->match = FG_MAX(search->match, FG_MATCH_INDIRECT);
    } else if (!fg_module_unwind_entry(search->module, address, &entry)) {
        search->match = FG_MAX(search->match, FG_MATCH_POSSIBLE);
    } else {
        for (size_t index = 0; index < search->count; index++)
            if (search->functions[index].start == entry.start)
                return;
        if (search->count < MAX_TAIL_CALLEES)
            search->functions[search->count++] = entry;
        else
            search->match = FG_MAX(search->match, FG_MATCH_POSSIBLE);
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
        else if (operation == FG_OP_JUMP_INDIRECT || operation == FG_OP_JUMP_SLOT)
            search->match = FG_MAX(search->match, FG_MATCH_INDIRECT);
        else if (operation == FG_OP_INVALID)
            search->match = FG_MAX(search->match, FG_MATCH_POSSIBLE);
    }
}

static enum fg_call_match match_call(struct fg_frame caller, struct fg_frame callee)
{
    uint64_t target;
    if (!caller.module)
        return FG_MATCH_INDIRECT;
    /* The same bytes can be the end of either kind of call. */
    struct tail_call_search search = {.module = caller.module, .match = FG_MATCH_NOT_A_CALL};
    if (fg_code_follows(fg_module_code(caller.module, caller.address + 1), FG_OP_CALL_INDIRECT))
        search.match = FG_MATCH_INDIRECT;
    if (!fg_direct_call_target(caller, &target))
        return search.match;
    search.match = FG_MAX(search.match, FG_MATCH_IMPOSSIBLE);
    if (caller.module == callee.module &&
        !fg_module_unwind_entry(callee.module, callee.address, &search.callee))
        return FG_MATCH_POSSIBLE;
    add_target(&search, target);
    for (size_t index = 0; index < search.count && search.match != FG_MATCH_CERTAIN; index++)
        follow_jumps(&search, search.functions[index]);
    return caller.module == callee.module ? search.match : FG_MIN(search.match, FG_MATCH_INDIRECT);
}

enum fg_call_match fg_match_call(struct fg_map *cache, struct fg_frame caller,
                                 struct fg_frame callee)
{
    const struct fg_frame pair[] = {caller, callee};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_CALL_MATCH, pair, sizeof(pair));
    uint64_t match;
    if (!fg_analysis_find(cache, key, &match)) {
        match = match_call(caller, callee);
        fg_analysis_store(cache, key, match);
    }
    return (enum fg_call_match)match;
}

/* Short jumps are too easily mistaken to be looked for as bytes. */
static bool is_jumped_to_nearby(struct fg_module *module, struct fg_unwind_entry function)
{
    uint64_t end = function.start + FG_SHORT_JUMP_REACH;
    for (uint64_t address = function.start - FG_SHORT_JUMP_REACH; address < end; address++) {
        struct fg_unwind_entry other;
        if (!fg_module_unwind_entry(module, address, &other))
            continue;
        struct fg_code_view code = fg_module_code_range(module, other.start, other.end);
        for (struct fg_instruction next;
             other.start != function.start && fg_decode_next(&code, &next);)
            if ((next.operation == FG_OP_JUMP || next.operation == FG_OP_BRANCH) &&
                next.value == function.start)
                return true;
        address = FG_MAX(address, other.end - 1);
    }
    return false;
}

/* A pointer comes from an instruction, or from the address as data: in an initialiser, a relocation
 * or a dynamic symbol. Those are aligned words, but code that is not position-independent may have
 * an address in any half word. */
static bool holds_address(struct fg_code_view bytes, uint64_t address, bool is_position_independent)
{
    if (!is_position_independent)
        return memmem(bytes.bytes, bytes.after, &address, sizeof(uint32_t)) != NULL;
    for (size_t offset = -bytes.address % FG_WORD; offset + FG_WORD <= bytes.after;
         offset += FG_WORD)
        if (memcmp(bytes.bytes + offset, &address, FG_WORD) == 0)
            return true;
    return false;
}

static bool is_referred_to(struct fg_module *module, struct fg_unwind_entry function)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(fg_module_elf(module), &header))
        return true;
    const struct fg_image *image = fg_module_image(module);
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        if (segment->p_type != PT_LOAD)
            continue;
        struct fg_span bytes = fg_module_bytes(module, segment->p_vaddr);
        struct fg_code_view code = {bytes.bytes, segment->p_vaddr, .after = bytes.length};
        if (holds_address(code, function.start, header.e_type != ET_EXEC) ||
            (segment->p_flags & PF_X && fg_code_may_refer_to(code, function.start)))
            return true;
    }
    return false;
}

bool fg_may_be_called_indirectly(struct fg_map *cache, struct fg_frame frame)
{
    struct fg_unwind_entry function;
    if (!frame.module || !fg_module_unwind_entry(frame.module, frame.address, &function))
        return true;
    frame.address = function.start;
    uint64_t key = fg_analysis_key(FG_ANALYSIS_ADDRESS_TAKEN, &frame, sizeof(frame));
    uint64_t is_taken;
    if (!fg_analysis_find(cache, key, &is_taken)) {
        is_taken =
            is_jumped_to_nearby(frame.module, function) || is_referred_to(frame.module, function);
        fg_analysis_store(cache, key, is_taken);
    }
    return is_taken;
}
