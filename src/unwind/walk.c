/* Walks a copied stack. Each frame's address has a rule (rules.c), and the rule's kind chooses the
 * step to the caller: a compact rule for nearly all frames, libunwind for the rest of those that
 * have CFI, and no_cfi.c for those that have none. */
#include "walk.h"

#include "no_cfi.h"

/* Of the stacks that a walk goes onto, those that let it have more frames. */
#define MOST_SWITCHES 2

/* Takes the registers that the kernel saved when it delivered a signal. */
static bool step_signal_frame(struct fg_unwind_cursor *cursor)
{
    struct fg_registers registers = {0};
    for (int name = 0; name < FG_REGISTER_COUNT; name++) {
        uint64_t address = cursor->registers.values[FG_SP] + fg_signal_frame_offset(name);
        uint64_t value;
        if (!fg_stack_read(&cursor->stack, address, &value))
            return fg_cursor_miss(cursor, address);
        fg_register_set(&registers, name, value);
    }
    cursor->registers = registers;
    return true;
}

static bool step_by_rule(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                         const struct fg_rule *rule, struct fg_frame frame)
{
    switch (__builtin_expect(rule->kind, FG_RULE_COMPACT)) {
    case FG_RULE_CLONE:
        /* Only the result of the system call tells the child from the parent. */
        if (fg_register_is_known(&cursor->registers, FG_SYSCALL_RESULT) &&
            cursor->registers.values[FG_SYSCALL_RESULT] == 0)
            return fg_cursor_stop(cursor, FG_UNWIND_COMPLETE);
        __attribute__((fallthrough));
    case FG_RULE_COMPACT:
    case FG_RULE_INJECTED_CALL:
        return fg_step_compact(cursor, &rule->compact);
    case FG_RULE_ROOT:
    case FG_RULE_START_CONTEXT:
        return fg_cursor_stop(cursor, FG_UNWIND_COMPLETE);
    case FG_RULE_SWITCHED_STACK:
        return fg_cursor_stop(cursor, FG_UNWIND_OTHER_STACK);
    case FG_RULE_MAY_SWITCH_STACK:
        return (!cursor->is_interrupted && fg_step_frame_pointer(cursor)) ||
               fg_cursor_stop(cursor, FG_UNWIND_OTHER_STACK);
    case FG_RULE_SIGRETURN:
        return step_signal_frame(cursor);
    case FG_RULE_SIGNAL:
        return fg_libunwind_step(&unwinder->libunwind, cursor, frame);
    case FG_RULE_LIBUNWIND:
        if (!fg_libunwind_step(&unwinder->libunwind, cursor, frame))
            return false;
        cursor->registers.known &= FG_KNOWN_IN_CALLER;
        return true;
    default:
        return fg_step_without_cfi(unwinder, cursor, frame, *rule);
    }
}

/* Moves the cursor from `frame` to its caller. */
static bool step(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                 struct fg_frame *frame, bool is_first)
{
    if (unwinder->stepper.step) {
        enum fg_step result = unwinder->stepper.step(unwinder->stepper.context, cursor, *frame);
        if (result != FG_STEP_DECLINED)
            return result == FG_STEP_MADE;
    }
    const struct fg_rule *rule = fg_rules_find(&unwinder->rules, *frame, cursor->is_interrupted);
    enum fg_rule_kind kind = rule->kind;
    bool is_signal = kind == FG_RULE_SIGNAL || kind == FG_RULE_SIGRETURN;
    /* A trampoline is returned to, but has called nothing. */
    if ((is_signal || kind == FG_RULE_START_CONTEXT) && !cursor->is_interrupted)
        frame->address++;

    /* Just after vfork has popped its return address, its frame is empty. */
    uint64_t lowest = cursor->registers.values[FG_SP] + !cursor->is_interrupted;

    /* A chain of frame pointers ends in the C library, which has none. CFI is used from
     * there on, since only CFI can identify a root. */
    bool tries_frame_pointer = unwinder->method == FG_UNWIND_FRAME_POINTER && !is_signal &&
                               kind != FG_RULE_ROOT && kind != FG_RULE_START_CONTEXT;
    if (tries_frame_pointer && fg_step_frame_pointer(cursor)) {
        cursor->is_interrupted = false;
        return true;
    }
    if ((tries_frame_pointer && is_first) || !step_by_rule(unwinder, cursor, rule, *frame))
        return false;

    cursor->is_interrupted = is_signal || kind == FG_RULE_INJECTED_CALL;
    if (is_signal)
        cursor->has_left_stack =
            cursor->registers.values[FG_SP] - cursor->stack.start > cursor->stack.size;
    return is_signal || cursor->registers.values[FG_SP] >= lowest ||
           fg_cursor_stop(cursor, FG_UNWIND_CORRUPT);
}

/* Many coroutine libraries start a function with zero for a return address. A zero may also be what
 * wrong CFI leads to, so the function must be one that cannot return. */
static bool is_coroutine_entry(struct fg_unwinder *unwinder, struct fg_frame frame)
{
    const struct fg_code_source source = {frame.module, .cache = &unwinder->rules.analyses};
    uint64_t start;
    return frame.module && fg_module_function_start(frame.module, frame.address, &start) &&
           !fg_function_may_return(&source, start);
}

enum fg_unwind_stop fg_unwind_from(struct fg_unwinder *unwinder, struct fg_unwind_cursor *cursor,
                                   struct fg_frames *frames)
{
    /* Nearly every frame takes a word of the copy; many more mean a cycle of signal frames. */
    size_t max_frames = cursor->stack.size / FG_WORD + 2;
    const unsigned char *bytes = cursor->stack.bytes;
    size_t switches = 0;
    struct fg_mapping mapping = {0};
    while (frames->count < max_frames) {
        /* A return address may be the first byte of the next function; the call is one earlier. */
        uint64_t address = cursor->registers.values[FG_PC] - !cursor->is_interrupted;
        bool is_first = frames->count == 0 && cursor->is_interrupted;
        if (address - mapping.start >= mapping.end - mapping.start) {
            const struct fg_mapping *found = fg_process_mapping(cursor->process, address);
            if (!found && !is_first) {
                if (cursor->registers.values[FG_PC] == 0 && !cursor->is_interrupted &&
                    frames->count > 0 && is_coroutine_entry(unwinder, FG_ARRAY_LAST(frames)))
                    return FG_UNWIND_COMPLETE;
                cursor->unmapped_address = address;
                return FG_UNWIND_CORRUPT;
            }
            mapping = found ? *found : (struct fg_mapping){0};
        }
        FG_ARRAY_PUSH(frames, {address - mapping.bias, mapping.module});
        FG_ARRAY_PUSH(&unwinder->stack_pointers, cursor->registers.values[FG_SP]);
        if (!step(unwinder, cursor, &FG_ARRAY_LAST(frames), is_first))
            return cursor->stop;
        cursor->callee_module = mapping.module;
        /* A runtime's step may lead onto another stack. */
        if (cursor->stack.bytes != bytes && ++switches <= MOST_SWITCHES)
            max_frames += cursor->stack.size / FG_WORD;
        bytes = cursor->stack.bytes;
    }
    return FG_UNWIND_CORRUPT;
}
