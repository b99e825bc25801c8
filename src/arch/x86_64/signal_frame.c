/* The kernel's signal frame. Once the handler has returned, the ucontext is on top of the stack. */
#include <stddef.h>
#include <ucontext.h>

#include "fg/arch/registers.h"

uint64_t fg_signal_frame_offset(enum fg_register name)
{
    static const uint8_t indexes[FG_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + indexes[name] * sizeof(greg_t);
}
