/* A pattern's code has a frame whose size depends on the pattern, and subroutines that leave no
 * trace on the stack, so reading its prologue often fails. But all through the match, the register
 * that is otherwise the frame pointer points to the arguments, which are in the frame of the
 * caller, pcre2_jit_match. The return address is a few words below them, and the saved registers
 * follow. */
#include "pattern.h"

#include "fg/base/memory.h"

/* From the arguments down to the return address. */
#define MOST_WORDS 16

/* The code pushes five registers, of which the frame pointer is the last. */
#define SAVED_SIZE (UINT64_C(5) * FG_WORD)

bool fg_php_is_pattern_matcher(struct fg_target *target, struct fg_frame frame)
{
    /* The second is in the copy of the library that PHP may be built with. */
    static const char *const names[] = {"pcre2_jit_match_8", "php_pcre2_jit_match"};
    for (size_t index = 0; frame.module && index < FG_COUNT(names); index++) {
        struct fg_named_symbol matcher =
            fg_target_find_symbol(target, frame.module, names[index], FG_EXPORTED_SYMBOLS);
        if (frame.address - matcher.address < matcher.size)
            return true;
    }
    return false;
}

enum fg_step fg_php_step_pattern(struct fg_target *target, struct fg_unwind_cursor *cursor)
{
    struct fg_registers *registers = &cursor->registers;
    if (!fg_register_is_known(registers, FG_FP))
        return FG_STEP_DECLINED;
    for (uint64_t count = 1; count <= MOST_WORDS; count++) {
        uint64_t slot = registers->values[FG_FP] - count * FG_WORD;
        uint64_t pc;
        uint64_t frame_pointer;
        struct fg_frame caller;
        /* In the prologue and the epilogue, not all the registers are on the stack. */
        if (slot < registers->values[FG_SP] + SAVED_SIZE ||
            !fg_stack_read(&cursor->stack, slot, &pc) ||
            !fg_stack_read(&cursor->stack, slot - SAVED_SIZE, &frame_pointer))
            break;
        if (!fg_cursor_caller(cursor, pc, &caller) || !fg_php_is_pattern_matcher(target, caller))
            continue;
        registers->known = 0;
        fg_register_set(registers, FG_FP, frame_pointer);
        fg_register_set(registers, FG_PC, pc);
        fg_register_set(registers, FG_SP, slot + FG_WORD);
        cursor->is_interrupted = false;
        return FG_STEP_MADE;
    }
    return FG_STEP_DECLINED;
}
