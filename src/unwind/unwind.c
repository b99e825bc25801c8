#include "fg/unwind/unwind.h"

#include "interpreter.h"
#include "rules.h"

struct fg_unwinder {
    enum fg_unwind_method method;
    struct fg_rules rules;
    struct fg_interpreter interpreter;
};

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
    free(unwinder);
}

static const struct fg_rule *rule_for(struct fg_unwinder *unwinder, const struct fg_walk *walk,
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
        return fg_step_compact(walk, &rule->compact);
    case FG_RULE_ROOT:
        return fg_walk_end(walk, FG_UNWIND_COMPLETE);
    case FG_RULE_SIGNAL:
        return fg_interpreter_step(&unwinder->interpreter, walk, frame);
    case FG_RULE_TABLE:
        if (!fg_interpreter_step(&unwinder->interpreter, walk, frame))
            return false;
        walk->registers.known &= FG_KNOWN_IN_CALLER;
        return true;
    default:
        return fg_step_frame_pointer(walk);
    }
}

/* Moves the walk from `frame` to its caller. */
static bool step(struct fg_unwinder *unwinder, struct fg_walk *walk, struct fg_frame *frame,
                 bool is_first)
{
    const struct fg_rule *rule = rule_for(unwinder, walk, *frame);
    bool is_signal = rule->kind == FG_RULE_SIGNAL;
    /* A signal trampoline is returned to, but has called nothing. */
    if (is_signal && !walk->is_interrupted)
        frame->address++;

    /* Just after vfork has popped its return address, a frame takes no room. */
    uint64_t lowest = walk->registers.values[FG_SP] + !walk->is_interrupted;

    /* A chain of frame pointers ends in the C library, which has none. The tables take it on from
     * there, since only they can tell a root. */
    bool is_chain =
        unwinder->method == FG_UNWIND_FRAME_POINTER && !is_signal && rule->kind != FG_RULE_ROOT;
    if (is_chain && fg_step_frame_pointer(walk)) {
        walk->is_interrupted = false;
        return true;
    }
    if ((is_chain && is_first) || !step_by_rule(unwinder, walk, rule, *frame))
        return false;

    walk->is_interrupted = is_signal;
    return is_signal || walk->registers.values[FG_SP] >= lowest ||
           fg_walk_end(walk, FG_UNWIND_CORRUPT);
}

enum fg_unwind_stop fg_unwind(struct fg_unwinder *unwinder, struct fg_process *process,
                              const struct fg_sample *sample, struct fg_frames *frames)
{
    frames->count = 0;
    if (!fg_register_is_known(&sample->registers, FG_PC))
        return FG_UNWIND_NO_INFORMATION;
    bool can_step = !sample->is_foreign && fg_register_is_known(&sample->registers, FG_SP);
    struct fg_walk walk = {
        .registers = sample->registers,
        .is_interrupted = true,
        .stack = sample->stack,
        .stack_start = sample->registers.values[FG_SP],
        .stack_size = sample->stack_size,
    };

    /* Nearly every frame takes a word of the copy; many more mean a circle of signal frames. */
    size_t most_frames = sample->stack_size / FG_WORD + 2;
    struct fg_mapping mapping = {0};
    while (frames->count < most_frames) {
        /* A return address may be the first byte of the next function; the call is one earlier. */
        uint64_t address = walk.registers.values[FG_PC] - !walk.is_interrupted;
        if (address - mapping.start >= mapping.end - mapping.start) {
            const struct fg_mapping *found = fg_process_mapping(process, address);
            if (!found && frames->count > 0)
                return FG_UNWIND_CORRUPT;
            mapping = found ? *found : (struct fg_mapping){0};
        }
        FG_ARRAY_PUSH(frames, {address - mapping.bias, mapping.module});
        if (!can_step)
            return FG_UNWIND_NO_INFORMATION;
        if (!step(unwinder, &walk, &FG_ARRAY_LAST(frames), frames->count == 1))
            return walk.stop;
    }
    return FG_UNWIND_CORRUPT;
}
