/* The registers of x86-64, by their DWARF numbers. Include registers.h, not this. */
#ifndef FG_ARCH_X86_64_REGISTERS_H
#define FG_ARCH_X86_64_REGISTERS_H

#define FG_ARCH_NAME "x86_64"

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
};

#endif
