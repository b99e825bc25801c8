/* The sample's stack copy holds only the system stack. The goroutine's frames come from the chain
 * of frame pointers that the source followed at the instant of the sample.
 *
 * Such a chain omits the caller of a function that has no frame, as systemstack and asmcgocall have
 * none before Go 1.21. That caller is found by decoding: the next return address shows which
 * function was called, and that function's code shows where it calls the frameless one. The walk
 * stops wherever the caller is in doubt. */
#include "go_stack_switch.h"

#include "code_analysis.h"
#include "fg/elf/go.h"

#define MAX_CLOSURE_DISTANCE (UINT64_C(64) << 10) /* from its code to the code that creates it */
#define MORESTACK "runtime.morestack"

/* In these functions the frame pointer belongs to unrelated code. */
static const char *const chain_breakers[] = {"runtime.cgocallback", "runtime.cgocallback_gofunc",
                                             "runtime.clone", "runtime.gogo", "gogo"};

struct goroutine_walk {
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
struct call_query {
    uint64_t module_id;
    uint64_t start;
    uint64_t end;
    uint64_t callee;
    uint64_t closure;
};

/* False unless the return address `pc` is in the same Go module. */
static bool frame_at(const struct goroutine_walk *walk, uint64_t pc, struct fg_frame *frame)
{
    return fg_cursor_caller(&walk->unwinder->cursor, pc, frame) && frame->module == walk->module;
}

static bool next_caller(struct goroutine_walk *walk, struct fg_frame *caller)
{
    const struct fg_unwind_cursor *cursor = &walk->unwinder->cursor;
    const struct fg_chain *chain = walk->chain;
    uint64_t frame = walk->frame_pointer;
    uint64_t pc = 0;
    if (frame == chain->start && walk->used < chain->count)
        pc = chain->returns[walk->used++];
    else if (!fg_stack_read(&cursor->stack, frame + FG_WORD, &pc) ||
             !fg_stack_read(&cursor->stack, frame, &walk->frame_pointer))
        return false;
    return frame_at(walk, pc, caller);
}

/* False unless `caller` is at a direct call. */
static bool find_called(const struct goroutine_walk *walk, struct fg_frame caller,
                        struct fg_go_function *called)
{
    uint64_t target;
    return fg_direct_call_target(caller, &target) &&
           fg_go_function_at(walk->table, target, called) && called->start == target;
}

/* Go creates a closure by loading the address of its code or, if it captures nothing, the address
 * of a word that points to its code. */
static bool creates_closure(struct fg_module *module, const struct fg_instruction *instruction,
                            uint64_t closure)
{
    if (instruction->operation != FG_OP_LOAD_ADDRESS)
        return false;
    struct fg_span word = fg_module_bytes(module, instruction->value);
    return instruction->value == closure ||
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

/* Decodes the code that leads up to a possible call, which ends at `end`. */
static bool is_wanted_call(struct fg_module *module, const struct call_query *query, uint64_t start,
                           uint64_t end)
{
    bool is_passed = query->closure == 0;
    struct fg_code_view code = fg_module_code_range(module, start, end);
    struct fg_instruction last = {0};
    while (fg_decode_next(&code, &last))
        is_passed = is_passed || creates_closure(module, &last, query->closure);
    return is_passed && last.operation == FG_OP_CALL;
}

/* The last byte of the call that fits; 0 if there is none, or several with different callers. */
static uint64_t search_site(struct fg_module *module, const struct call_query *query)
{
    uint64_t site = 0;
    struct fg_code_view code = fg_module_code_range(module, query->start, query->end);
    for (uint64_t previous = 0; fg_skip_past_call(&code, query->callee); previous = code.address) {
        uint64_t last_byte = code.address - 1;
        struct fg_go_function function;
        if (!fg_go_function_at(fg_module_go_table(module), last_byte, &function) ||
            !is_wanted_call(module, query, FG_MAX(function.start, previous), code.address))
            continue;
        site = site == 0 ? last_byte : merge_sites(module, site, last_byte);
        if (site == 0)
            return 0;
    }
    return site;
}

static uint64_t find_site(struct goroutine_walk *walk, uint64_t start, uint64_t end,
                          uint64_t closure)
{
    struct call_query query = {fg_module_id(walk->module), start, end, walk->function.start,
                               closure};
    struct fg_map *cache = &walk->unwinder->rules.analyses;
    uint64_t key = fg_analysis_key(FG_ANALYSIS_GO_CALL_SITE, &query, sizeof(query));
    uint64_t site;
    if (!fg_analysis_find(cache, key, &site)) {
        site = search_site(walk->module, &query);
        fg_analysis_store(cache, key, site);
    }
    return site;
}

/* Where the last frame was called, given `outer`, the frame beyond its caller; or 0. */
static uint64_t find_omitted_caller(struct goroutine_walk *walk, struct fg_frame outer)
{
    const struct fg_frames *frames = walk->frames;
    struct fg_go_function inner = {.name = ""};
    if (!walk->is_interrupted && frames->count > 1 &&
        frames->items[frames->count - 2].module == walk->module &&
        !fg_go_function_at(walk->table, frames->items[frames->count - 2].address, &inner))
        inner = (struct fg_go_function){.name = ""};

    struct fg_go_function called;
    if (find_called(walk, outer, &called)) {
        uint64_t site = find_site(walk, called.start, called.end, inner.start);
        return site != 0 ? site : find_site(walk, called.start, called.end, 0);
    }
    /* Only a function literal is sure to be passed from a single place. */
    if (!strstr(inner.name, ".func"))
        return 0;
    uint64_t before = FG_MIN(inner.start - fg_go_code_start(walk->table), MAX_CLOSURE_DISTANCE);
    return find_site(walk, inner.start - before, inner.start + MAX_CLOSURE_DISTANCE, inner.start);
}

static bool add_frame(struct goroutine_walk *walk, struct fg_frame frame)
{
    if (!fg_go_function_at(walk->table, frame.address, &walk->function))
        return false;
    walk->is_interrupted = false;
    FG_ARRAY_PUSH(walk->frames, frame);
    FG_ARRAY_PUSH(&walk->unwinder->stack_pointers, walk->unwinder->cursor.registers.values[FG_SP]);
    return true;
}

/* Assembly may jump on to another function, and a wrapper to the function of the same name. An
 * interrupted function may not have set its frame pointer yet, so only a call to that very function
 * is proof. */
static bool may_call_last(const struct goroutine_walk *walk, struct fg_frame caller)
{
    bool needs_proof = walk->is_interrupted;
    struct fg_go_function called;
    if (!find_called(walk, caller, &called))
        return !needs_proof;
    return called.start == walk->function.start ||
           (!needs_proof &&
            ((called.flags & FG_GO_ASSEMBLY) || strcmp(called.name, walk->function.name) == 0));
}

static bool has_frame(const struct goroutine_walk *walk)
{
    uint32_t delta;
    return fg_go_stack_delta(&walk->function, FG_ARRAY_LAST(walk->frames).address, &delta) &&
           delta > 0;
}

static bool breaks_chain(const struct fg_go_function *function)
{
    for (size_t index = 0; index < FG_COUNT(chain_breakers); index++)
        if (strcmp(function->name, chain_breakers[index]) == 0)
            return true;
    return false;
}

/* Once the scheduler runs, the thread's goroutine is no longer the one that called morestack. */
static bool has_entered_scheduler(const struct goroutine_walk *walk)
{
    for (size_t index = 0; index < walk->frames->count; index++) {
        struct fg_frame frame = walk->frames->items[index];
        struct fg_go_function function;
        if (frame.module == walk->module &&
            fg_go_function_at(walk->table, frame.address, &function) &&
            strcmp(function.name, "runtime.schedule") == 0)
            return true;
    }
    return false;
}

/* A function calls morestack before it has a frame, so its return address is on top. */
static bool add_morestack_callers(struct goroutine_walk *walk)
{
    const struct fg_chain *chain = walk->chain;
    struct fg_frame overflowed;
    struct fg_frame caller;
    struct fg_go_function called;
    walk->frame_pointer = chain->start;
    return !walk->is_interrupted && walk->used == 0 &&
           frame_at(walk, chain->saved_pc, &overflowed) && find_called(walk, overflowed, &called) &&
           fg_span_starts_with(fg_span_of(called.name), MORESTACK) &&
           !has_entered_scheduler(walk) && add_frame(walk, overflowed) &&
           frame_at(walk, chain->saved_word, &caller) && may_call_last(walk, caller) &&
           add_frame(walk, caller);
}

/* Adds one frame, or two if the last has no frame pointer of its own. */
static bool add_callers(struct goroutine_walk *walk)
{
    struct fg_frame caller;
    if (strcmp(walk->function.name, MORESTACK) == 0)
        return add_morestack_callers(walk);
    if (breaks_chain(&walk->function) || !next_caller(walk, &caller))
        return false;
    if (has_frame(walk))
        return may_call_last(walk, caller) && add_frame(walk, caller);
    uint64_t site = find_omitted_caller(walk, caller);
    return site != 0 && add_frame(walk, (struct fg_frame){site, walk->module}) &&
           add_frame(walk, caller);
}

bool fg_add_goroutine_frames(struct fg_unwinder *unwinder, const struct fg_chain *chain,
                             struct fg_frames *frames)
{
    struct fg_frame frame = FG_ARRAY_LAST(frames);
    if (!frame.module || !fg_register_is_known(&unwinder->cursor.registers, FG_FP))
        return false;
    struct goroutine_walk walk = {
        .unwinder = unwinder,
        .chain = chain,
        .frames = frames,
        .module = frame.module,
        .table = fg_module_go_table(frame.module),
        .is_interrupted = unwinder->cursor.is_interrupted,
        .frame_pointer = unwinder->cursor.registers.values[FG_FP],
    };
    if (!fg_go_function_at(walk.table, frame.address, &walk.function))
        return false;
    for (size_t left = unwinder->cursor.stack.size / FG_WORD + chain->count; left > 0; left--) {
        if (!add_callers(&walk))
            break;
        frame = FG_ARRAY_LAST(frames);
        enum fg_rule_kind kind = fg_rules_find(&unwinder->rules, frame, false)->kind;
        if (kind == FG_RULE_ROOT)
            return true;
        if (kind == FG_RULE_INJECTED_CALL)
            break;
    }
    return false;
}
