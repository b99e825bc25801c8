/* The registers of x86-64, by their DWARF numbers. Include registers.h, not this. */
#ifndef FG_ARCH_X86_64_REGISTERS_H
#define FG_ARCH_X86_64_REGISTERS_H

#define FG_ARCH_NAME "x86_64"
#define FG_ARCH_ELF_MACHINE EM_X86_64
#define FG_WORD 8
#define FG_STACK_ALIGNMENT 16 /* of the stack pointer at a call */
#define FG_MAX_CALL_LENGTH 7  /* of a call instruction, without prefixes */
#define FG_SHORT_JUMP_REACH 130
#define FG_V8_EXIT_FRAME_SLOT (-8) /* in words from the frame pointer of an entry frame */
/* V8's deoptimiser pushes the general registers below the vector ones. These are offsets in bytes.
 */
#define FG_V8_SAVED_FP 80
#define FG_V8_SAVED_SP 88
#define FG_V8_SAVED_SIZES \
    {                     \
        256, 384          \
    } /* with half of each vector register, or all */
#define FG_RELOCATION_IRELATIVE R_X86_64_IRELATIVE
#define FG_RELOCATION_GLOBAL_DATA R_X86_64_GLOB_DAT

enum fg_register {
    FG_RAX,
    FG_RDX,
    FG_RCX,
    FG_RBX,
    FG_RSI,
    FG_RDI,
    FG_RBP,
    FG_RSP,
    FG_R8,
    FG_R9,
    FG_R10,
    FG_R11,
    FG_R12,
    FG_R13,
    FG_R14,
    FG_R15,
    FG_RIP,
    FG_REGISTER_COUNT,

    /* The names that code for any processor uses. */
    FG_PC = FG_RIP,
    FG_SP = FG_RSP,
    FG_FP = FG_RBP,
    FG_SYSCALL_RESULT = FG_RAX,
    FG_STUB_JUMP_REGISTER = FG_RAX,   /* through which the start-up stubs make tail calls */
    FG_V8_DISPATCH_REGISTER = FG_RCX, /* through which V8 calls a bytecode handler */
    FG_PHP_FRAME_REGISTER = FG_R14,   /* where PHP keeps execute_data, if GCC built it */
    FG_PHP_OP_REGISTER = FG_R15,      /* and opline */
    FG_V8_FUNCTION_REGISTER = FG_RDI, /* the callee, at a call of a JavaScript function */
    FG_V8_BYTECODE_REGISTER = FG_R12, /* these two are the place of V8's interpreter */
    FG_V8_OFFSET_REGISTER = FG_R9,
};

/* What a call leaves as it was, by the System V ABI. */
static const uint8_t fg_callee_saved[] = {FG_RBX, FG_RBP, FG_R12, FG_R13, FG_R14, FG_R15};
#define FG_KNOWN_IN_CALLER                                                                     \
    (1U << FG_RBX | 1U << FG_RBP | 1U << FG_R12 | 1U << FG_R13 | 1U << FG_R14 | 1U << FG_R15 | \
     1U << FG_RSP | 1U << FG_RIP)

#endif
