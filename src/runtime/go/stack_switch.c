/* Four functions of the runtime have their caller on the other stack. The walker has copied that
 * stack, so each step here moves the cursor onto the copy, and the unwinder goes on as usual.
 *
 * - systemstack and morestack run at g0's saved stack pointer, and have saved the goroutine's.
 * - asmcgocall keeps the g and the depth of its stack in its own frame. The saved stack pointer
 *   would not do, since a callback may have called C again.
 * - cgocallback has a frame on each stack. It points g0's saved stack pointer at the one on the
 *   system stack, and keeps the earlier value there, so nested callbacks make a list.
 *
 * A step that cannot be proved is declined, and is left to unwind/go_stack_switch.c. */
#include "stack_switch.h"

#include "fg/arch/goroutine.h"
#include "fg/language/frames.h"
#include "fg/language/go.h"
#include "fg/language/plan.h"

void fg_go_stacks_deinit(struct fg_go_stacks *stacks)
{
    fg_buffer_deinit(&stacks->other);
    FG_ARRAY_FREE(&stacks->callbacks);
}

static void take_record(struct fg_go_stacks *stacks, const struct fg_language_frame *record)
{
    if (record->flags == FG_GO_GOROUTINE_STACK) {
        stacks->low = record->anchor;
        stacks->high = record->value;
    } else if (record->flags == FG_GO_SAVED_CONTEXT) {
        stacks->saved_sp = record->anchor;
        stacks->saved_pc = record->value;
    } else if (record->flags == FG_GO_SYSTEM_CONTEXT) {
        stacks->system_sp = record->anchor;
        stacks->g = record->value;
    } else if (record->flags == FG_GO_OTHER_STACK) {
        if (stacks->other.count == 0)
            stacks->other_start = record->anchor;
        if (record->anchor == stacks->other_start + stacks->other.count)
            fg_buffer_add(&stacks->other, record->name);
    }
}

void fg_go_stacks_begin(struct fg_go_stacks *stacks, const struct fg_sample *sample)
{
    *stacks = (struct fg_go_stacks){
        .sampled = {sample->stack, sample->registers.values[FG_SP], sample->stack_size},
        .other = stacks->other,
        .callbacks = stacks->callbacks,
    };
    stacks->other.count = stacks->callbacks.count = 0;
    struct fg_span records = {sample->language, sample->language_size};
    if (fg_walk_end_of(records, FG_LANGUAGE_GO) != FG_WALK_WHOLE)
        return;
    for (struct fg_language_frame record; fg_next_language_frame(&records, &record);)
        take_record(stacks, &record);
}

static bool is_goroutine_stack(const struct fg_go_stacks *stacks, uint64_t address)
{
    return address >= stacks->low && address < stacks->high;
}

/* The sample's copy may run on past its own stack into the other, so the bounds decide. */
static struct fg_stack_memory memory_at(const struct fg_go_stacks *stacks, uint64_t address)
{
    if (is_goroutine_stack(stacks, address) == is_goroutine_stack(stacks, stacks->sampled.start))
        return stacks->sampled;
    return (struct fg_stack_memory){(const unsigned char *)stacks->other.items, stacks->other_start,
                                    stacks->other.count};
}

/* Returns from the frame of `code` that is at `sp` in `memory`. */
static enum fg_step return_from(struct fg_unwind_cursor *cursor, struct fg_stack_memory memory,
                                uint64_t sp, struct fg_go_code code)
{
    struct fg_registers registers = {0};
    fg_register_set(&registers, FG_SP, sp);
    struct fg_compact_rule rule = fg_compact_rule_for_size(code.frame_size);
    if (code.frame_size > 0)
        fg_compact_rule_save(&rule, FG_FP, 2 * FG_WORD);
    uint64_t missing;
    if (!fg_compact_rule_apply(&rule, &memory, &registers, &missing))
        return FG_STEP_DECLINED;
    cursor->registers = registers;
    cursor->stack = memory;
    cursor->is_interrupted = false;
    return FG_STEP_MADE;
}

static enum fg_step switch_to(struct fg_go_stacks *stacks, struct fg_unwind_cursor *cursor,
                              uint64_t sp, struct fg_go_code code)
{
    enum fg_step step = return_from(cursor, memory_at(stacks, sp), sp, code);
    if (step == FG_STEP_MADE) {
        cursor->has_left_stack = cursor->stack.bytes != stacks->sampled.bytes;
        stacks->has_switched |= code.role != FG_GO_SYSTEMSTACK;
    }
    return step;
}

/* The function that ran out of stack has no frame yet, and its pc was saved, not pushed. */
static enum fg_step step_morestack(struct fg_go_stacks *stacks, struct fg_unwind_cursor *cursor)
{
    /* After a preemption it is a root, as mcall is: the goroutine is no longer this thread's. */
    if (stacks->is_in_scheduler) {
        cursor->stop = FG_UNWIND_COMPLETE;
        return FG_STEP_STOPPED;
    }
    if (cursor->registers.values[FG_SP] != stacks->system_sp ||
        !is_goroutine_stack(stacks, stacks->saved_sp))
        return FG_STEP_DECLINED;
    cursor->registers = (struct fg_registers){0};
    fg_register_set(&cursor->registers, FG_SP, stacks->saved_sp);
    fg_register_set(&cursor->registers, FG_PC, stacks->saved_pc);
    cursor->stack = memory_at(stacks, stacks->saved_sp);
    cursor->is_interrupted = false;
    cursor->has_left_stack = stacks->has_switched = true;
    return FG_STEP_MADE;
}

/* Whether a call at these stack pointers would be outside a callback on one stack, and inside it on
 * the other. To follow it would go round in a circle. */
static bool crosses_callback(const struct fg_go_stacks *stacks, uint64_t goroutine_sp,
                             uint64_t system_sp)
{
    for (size_t index = stacks->callbacks.count; index-- > 0;)
        if (stacks->callbacks.items[index].system_sp < system_sp)
            return stacks->callbacks.items[index].goroutine_sp > goroutine_sp;
    return false;
}

static enum fg_step step_call_to_c(struct fg_go_stacks *stacks, struct fg_unwind_cursor *cursor,
                                   struct fg_go_code code)
{
    struct fg_cgo_caller caller =
        fg_cgo_caller_of(&cursor->stack, cursor->registers.values[FG_SP], stacks->g);
    if (caller.system_sp != 0)
        return return_from(cursor, cursor->stack, caller.system_sp, code);
    uint64_t sp = stacks->high - caller.depth;
    /* It may not have filled its frame yet, which then has the depth of an earlier call. */
    if (cursor->is_interrupted &&
        (caller.depth != 0 || cursor->registers.values[FG_SP] == stacks->system_sp))
        sp = stacks->saved_sp;
    if (!is_goroutine_stack(stacks, sp) ||
        crosses_callback(stacks, sp, cursor->registers.values[FG_SP]))
        return FG_STEP_DECLINED;
    return switch_to(stacks, cursor, sp, code);
}

/* 0 if it is not known. */
static uint64_t find_system_frame(struct fg_go_stacks *stacks, uint64_t goroutine_sp)
{
    for (size_t index = stacks->callbacks.count; index-- > 0;) {
        struct fg_go_callback known = stacks->callbacks.items[index];
        if (known.goroutine_sp == goroutine_sp)
            return known.system_sp;
        if (known.goroutine_sp < goroutine_sp)
            break;
    }
    uint64_t system_sp = stacks->system_sp;
    if (stacks->callbacks.count > 0) {
        struct fg_go_callback inner = FG_ARRAY_LAST(&stacks->callbacks);
        struct fg_stack_memory memory = memory_at(stacks, inner.system_sp);
        if (goroutine_sp < inner.goroutine_sp ||
            !fg_stack_read(&memory, inner.system_sp, &system_sp) || system_sp <= inner.system_sp)
            return 0;
    }
    FG_ARRAY_PUSH(&stacks->callbacks, {goroutine_sp, system_sp});
    return system_sp;
}

enum fg_step fg_go_stacks_step(struct fg_go_stacks *stacks, struct fg_unwind_cursor *cursor,
                               struct fg_go_code code)
{
    uint64_t sp = cursor->registers.values[FG_SP];
    bool is_on_goroutine = is_goroutine_stack(stacks, sp);
    switch (code.role) {
    case FG_GO_SCHEDULER:
        stacks->is_in_scheduler = true;
        return FG_STEP_DECLINED;
    case FG_GO_MORESTACK:
        return is_on_goroutine ? return_from(cursor, cursor->stack, sp, code)
                               : step_morestack(stacks, cursor);
    case FG_GO_SYSTEMSTACK:
        if (is_on_goroutine)
            return return_from(cursor, cursor->stack, sp, code);
        /* Up to Go 1.16, it pushes a word first. */
        if (stacks->system_sp - sp <= FG_WORD && is_goroutine_stack(stacks, stacks->saved_sp))
            return switch_to(stacks, cursor, stacks->saved_sp, code);
        return FG_STEP_DECLINED;
    case FG_GO_CALL_TO_C:
        return is_on_goroutine ? return_from(cursor, cursor->stack, sp, code)
                               : step_call_to_c(stacks, cursor, code);
    case FG_GO_CALLBACK:
        if (is_on_goroutine)
            return switch_to(stacks, cursor, find_system_frame(stacks, sp), code);
        /* Just before or after its switch it is in the list, with no frame on the other stack. */
        if (sp == stacks->system_sp && stacks->callbacks.count == 0)
            FG_ARRAY_PUSH(&stacks->callbacks, {0, sp});
        /* Without the walker, it is not known which stack this is. */
        return stacks->g != 0 ? return_from(cursor, cursor->stack, sp, code) : FG_STEP_DECLINED;
    default:
        return FG_STEP_DECLINED;
    }
}
