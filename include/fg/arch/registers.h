/* A thread's user-space registers, of which a source may know only some. */
#ifndef FG_ARCH_REGISTERS_H
#define FG_ARCH_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "fg/arch/x86_64/registers.h"
#else
#error "fg-record does not know this processor"
#endif

struct fg_registers {
    uint64_t values[FG_REGISTER_COUNT];
    uint64_t known; /* a bit for each register */
};

static inline bool fg_register_is_known(const struct fg_registers *registers, enum fg_register name)
{
    return (registers->known >> name & 1) != 0;
}

static inline void fg_register_set(struct fg_registers *registers, enum fg_register name,
                                   uint64_t value)
{
    registers->values[name] = value;
    registers->known |= UINT64_C(1) << name;
}

/* Where the kernel saved a register of the interrupted code, from the stack pointer of the signal
 * trampoline. */
uint64_t fg_signal_frame_offset(enum fg_register name);

#endif
