/* A chain of frame pointers omits the caller of a function that has no frame, as systemstack and
 * asmcgocall have none before Go 1.21. That caller is read off the code. */
#include "crossing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fg/elf/go.h"

#define CALL_OPCODE 0xe8
#define CALL_SIZE 5
#define LEA_SIZE 7
#define CLOSURE_REACH (UINT64_C(64) << 10) /* from a closure's code to that of its maker */
#define MOST_SITES (1 << 16)
#define MORESTACK "runtime.morestack"

/* Under these the frame pointer is that of other code. */
static const char *const dead_ends[] = {"runtime.cgocallback", "runtime.clone", "runtime.gogo",
                                        "gogo"};

struct crossing {
    struct fg_unwinder *unwinder;
    const struct fg_chain *chain;
    struct fg_frames *frames;
    struct fg_module *module;
    const struct fg_go_table *table;
    uint64_t frame_pointer;
    size_t used;                    /* of the chain */
    struct fg_go_function function; /* of the last frame */
    bool is_interrupted;            /* likewise */
};

/* The calls to `callee` from between `start` and `end`; with a `closure`, those that pass it. */
struct query {
    uint64_t module_id;
    uint64_t start;
    uint64_t end;
    uint64_t callee;
    uint64_t closure;
};

/* False unless the return address `pc` is in the same Go module. */
static bool frame_at(const struct crossing *crossing, uint64_t pc, struct fg_frame *frame)
{
    const struct fg_mapping *mapping = fg_process_mapping(crossing->unwinder->walk.process, pc - 1);
    if (!mapping || mapping->module != crossing->module)
        return false;
    *frame = (struct fg_frame){pc - 1 - mapping->bias, mapping->module};
    return true;
}

static bool next_caller(struct crossing *crossing, struct fg_frame *caller)
{
    const struct fg_walk *walk = &crossing->unwinder->walk;
    const struct fg_chain *chain = crossing->chain;
    uint64_t frame = crossing->frame_pointer;
    uint64_t pc = 0;
    if (frame == chain->start && crossing->used < chain->count)
        pc = chain->returns[crossing->used++];
    else if (!fg_walk_read(walk, frame + FG_WORD, &pc) ||
             !fg_walk_read(walk, frame, &crossing->frame_pointer))
        return false;
    return frame_at(crossing, pc, caller);
}

/* For an instruction at `address` that ends in a displacement. */
static uint64_t target_of(const char *code, uint64_t address, size_t size)
{
    int32_t displacement;
    memcpy(&displacement, code + size - sizeof(displacement), sizeof(displacement));
    return address + size + (uint64_t)(int64_t)displacement;
}

/* False unless `caller` is at a direct call. */
static bool find_called(const struct crossing *crossing, struct fg_frame caller,
                        struct fg_go_function *called)
{
    uint64_t address = caller.address + 1 - CALL_SIZE;
    struct fg_span code = fg_module_bytes(caller.module, address);
    if (code.length < CALL_SIZE || (uint8_t)code.bytes[0] != CALL_OPCODE)
        return false;
    uint64_t target = target_of(code.bytes, address, CALL_SIZE);
    return fg_go_function_at(crossing->table, target, called) && called->start == target;
}

/* A closure is made by "lea X(%rip)", where X is its code or, if it captures nothing, a word that
 * points to its code. */
static bool makes_closure(struct fg_module *module, struct fg_span code, uint64_t address,
                          uint64_t closure)
{
    const uint8_t *bytes = (const uint8_t *)code.bytes;
    if (code.length < LEA_SIZE || (bytes[0] & 0xfb) != 0x48 || bytes[1] != 0x8d ||
        (bytes[2] & 0xc7) != 0x05)
        return false;
    uint64_t target = target_of(code.bytes, address, LEA_SIZE);
    struct fg_span word = fg_module_bytes(module, target);
    return target == closure ||
           (word.length >= FG_WORD && memcmp(word.bytes, &closure, FG_WORD) == 0);
}

static bool is_inlined(const struct fg_go_function *function, uint64_t address)
{
    struct fg_go_call call;
    return fg_go_inlined_call(function, address, &call);
}

/* Two calls from the body of one function have the same callers, and its start stands for both. */
static uint64_t merge_sites(struct fg_module *module, uint64_t first, uint64_t second)
{
    struct fg_go_function function;
    if (!fg_go_function_at(fg_module_go_table(module), first, &function) ||
        second >= function.end || is_inlined(&function, first) || is_inlined(&function, second))
        return 0;
    return function.start;
}

/* The last byte of the call that fits; 0 if there is none, or several with different callers. */
static uint64_t search_site(struct fg_module *module, const struct query *query)
{
    uint64_t site = 0;
    bool is_passed = query->closure == 0;
    struct fg_span code = {0};
    for (uint64_t address = query->start; address < query->end; address++) {
        code = code.length > 1 ? fg_span_drop(code, 1) : fg_module_bytes(module, address);
        is_passed = is_passed || makes_closure(module, code, address, query->closure);
        if (!is_passed || code.length < CALL_SIZE || (uint8_t)code.bytes[0] != CALL_OPCODE ||
            target_of(code.bytes, address, CALL_SIZE) != query->callee)
            continue;
        uint64_t last_byte = address + CALL_SIZE - 1;
        site = site == 0 ? last_byte : merge_sites(module, site, last_byte);
        if (site == 0)
            return 0;
        is_passed = query->closure == 0;
    }
    return site;
}

static uint64_t find_site(struct crossing *crossing, uint64_t start, uint64_t end, uint64_t closure)
{
    struct query query = {fg_module_id(crossing->module), start, end, crossing->function.start,
                          closure};
    struct fg_map *sites = &crossing->unwinder->sites;
    uint64_t key = XXH3_64bits(&query, sizeof(query));
    const struct fg_map_entry *known = fg_map_find(sites, key);
    if (known)
        return known->number;
    if (sites->entries.count == MOST_SITES) {
        fg_map_deinit(sites);
        *sites = (struct fg_map){0};
    }
    return fg_map_put(sites, key)->number = search_site(crossing->module, &query);
}

/* Where the last frame was called, given `outer`, the frame beyond its caller; or 0. */
static uint64_t find_omitted(struct crossing *crossing, struct fg_frame outer)
{
    const struct fg_frames *frames = crossing->frames;
    struct fg_go_function inner = {.name = ""};
    if (!crossing->is_interrupted && frames->count > 1 &&
        frames->items[frames->count - 2].module == crossing->module &&
        !fg_go_function_at(crossing->table, frames->items[frames->count - 2].address, &inner))
        inner = (struct fg_go_function){.name = ""};

    struct fg_go_function called;
    if (find_called(crossing, outer, &called)) {
        /* A damaged table may put the end gigabytes past the last byte of code. */
        size_t room = fg_module_bytes(crossing->module, called.start).length;
        uint64_t end = called.start + FG_MIN(called.end - called.start, room);
        uint64_t site = find_site(crossing, called.start, end, inner.start);
        return site != 0 ? site : find_site(crossing, called.start, end, 0);
    }
    /* Only a function literal is sure to be passed from one place alone. */
    if (!strstr(inner.name, ".func"))
        return 0;
    return find_site(crossing, inner.start - FG_MIN(inner.start, CLOSURE_REACH),
                     inner.start + CLOSURE_REACH, inner.start);
}

static bool add_frame(struct crossing *crossing, struct fg_frame frame)
{
    if (!fg_go_function_at(crossing->table, frame.address, &crossing->function))
        return false;
    crossing->is_interrupted = false;
    FG_ARRAY_PUSH(crossing->frames, frame);
    FG_ARRAY_PUSH(&crossing->unwinder->stack_pointers,
                  crossing->unwinder->walk.registers.values[FG_SP]);
    return true;
}

/* Assembly may jump on to another function, and a wrapper to its namesake. An interrupted function
 * may not have set its frame pointer yet, so only a call to that very function is proof. */
static bool may_call_last(const struct crossing *crossing, struct fg_frame caller)
{
    bool needs_proof = crossing->is_interrupted;
    struct fg_go_function called;
    if (!find_called(crossing, caller, &called))
        return !needs_proof;
    return called.start == crossing->function.start ||
           (!needs_proof &&
            ((called.flags & FG_GO_ASSEMBLY) || strcmp(called.name, crossing->function.name) == 0));
}

static bool has_frame(const struct crossing *crossing)
{
    uint32_t delta;
    return fg_go_stack_delta(&crossing->function, FG_ARRAY_LAST(crossing->frames).address,
                             &delta) &&
           delta > 0;
}

static bool is_dead_end(const struct fg_go_function *function)
{
    for (size_t index = 0; index < FG_COUNT(dead_ends); index++)
        if (strcmp(function->name, dead_ends[index]) == 0)
            return true;
    return false;
}

/* Once the scheduler runs, the thread's goroutine is no longer the one that called morestack. */
static bool has_entered_scheduler(const struct crossing *crossing)
{
    for (size_t index = 0; index < crossing->frames->count; index++) {
        struct fg_frame frame = crossing->frames->items[index];
        struct fg_go_function function;
        if (frame.module == crossing->module &&
            fg_go_function_at(crossing->table, frame.address, &function) &&
            strcmp(function.name, "runtime.schedule") == 0)
            return true;
    }
    return false;
}

/* A function calls morestack before it has a frame, so its return address is on top. */
static bool add_grower(struct crossing *crossing)
{
    const struct fg_chain *chain = crossing->chain;
    struct fg_frame grower;
    struct fg_frame caller;
    struct fg_go_function called;
    crossing->frame_pointer = chain->start;
    return !crossing->is_interrupted && crossing->used == 0 &&
           frame_at(crossing, chain->saved_pc, &grower) && find_called(crossing, grower, &called) &&
           fg_span_starts_with(fg_span_of(called.name), MORESTACK) &&
           !has_entered_scheduler(crossing) && add_frame(crossing, grower) &&
           frame_at(crossing, chain->saved_word, &caller) && may_call_last(crossing, caller) &&
           add_frame(crossing, caller);
}

/* Adds one frame, or two if the last has no frame pointer of its own. */
static bool add_callers(struct crossing *crossing)
{
    struct fg_frame caller;
    if (strcmp(crossing->function.name, MORESTACK) == 0)
        return add_grower(crossing);
    if (is_dead_end(&crossing->function) || !next_caller(crossing, &caller))
        return false;
    if (has_frame(crossing))
        return may_call_last(crossing, caller) && add_frame(crossing, caller);
    uint64_t site = find_omitted(crossing, caller);
    return site != 0 && add_frame(crossing, (struct fg_frame){site, crossing->module}) &&
           add_frame(crossing, caller);
}

bool fg_cross_to_goroutine(struct fg_unwinder *unwinder, const struct fg_chain *chain,
                           struct fg_frames *frames)
{
    struct fg_frame frame = FG_ARRAY_LAST(frames);
    if (!frame.module || !fg_register_is_known(&unwinder->walk.registers, FG_FP))
        return false;
    struct crossing crossing = {
        .unwinder = unwinder,
        .chain = chain,
        .frames = frames,
        .module = frame.module,
        .table = fg_module_go_table(frame.module),
        .is_interrupted = unwinder->walk.is_interrupted,
        .frame_pointer = unwinder->walk.registers.values[FG_FP],
    };
    if (!fg_go_function_at(crossing.table, frame.address, &crossing.function))
        return false;
    for (size_t left = unwinder->walk.stack_size / FG_WORD + chain->count; left > 0; left--) {
        if (!add_callers(&crossing))
            break;
        frame = FG_ARRAY_LAST(frames);
        enum fg_rule_kind kind = fg_rules_find(&unwinder->rules, frame, frame.address + 1)->kind;
        if (kind == FG_RULE_ROOT)
            return true;
        if (kind == FG_RULE_INJECTED)
            break;
    }
    return false;
}
