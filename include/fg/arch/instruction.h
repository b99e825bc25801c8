/* Decodes machine instructions, and describes them by their effect on control flow and on the
 * stack. Any bytes are safe to decode. */
#ifndef FG_ARCH_INSTRUCTION_H
#define FG_ARCH_INSTRUCTION_H

#include "fg/arch/registers.h"
#include "fg/base/span.h"

/* A position in machine code, with the number of bytes that can be read on each side of it. */
struct fg_code_view {
    const char *bytes;
    uint64_t address;
    size_t before;
    size_t after;
};

/* A "slot" is a word at an address that the instruction gives, such as an entry of the GOT. */
enum fg_operation {
    FG_OP_INVALID, /* one byte that starts no instruction known to the decoder */
    FG_OP_OTHER,
    FG_OP_LANDING_PAD, /* marks the target of an indirect call or jump */
    FG_OP_PADDING,     /* does nothing */
    FG_OP_TRAP,        /* is never meant to be run */
    FG_OP_SYSCALL,
    FG_OP_RETURN, /* and then drops `value` bytes of arguments */
    FG_OP_CALL_INDIRECT,
    FG_OP_JUMP_INDIRECT,
    FG_OP_LOAD_CONSTANT, /* operand = value */
    FG_OP_PUSH,          /* of `operand`, or else of the constant `value` or of memory */
    FG_OP_PUSH_FP,
    FG_OP_POP_FP,
    FG_OP_SAVE_FP,    /* *(sp + value) = fp */
    FG_OP_SET_FP,     /* fp = sp */
    FG_OP_ADJUST_FP,  /* fp += value */
    FG_OP_ADJUST_SP,  /* sp += stack_change */
    FG_OP_RESTORE_SP, /* sp = fp + a constant */
    FG_OP_LEAVE,      /* sp = fp, and pop fp */
    FG_OP_WRITE_SP,   /* any other change of sp, as for alignment or alloca */
    FG_OP_COMPARE_SP,
    FG_OP_PROBE_STACK, /* touches the stack, to fault on its guard page */

    /* From here on, `value` is an address that the instruction gives relative to its own. */
    FG_OP_CALL,
    FG_OP_JUMP,
    FG_OP_BRANCH, /* a conditional jump */
    FG_OP_JUMP_SLOT,
    FG_OP_PUSH_SLOT,
    FG_OP_LOAD_ADDRESS,
    FG_OP_COUNT,
};

enum fg_operand_kind {
    FG_OPERAND_OTHER,
    FG_OPERAND_CONSTANT, /* offset */
    FG_OPERAND_REGISTER, /* base + offset; the pc as a base is that of the next instruction */
    FG_OPERAND_MEMORY,   /* the word at base + offset */
    FG_OPERAND_TABLE,    /* a word of the array that is at the address `offset` */
};

struct fg_operand {
    int32_t offset;
    uint8_t kind;
    uint8_t base;
};

/* What an instruction computes from its operands `to` and `from`, and leaves in `to`. */
enum fg_computation {
    FG_COMPUTE_OTHER,
    FG_COMPUTE_COMPARE, /* leaves nothing */
    FG_COMPUTE_MOVE,
    FG_COMPUTE_ADD,
    FG_COMPUTE_SUBTRACT,
    FG_COMPUTE_AND,
    FG_COMPUTE_SHIFT_LEFT,
    FG_COMPUTE_SHIFT_RIGHT,
};

struct fg_instruction {
    uint64_t value;
    int32_t stack_change; /* in bytes, for a push, a pop or FG_OP_ADJUST_SP */
    enum fg_operation operation;
    enum fg_register operand; /* the first, or FG_REGISTER_COUNT if that is no register */
    uint8_t length;
    bool is_range_check; /* a branch on whether a number is above a limit, as before a switch */

    /* Its effect on data: `from` is read, then `stack_change` applies, and then `to` is written.
     * For an indirect jump, `from` is the target. */
    uint8_t computation;
    bool is_narrow;   /* it computes with half words */
    uint32_t written; /* a bit for each register that changes, other than by `stack_change` */
    struct fg_operand to;
    struct fg_operand from;
};

/* Decodes the instruction at `code` and moves past it. False if no bytes are left. */
bool fg_decode_next(struct fg_code_view *code, struct fg_instruction *instruction);

/* Moves back over an instruction with this operation, if the bytes before `code` can be one. Where
 * instructions vary in length, those bytes may also be the end of another. */
bool fg_decode_previous(struct fg_code_view *code, enum fg_operation operation,
                        struct fg_instruction *instruction);

/* The same test, without moving. */
static inline bool fg_code_follows(struct fg_code_view code, enum fg_operation operation)
{
    struct fg_instruction instruction;
    return fg_decode_previous(&code, operation, &instruction);
}

/* Moves past the next bytes that encode a direct call to `target`. This is far quicker than
 * decoding, but does not check that an instruction starts there. */
bool fg_skip_past_call(struct fg_code_view *code, uint64_t target);

/* Whether the bytes may encode a jump to `target` from further than FG_SHORT_JUMP_REACH, or a load
 * of that address relative to the pc. Direct calls do not count. */
bool fg_code_may_refer_to(struct fg_code_view code, uint64_t target);

/* `distance` stays within the readable bytes. */
static inline struct fg_code_view fg_code_moved(struct fg_code_view code, ptrdiff_t distance)
{
    return (struct fg_code_view){code.bytes + distance, code.address + distance,
                                 code.before + distance, code.after - distance};
}

#endif
