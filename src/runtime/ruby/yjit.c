/* Compiled methods call one another by jumps, so however deep they go there is one native frame.
 * It holds three saved registers, and for moments a few more words. Its return address is therefore
 * the first one above the stack pointer. */
#include "yjit.h"

#include "fg/arch/instruction.h"

/* The stub that compiles a branch saves the most: every register that a call may change. */
#define MOST_FRAME_WORDS 20

/* In the order of their pushes. */
static const enum fg_register saved_registers[] = {FG_R13, FG_R12, FG_RBX};

static bool follows_call(struct fg_frame frame, enum fg_operation call)
{
    uint64_t address = frame.address + 1;
    struct fg_span bytes = fg_module_bytes(frame.module, address - FG_MAX_CALL_LENGTH);
    if (bytes.length < FG_MAX_CALL_LENGTH)
        return false;
    struct fg_code_view code = {bytes.bytes + FG_MAX_CALL_LENGTH, address, FG_MAX_CALL_LENGTH, 0};
    return fg_code_follows(code, call);
}

/* A register that is still to be pushed, or has been popped, has its caller's value. */
static void return_through(struct fg_unwind_cursor *cursor, uint64_t slot, uint64_t pc)
{
    struct fg_registers *registers = &cursor->registers;
    uint64_t sp = registers->values[FG_SP];
    uint64_t value;
    uint64_t saved = slot;
    /* With --yjit-perf it first pushes the frame pointer, and once more for alignment. */
    if (fg_register_is_known(registers, FG_FP) && registers->values[FG_FP] == slot - FG_WORD &&
        fg_stack_read(&cursor->stack, slot - FG_WORD, &value)) {
        fg_register_set(registers, FG_FP, value);
        saved -= 2 * FG_WORD;
    }
    for (size_t index = 0; index < FG_COUNT(saved_registers); index++) {
        saved -= FG_WORD;
        if (saved >= sp && fg_stack_read(&cursor->stack, saved, &value))
            fg_register_set(registers, saved_registers[index], value);
    }
    registers->known &= FG_KNOWN_IN_CALLER;
    fg_register_set(registers, FG_PC, pc);
    fg_register_set(registers, FG_SP, slot + FG_WORD);
    cursor->is_interrupted = false;
}

enum fg_step fg_ruby_step_yjit(const struct fg_module *interpreter, struct fg_unwind_cursor *cursor)
{
    uint64_t slot = cursor->registers.values[FG_SP];
    for (size_t count = 0; count < MOST_FRAME_WORDS; count++, slot += FG_WORD) {
        uint64_t word;
        struct fg_frame caller;
        if (!fg_stack_read(&cursor->stack, slot, &word))
            break;
        if ((slot + FG_WORD) % FG_STACK_ALIGNMENT != 0 ||
            !fg_cursor_caller(cursor, word, &caller) || !caller.module)
            continue;
        bool is_indirect = follows_call(caller, FG_OP_CALL_INDIRECT);
        if (is_indirect && caller.module == interpreter) {
            return_through(cursor, slot, word);
            return FG_STEP_MADE;
        }
        if (is_indirect || follows_call(caller, FG_OP_CALL))
            break;
    }
    return FG_STEP_DECLINED;
}
