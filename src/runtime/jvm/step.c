/* Steps from a frame in the code cache to its caller, without frame pointers.
 *
 * At a call, a compiled method's frame has the size that its blob gives, and the interpreter's is
 * found by the frame pointer, which all compiled code saves. Those steps are exact. Anywhere else a
 * frame may be half made, so the instructions that follow the pc say where the return address is,
 * and what is found there must be one. */
#include "frames.h"

#include "fg/arch/known_code.h"

/* How many instructions are followed. Ciphers and digests are unrolled to thousands. */
#define USUAL_BUDGET 400
#define STUB_BUDGET 6000

/* From the stack pointer at a call of C up to the interpreter's frame pointer: the arguments, the
 * operands and the fixed part of the frame. */
#define MOST_INTERPRETER_WORDS 512

#define MOST_ARGUMENT_BYTES 4096

struct step {
    struct fg_jvm_frames *frames;
    struct fg_unwind_cursor *cursor;
    struct fg_jvm_frame *frame;
    struct fg_jvm_blob *blob;
    uint64_t pc;
    bool has_java_callee;
};

static enum fg_step stop(struct step *step, enum fg_unwind_stop reason)
{
    step->cursor->stop = reason;
    return FG_STEP_STOPPED;
}

static enum fg_step move_to(struct step *step, const struct fg_registers *caller)
{
    step->cursor->registers = *caller;
    step->cursor->is_interrupted = false;
    return FG_STEP_MADE;
}

static bool is_deopt_handler(const struct fg_jvm_blob *blob, uint64_t pc)
{
    return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

static bool follows_call(struct fg_jvm_code *code, const struct fg_jvm_blob *blob, uint64_t pc)
{
    struct fg_code_view view = fg_jvm_read_code(code, blob, pc);
    return fg_code_follows(view, FG_OP_CALL) || fg_code_follows(view, FG_OP_CALL_INDIRECT);
}

static bool is_return_barrier(struct fg_jvm_code *code, const struct fg_jvm_blob *blob, uint64_t pc)
{
    return blob->kind == FG_HOTSPOT_STUB && blob->frame_size == 0 &&
           fg_is_hotspot_return_barrier(fg_jvm_read_code(code, blob, pc));
}

static bool is_caller(const struct step *step, const struct fg_registers *caller)
{
    struct fg_jvm_code *code = step->frames->code;
    uint64_t pc = caller->values[FG_PC];
    if (pc == step->frames->call_stub_return)
        return true;
    const struct fg_jvm_blob *blob = fg_jvm_find_blob(code, pc, false);
    struct fg_frame frame;
    struct fg_hotspot_activation activation;
    if (!blob)
        return step->blob->kind == FG_HOTSPOT_STUB && fg_cursor_caller(step->cursor, pc, &frame) &&
               frame.module;
    if (blob->kind == FG_HOTSPOT_INTERPRETER)
        return step->blob->kind == FG_HOTSPOT_STUB ||
               fg_read_hotspot_activation(&step->cursor->stack, caller, &activation);
    return fg_jvm_site_at(blob, pc) || is_deopt_handler(blob, pc) || follows_call(code, blob, pc) ||
           is_return_barrier(code, blob, pc);
}

static struct fg_code_view read_code(void *context, uint64_t address)
{
    const struct step *step = context;
    return fg_jvm_read_code(step->frames->code, step->blob, address);
}

static bool is_safepoint(void *context, uint64_t return_address)
{
    return fg_jvm_site_at(((const struct step *)context)->blob, return_address) != NULL;
}

/* NULL if the instructions lead to no caller. */
static const struct fg_registers *follow_code(struct step *step, size_t budget,
                                              struct fg_hotspot_callers *callers)
{
    const struct fg_jvm_blob *blob = step->blob;
    struct fg_hotspot_code code = {blob->kind, blob->code, blob->end,    blob->frame_size,
                                   budget,     read_code,  is_safepoint, step};
    /* The first path may be that of an error, which leaves in some other way. */
    do {
        fg_find_hotspot_callers(&code, &step->cursor->stack, &step->cursor->registers, callers);
        for (size_t index = 0; index < callers->count; index++)
            if (is_caller(step, &callers->items[index]))
                return &callers->items[index];
        code.takes_branches = !code.takes_branches;
    } while (code.takes_branches && !callers->is_beyond_copy);
    return NULL;
}

static enum fg_step give_up(struct step *step, const struct fg_hotspot_callers *callers)
{
    return stop(step,
                callers->is_beyond_copy ? FG_UNWIND_COPY_EXHAUSTED : FG_UNWIND_NO_INFORMATION);
}

static enum fg_step step_by_size(struct step *step)
{
    struct fg_registers caller;
    return fg_hotspot_caller_by_size(&step->cursor->stack, &step->cursor->registers,
                                     step->blob->frame_size, &caller)
               ? move_to(step, &caller)
               : stop(step, FG_UNWIND_COPY_EXHAUSTED);
}

void fg_jvm_find_scope(struct fg_jvm_frame *frame, const struct fg_stack_memory *stack, uint64_t pc)
{
    const struct fg_jvm_blob *blob = frame->blob;
    if (is_deopt_handler(blob, pc))
        fg_stack_read(stack, frame->sp + (uint64_t)blob->original_pc_offset, &pc);
    const struct fg_jvm_site *site = fg_jvm_site_at(blob, pc);
    frame->scope = site ? site->scope : 0;
}

/* For the last samples of a JVM, whose code can no longer be read. In the body of a method the
 * stack is aligned. So it is just before the frame pointer is popped, with the return address next.
 */
static bool is_in_body(struct step *step)
{
    const struct fg_unwind_cursor *cursor = step->cursor;
    struct fg_registers caller;
    return step->pc >= step->blob->body && step->frame->sp % FG_STACK_ALIGNMENT == 0 &&
           fg_hotspot_caller_by_size(&cursor->stack, &cursor->registers, 2 * FG_WORD, &caller) &&
           (step->blob->frame_size == 2 * FG_WORD || !is_caller(step, &caller)) &&
           fg_hotspot_caller_by_size(&cursor->stack, &cursor->registers, step->blob->frame_size,
                                     &caller) &&
           is_caller(step, &caller);
}

static enum fg_step step_compiled(struct step *step)
{
    const struct fg_jvm_blob *blob = step->blob;
    bool is_interrupted = step->cursor->is_interrupted;
    if (!is_interrupted) {
        fg_jvm_find_scope(step->frame, &step->cursor->stack, step->pc);
        bool is_wrapper = blob->site_count == 0 && step->has_java_callee;
        if (blob->frame_size > 0 &&
            (step->frame->scope != 0 || is_wrapper || is_deopt_handler(blob, step->pc)))
            return step_by_size(step);
    }
    bool has_code = read_code(step, step->pc).after > 0;
    if (!is_interrupted && has_code && !follows_call(step->frames->code, blob, step->pc)) {
        step->frame->blob = NULL;
        return stop(step, FG_UNWIND_NO_INFORMATION);
    }
    struct fg_hotspot_callers callers;
    const struct fg_registers *caller = follow_code(step, USUAL_BUDGET, &callers);
    if (step->pc >= blob->body && step->pc < blob->stubs && blob->site_count > 0)
        step->frame->scope =
            fg_jvm_scope_around(step->frames->code, blob, step->pc, step->frames->has_all_sites);
    /* A call of an interpreted method goes through a stub at the end of the caller's own code. */
    step->frame->is_hidden = caller && blob->site_count > 0 && step->pc >= blob->stubs &&
                             caller->values[FG_SP] == step->frame->sp + FG_WORD;
    if (caller)
        return move_to(step, caller);
    return callers.count == 0 && is_in_body(step) ? step_by_size(step) : give_up(step, &callers);
}

void fg_jvm_find_bytecode(struct fg_jvm_frames *frames, struct fg_jvm_frame *frame,
                          const struct fg_hotspot_activation *activation)
{
    const struct fg_jvm_method *method =
        fg_jvm_find_method(frames->code->methods, activation->method);
    if (!method)
        return;
    uint64_t live = activation->live_bytecode - method->code;
    uint64_t saved = activation->bytecode == 0 ? 0 : activation->bytecode - method->code;
    /* A native method has no bytecode. */
    if (saved < method->code_size || method->code_size == 0) {
        frame->method = method;
        frame->index = (uint32_t)(live < method->code_size ? live : saved);
    }
}

static enum fg_step leave_activation(struct step *step,
                                     const struct fg_hotspot_activation *activation)
{
    fg_jvm_find_bytecode(step->frames, step->frame, activation);
    return move_to(step, &activation->caller);
}

/* Of a blocked thread the frame pointer is not known, if no function of C has saved it. The words
 * of the interpreter's frame point to each other, and nothing below it is large enough to hold one.
 */
static bool find_activation(struct step *step, struct fg_hotspot_activation *activation)
{
    struct fg_registers registers = step->cursor->registers;
    for (size_t words = 0; words < MOST_INTERPRETER_WORDS; words++) {
        fg_register_set(&registers, FG_FP, step->frame->sp + words * FG_WORD);
        if (fg_read_hotspot_activation(&step->cursor->stack, &registers, activation))
            return activation->is_innermost;
    }
    return false;
}

static bool is_frame_beyond_copy(const struct fg_unwind_cursor *cursor)
{
    uint64_t fp = cursor->registers.values[FG_FP];
    uint64_t pc;
    return fg_register_is_known(&cursor->registers, FG_FP) &&
           fp - cursor->registers.values[FG_SP] <= FG_MAX_FRAME_SIZE &&
           !fg_stack_read(&cursor->stack, fp + FG_WORD, &pc);
}

static enum fg_step step_interpreted(struct step *step)
{
    const struct fg_unwind_cursor *cursor = step->cursor;
    struct fg_hotspot_activation activation;
    if (fg_register_is_known(&cursor->registers, FG_FP)
            ? fg_read_hotspot_activation(&cursor->stack, &cursor->registers, &activation) &&
                  (activation.is_innermost || step->has_java_callee)
            : !cursor->is_interrupted && find_activation(step, &activation))
        return leave_activation(step, &activation);
    if (step->has_java_callee)
        return stop(step, is_frame_beyond_copy(cursor) ? FG_UNWIND_COPY_EXHAUSTED
                                                       : FG_UNWIND_NO_INFORMATION);

    /* It is entering or leaving a method, and the frame pointer may be that of any caller. */
    struct fg_hotspot_callers callers;
    const struct fg_registers *caller = follow_code(step, USUAL_BUDGET, &callers);
    if (caller) {
        step->frame->is_hidden = callers.method == 0;
        activation = (struct fg_hotspot_activation){callers.method, .caller = *caller};
        return leave_activation(step, &activation);
    }
    if (cursor->is_interrupted &&
        fg_read_hotspot_new_activation(&cursor->stack, &cursor->registers, &activation) &&
        is_caller(step, &activation.caller))
        return leave_activation(step, &activation);
    callers.is_beyond_copy |= is_frame_beyond_copy(cursor);
    return give_up(step, &callers);
}

/* From a frame that enterSpecial has called, or that stands for such frames, to its caller. */
static enum fg_step step_over_entry(struct step *step)
{
    const struct fg_jvm_frame *entry = &step->frames->entry;
    struct fg_registers registers = {0};
    fg_register_set(&registers, FG_SP, entry->sp);
    struct fg_registers caller;
    if (!entry->blob || entry->sp < step->frame->sp)
        return stop(step, FG_UNWIND_OTHER_STACK);
    if (!fg_hotspot_caller_by_size(&step->cursor->stack, &registers, entry->blob->frame_size,
                                   &caller))
        return stop(step, FG_UNWIND_COPY_EXHAUSTED);
    step->frame->is_above_entry = true;
    return move_to(step, &caller);
}

/* These stubs move frames from the heap to the stack, and have no return address. */
static bool is_thawing(struct step *step)
{
    static const char *const prefixes[] = {"Cont thaw", "cont_", NULL};
    struct fg_jvm_frames *frames = step->frames;
    const char *name =
        frames->entry.blob && step->blob->frame_size == 0
            ? fg_jvm_stub_name(&frames->stubs, frames->code->methods->jvm, step->frame->address)
            : NULL;
    return name && fg_span_matches_any(fg_span_of(name), fg_span_starts_with, prefixes);
}

static enum fg_step step_stub(struct step *step)
{
    struct fg_unwind_cursor *cursor = step->cursor;
    if (step->pc == step->frames->call_stub_return && !cursor->is_interrupted)
        return fg_step_frame_pointer(cursor) ? FG_STEP_MADE : FG_STEP_STOPPED;
    if (!cursor->is_interrupted && is_return_barrier(step->frames->code, step->blob, step->pc)) {
        step->frame->is_return_barrier = step->frame->is_hidden = true;
        bool is_at_entry = step->frames->entry.sp - step->frame->sp <= MOST_ARGUMENT_BYTES;
        return is_at_entry && step->frames->frozen.count > 0 ? step_over_entry(step)
                                                             : stop(step, FG_UNWIND_OTHER_STACK);
    }
    if (is_thawing(step))
        return step_over_entry(step);
    struct fg_registers sized;
    bool has_size =
        step->blob->frame_size > 0 && fg_hotspot_caller_by_size(&cursor->stack, &cursor->registers,
                                                                step->blob->frame_size, &sized);
    if (has_size && !cursor->is_interrupted && is_caller(step, &sized))
        return move_to(step, &sized);
    struct fg_hotspot_callers callers;
    const struct fg_registers *caller = follow_code(step, STUB_BUDGET, &callers);
    return caller ? move_to(step, caller) : give_up(step, &callers);
}

/* A walk may be made again from any frame, and what was found beyond that is then void. */
static void drop_frames_from(struct fg_jvm_frames *frames, const struct fg_jvm_frame *frame)
{
    for (; frames->walked.count > 0; frames->walked.count--) {
        const struct fg_jvm_frame *last = &FG_ARRAY_LAST(&frames->walked);
        if (last->sp < frame->sp || (last->sp == frame->sp && last->address != frame->address))
            return;
    }
}

enum fg_step fg_jvm_step(struct fg_jvm_frames *frames, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame)
{
    struct fg_jvm_blob *blob =
        frame.module ? NULL : fg_jvm_find_blob(frames->code, frame.address, cursor->is_interrupted);
    if (!blob)
        return FG_STEP_DECLINED;
    struct fg_jvm_frame found = {frame.address, cursor->registers.values[FG_SP], blob};
    drop_frames_from(frames, &found);
    const struct fg_jvm_blob *callee =
        frames->walked.count > 0 ? FG_ARRAY_LAST(&frames->walked).blob : NULL;
    FG_ARRAY_PUSH(&frames->walked, found);
    struct step step = {frames, cursor, &FG_ARRAY_LAST(&frames->walked), blob,
                        cursor->registers.values[FG_PC]};
    step.has_java_callee = !cursor->is_interrupted && !cursor->callee_module && callee &&
                           callee->kind != FG_HOTSPOT_STUB;

    bool is_in_doubt = fg_jvm_is_in_doubt(frames->code->methods->epoch, blob->life);
    enum fg_step result;
    if (is_in_doubt && blob->has_doubtful_size)
        result = stop(&step, FG_UNWIND_NO_INFORMATION);
    else if (blob->kind == FG_HOTSPOT_COMPILED)
        result = step_compiled(&step);
    else if (blob->kind == FG_HOTSPOT_INTERPRETER)
        result = step_interpreted(&step);
    else
        result = step_stub(&step);
    if (is_in_doubt)
        step.frame->blob = NULL;
    return result;
}
