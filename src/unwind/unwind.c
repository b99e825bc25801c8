#include "fg/unwind/unwind.h"

#include "bare.h"
#include "crossing.h"
#include "recover.h"

struct fg_unwinder *fg_unwinder_create(enum fg_unwind_method method)
{
    struct fg_unwinder *unwinder = FG_NEW(struct fg_unwinder);
    unwinder->method = method;
    unwinder->rules.prefers_libunwind = method == FG_UNWIND_LIBUNWIND;
    return unwinder;
}

void fg_unwinder_destroy(struct fg_unwinder *unwinder)
{
    if (!unwinder)
        return;
    fg_rules_deinit(&unwinder->rules);
    fg_interpreter_deinit(&unwinder->interpreter);
    FG_ARRAY_FREE(&unwinder->stack_pointers);
    fg_map_deinit(&unwinder->shapes);
    fg_map_deinit(&unwinder->links);
    fg_map_deinit(&unwinder->sites);
    free(unwinder);
}

void fg_unwinder_set_reader(struct fg_unwinder *unwinder, fg_memory_reader *read_memory,
                            void *context)
{
    unwinder->read_memory = read_memory;
    unwinder->reader_context = context;
}

void fg_unwinder_allow_inference(struct fg_unwinder *unwinder)
{
    unwinder->may_infer = true;
}

size_t fg_unwinder_inferred_count(const struct fg_unwinder *unwinder)
{
    return unwinder->inferred_count;
}

uint64_t fg_unwinder_stray_address(const struct fg_unwinder *unwinder)
{
    return unwinder->walk.stray_address;
}

const struct fg_rule *fg_rule_for(struct fg_unwinder *unwinder, const struct fg_walk *walk,
                                  struct fg_frame frame)
{
    static const struct fg_rule none = {.kind = FG_RULE_NONE};
    if (!frame.module)
        return &none;
    return fg_rules_find(&unwinder->rules, frame, frame.address + !walk->is_interrupted);
}

static bool step_by_rule(struct fg_unwinder *unwinder, struct fg_walk *walk,
                         const struct fg_rule *rule, struct fg_frame frame)
{
    switch (__builtin_expect(rule->kind, FG_RULE_COMPACT)) {
    case FG_RULE_CLONE:
        if (fg_is_new_thread(&walk->registers))
            return fg_walk_end(walk, FG_UNWIND_COMPLETE);
        __attribute__((fallthrough));
    case FG_RULE_COMPACT:
    case FG_RULE_INJECTED:
        return fg_step_compact(walk, &rule->compact);
    case FG_RULE_ROOT:
    case FG_RULE_CONTEXT:
        return fg_walk_end(walk, FG_UNWIND_COMPLETE);
    case FG_RULE_SWITCH:
        return fg_walk_end(walk, FG_UNWIND_OTHER_STACK);
    case FG_RULE_BORROW:
        return (!walk->is_interrupted && fg_step_frame_pointer(walk)) ||
               fg_walk_end(walk, FG_UNWIND_OTHER_STACK);
    case FG_RULE_SIGRETURN:
        return fg_step_signal_context(walk);
    case FG_RULE_SIGNAL:
        return fg_interpreter_step(&unwinder->interpreter, walk, frame);
    case FG_RULE_TABLE:
        if (!fg_interpreter_step(&unwinder->interpreter, walk, frame))
            return false;
        walk->registers.known &= FG_KNOWN_IN_CALLER;
        return true;
    default:
        return fg_step_bare(unwinder, walk, frame);
    }
}

/* Moves the walk from `frame` to its caller. */
static bool step(struct fg_unwinder *unwinder, struct fg_walk *walk, struct fg_frame *frame,
                 bool is_first)
{
    const struct fg_rule *rule = fg_rule_for(unwinder, walk, *frame);
    enum fg_rule_kind kind = rule->kind;
    bool is_signal = kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN;
    /* A trampoline is returned to, but has called nothing. */
    if ((is_signal || kind == FG_RULE_CONTEXT) && !walk->is_interrupted)
        frame->address++;

    /* Just after vfork has popped its return address, a frame takes no room. */
    uint64_t lowest = walk->registers.values[FG_SP] + !walk->is_interrupted;

    /* A chain of frame pointers ends in the C library, which has none. The tables take it on from
     * there, since only they can tell a root. */
    bool is_chain = unwinder->method == FG_UNWIND_FRAME_POINTER && !is_signal &&
                    kind != FG_RULE_ROOT && kind != FG_RULE_CONTEXT;
    if (is_chain && fg_step_frame_pointer(walk)) {
        walk->is_interrupted = false;
        return true;
    }
    if ((is_chain && is_first) || !step_by_rule(unwinder, walk, rule, *frame))
        return false;

    walk->is_interrupted = is_signal || kind == FG_RULE_INJECTED;
    if (is_signal)
        walk->has_left_stack = walk->registers.values[FG_SP] - walk->stack_start > walk->stack_size;
    return is_signal || walk->registers.values[FG_SP] >= lowest ||
           fg_walk_end(walk, FG_UNWIND_CORRUPT);
}

enum fg_unwind_stop fg_unwind_from(struct fg_unwinder *unwinder, struct fg_walk *walk,
                                   struct fg_frames *frames)
{
    /* Nearly every frame takes a word of the copy; many more mean a circle of signal frames. */
    size_t most_frames = walk->stack_size / FG_WORD + 2;
    struct fg_mapping mapping = {0};
    while (frames->count < most_frames) {
        /* A return address may be the first byte of the next function; the call is one earlier. */
        uint64_t address = walk->registers.values[FG_PC] - !walk->is_interrupted;
        bool is_first = frames->count == 0 && walk->is_interrupted;
        if (address - mapping.start >= mapping.end - mapping.start) {
            const struct fg_mapping *found = fg_process_mapping(walk->process, address);
            if (!found && !is_first) {
                walk->stray_address = address;
                return FG_UNWIND_CORRUPT;
            }
            mapping = found ? *found : (struct fg_mapping){0};
        }
        FG_ARRAY_PUSH(frames, {address - mapping.bias, mapping.module});
        FG_ARRAY_PUSH(&unwinder->stack_pointers, walk->registers.values[FG_SP]);
        if (!step(unwinder, walk, &FG_ARRAY_LAST(frames), is_first))
            return walk->stop;
        walk->callee_module = mapping.module;
    }
    return FG_UNWIND_CORRUPT;
}

enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames)
{
    frames->count = 0;
    unwinder->stack_pointers.count = 0;
    unwinder->inferred_count = 0;
    if (!fg_register_is_known(&sample->registers, FG_PC))
        return FG_UNWIND_NO_INFORMATION;
    if (sample->is_foreign || !fg_register_is_known(&sample->registers, FG_SP)) {
        uint64_t pc = sample->registers.values[FG_PC];
        const struct fg_mapping *mapping = fg_process_mapping(process, pc);
        FG_ARRAY_PUSH(frames,
                      {mapping ? pc - mapping->bias : pc, mapping ? mapping->module : NULL});
        return FG_UNWIND_NO_INFORMATION;
    }
    unwinder->walk = (struct fg_walk){
        .registers = sample->registers,
        .is_interrupted = true,
        .process = process,
        .stack = sample->stack,
        .stack_start = sample->registers.values[FG_SP],
        .stack_size = sample->stack_size,
    };
    enum fg_unwind_stop stop = fg_unwind_from(unwinder, &unwinder->walk, frames);
    if (stop != FG_UNWIND_COMPLETE && !fg_register_is_known(&sample->registers, FG_FP))
        stop = fg_recover(unwinder, stop, frames);
    if (stop == FG_UNWIND_COPY_EXHAUSTED && unwinder->walk.has_left_stack)
        stop = FG_UNWIND_OTHER_STACK;
    if (stop == FG_UNWIND_OTHER_STACK && fg_cross_to_goroutine(unwinder, &sample->chain, frames))
        return FG_UNWIND_COMPLETE;
    return stop;
}
