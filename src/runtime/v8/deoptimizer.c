/* The deoptimiser begins by saving all the registers and calling C++, with the optimised frame
 * still above. It then takes that frame off the stack, return address and all, and has no known
 * caller until it has made the interpreter's frames. It ends by calling C++ once more, from those.
 */
#include "deoptimizer.h"

#include "fg/base/memory.h"

#define BUILTIN_ALIGNMENT 32
#define SMALL_FRAME_SIZE 32

static bool holds(const struct fg_unwind_cursor *cursor, uint64_t address, uint64_t value)
{
    uint64_t word;
    return fg_stack_read(&cursor->stack, address, &word) && word == value;
}

/* A call of C++ aligns the stack, and leaves the old stack pointer on top. The saved stack and
 * frame pointers show that the registers are there. The return address follows them. */
static bool step_from_entry(struct fg_unwind_cursor *cursor)
{
    static const uint64_t sizes[] = FG_V8_SAVED_SIZES;
    struct fg_registers *registers = &cursor->registers;
    uint64_t saved;
    if (!fg_stack_read(&cursor->stack, registers->values[FG_SP], &saved) ||
        saved - registers->values[FG_SP] > SMALL_FRAME_SIZE ||
        !holds(cursor, saved + FG_V8_SAVED_FP, registers->values[FG_FP]) ||
        !holds(cursor, saved + FG_V8_SAVED_SP, saved + FG_V8_SAVED_SP + FG_WORD))
        return false;
    size_t count = 0;
    struct fg_registers caller = {0};
    for (size_t index = 0; index < FG_COUNT(sizes); index++) {
        uint64_t pc;
        struct fg_frame frame;
        if (!fg_stack_read(&cursor->stack, saved + sizes[index], &pc) ||
            !fg_cursor_caller(cursor, pc, &frame) || frame.module)
            continue;
        fg_register_set(&caller, FG_PC, pc);
        fg_register_set(&caller, FG_SP, saved + sizes[index] + FG_WORD);
        fg_register_set(&caller, FG_FP, registers->values[FG_FP]);
        count++;
    }
    if (count == 1)
        *registers = caller;
    return count == 1;
}

/* A small internal frame returns to the start of a builtin, which resumes the interpreter in the
 * frame above. The unwinder would refuse an address that follows no call. */
static bool is_ending(const struct fg_v8_layout *layout, const struct fg_unwind_cursor *cursor)
{
    uint64_t fp = cursor->registers.values[FG_FP];
    uint64_t pc;
    return fp - cursor->registers.values[FG_SP] <= SMALL_FRAME_SIZE &&
           holds(cursor, fp - FG_WORD, 2 * (uint64_t)layout->internal_frame) &&
           fg_stack_read(&cursor->stack, fp + FG_WORD, &pc) && pc % BUILTIN_ALIGNMENT == 0 &&
           fg_process_mapping(cursor->process, pc) ==
               fg_process_mapping(cursor->process, cursor->registers.values[FG_PC]);
}

enum fg_step fg_v8_step_deoptimizer(const struct fg_v8_layout *layout,
                                    struct fg_unwind_cursor *cursor, uint64_t *resumed_sp)
{
    if (cursor->is_interrupted || !fg_register_is_known(&cursor->registers, FG_FP))
        return FG_STEP_DECLINED;
    if (step_from_entry(cursor))
        return FG_STEP_MADE;
    bool is_resumed = cursor->registers.values[FG_SP] == *resumed_sp;
    if (!is_resumed && !is_ending(layout, cursor))
        return FG_STEP_DECLINED;
    if (!fg_step_frame_pointer(cursor))
        return FG_STEP_STOPPED;
    cursor->inexact_sp = cursor->registers.values[FG_SP];
    if (!is_resumed)
        *resumed_sp = cursor->inexact_sp;
    return FG_STEP_MADE;
}
