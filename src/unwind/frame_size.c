/* Follows all paths from a function's entry to one of its instructions. If each of them leaves the
 * same distance between the frame pointer and the stack pointer, that is the size of the frame. */
#include "frame_size.h"

#include "code_analysis.h"
#include "derived_rule.h"

#define BUDGET 100000

static const struct fg_frame_size any_size = {0, FG_UNBOUNDED};

union cached_size {
    struct fg_frame_size size;
    uint64_t number;
};

struct function {
    struct fg_code_source source;
    uint64_t start;
    uint64_t end; /* 0 if it is not known */
};

static bool find_function(struct fg_map *cache, struct fg_frame frame, struct function *function)
{
    *function = (struct function){{frame.module, .cache = cache}};
    struct fg_unwind_entry entry;
    if (!fg_module_unwind_entry(frame.module, frame.address, &entry))
        return fg_module_function_start(frame.module, frame.address, &function->start) ||
               fg_find_entry(cache, frame, &function->start);
    function->start = entry.start;
    function->end = entry.end;
    return true;
}

/* Gives the state at `address` that holds for all the paths that could be followed. */
static bool follow_to(struct fg_flow *flow, const struct function *function, uint64_t address,
                      struct fg_path *state)
{
    bool is_reached = false;
    while (fg_flow_next(flow)) {
        const struct fg_path *path = &flow->path;
        enum fg_operation operation = flow->instruction.operation;
        if (address - path->pc < flow->instruction.length) {
            *state = *path;
            is_reached = true;
        }
        /* Neither a last call nor a tail call comes back. */
        bool is_inside =
            flow->instruction.value - function->start < function->end - function->start;
        bool is_tail_call = operation == FG_OP_JUMP && function->end != 0 && !is_inside &&
                            fg_value_equals(path->registers[FG_SP], (struct fg_value){FG_SP});
        bool is_call = operation == FG_OP_CALL || operation == FG_OP_CALL_INDIRECT;
        if (is_tail_call || (is_call && path->pc + flow->instruction.length == function->end))
            fg_flow_end_path(flow);
    }
    return is_reached && flow->budget > 0;
}

/* For the code that was not reached, such as the cases of a switch with an unknown table. */
static bool may_allocate(const struct function *function)
{
    struct fg_code_view code =
        fg_module_code_range(function->source.module, function->start, function->end);
    for (struct fg_instruction next; fg_decode_next(&code, &next);)
        if (next.operation == FG_OP_INVALID ||
            (next.operation == FG_OP_WRITE_SP && next.computation != FG_COMPUTE_AND))
            return true;
    return function->end == 0;
}

static void pass_constants(struct fg_map *cache, struct fg_frame caller, struct fg_flow *callee)
{
    struct function function;
    if (!find_function(cache, caller, &function))
        return;
    struct fg_flow flow;
    struct fg_path state;
    fg_flow_init(&flow, &function.source, function.start, BUDGET);
    flow.tracks_constants = true;
    if (follow_to(&flow, &function, caller.address, &state) && !flow.is_incomplete)
        for (size_t name = 0; name < FG_PC; name++)
            if (state.registers[name].base == FG_BASE_CONSTANT && !(FG_KNOWN_IN_CALLER >> name & 1))
                callee->path.registers[name] = state.registers[name];
    fg_flow_deinit(&flow);
}

static struct fg_frame_size size_on_path(const struct fg_path *path)
{
    struct fg_value fp = path->registers[FG_FP];
    struct fg_value sp = path->registers[FG_SP];
    int64_t above = 0;
    int64_t below = 0;
    int64_t padding = 0;
    if (!fg_value_distance(fp, sp, &above)) {
        if (path->alignment == 0 || !fg_value_distance(fp, path->unaligned, &above) ||
            !fg_value_distance(path->aligned, sp, &below))
            return any_size;
        padding = path->alignment - 1;
    }
    if (above + below < 0 || above + below + padding > FG_MAX_FRAME_SIZE)
        return any_size;
    return (struct fg_frame_size){(uint32_t)(above + below), (uint32_t)(above + below + padding)};
}

static struct fg_frame_size analyze(struct fg_map *cache, struct fg_frame frame,
                                    const struct fg_frame *caller)
{
    struct function function;
    uint64_t called;
    if (!find_function(cache, frame, &function))
        return any_size;
    struct fg_flow flow;
    fg_flow_init(&flow, &function.source, function.start, BUDGET);
    flow.tracks_constants = caller && caller->module == frame.module &&
                            fg_direct_call_target(*caller, &called) && called == function.start;
    if (flow.tracks_constants)
        pass_constants(cache, *caller, &flow);
    struct fg_path state;
    bool is_known = follow_to(&flow, &function, frame.address, &state) &&
                    !(flow.is_incomplete && may_allocate(&function));
    fg_flow_deinit(&flow);
    return is_known ? size_on_path(&state) : any_size;
}

struct fg_frame_size fg_frame_size(struct fg_map *cache, struct fg_frame frame,
                                   const struct fg_frame *caller)
{
    const struct fg_frame pair[] = {frame, caller ? *caller : (struct fg_frame){0}};
    uint64_t key = fg_analysis_key(FG_ANALYSIS_FRAME_SIZE, pair, sizeof(pair));
    union cached_size result;
    if (!fg_analysis_find(cache, key, &result.number)) {
        result.size = analyze(cache, frame, caller);
        fg_analysis_store(cache, key, result.number);
    }
    return result.size;
}

/* The size is known for HotSpot's wrapper of a native method, which allocates its whole frame just
 * after it sets the frame pointer. The last prologue before the pc is taken to be its own. */
struct fg_frame_size fg_jit_frame_size(struct fg_map *cache, struct fg_span bytes)
{
    uint64_t key = fg_analysis_key(FG_ANALYSIS_JIT_FRAME_SIZE, bytes.bytes, bytes.length);
    uint64_t size;
    if (!fg_analysis_find(cache, key, &size)) {
        struct fg_code_view code = {bytes.bytes, .after = bytes.length};
        for (struct fg_instruction next; fg_decode_next(&code, &next);)
            if (next.operation == FG_OP_PUSH_FP && fg_decode_next(&code, &next) &&
                next.operation == FG_OP_SET_FP && fg_decode_next(&code, &next))
                size =
                    next.operation == FG_OP_ADJUST_SP ? FG_MAX(-(int64_t)next.stack_change, 0) : 0;
        fg_analysis_store(cache, key, size);
    }
    return size > 0 ? (struct fg_frame_size){(uint32_t)size, (uint32_t)size} : any_size;
}
