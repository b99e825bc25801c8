/* The x86-64 definitions for fg/arch/agent.h. Include that header, not this one. */
#ifndef FG_ARCH_X86_64_AGENT_ABI_H
#define FG_ARCH_X86_64_AGENT_ABI_H

#include <elf.h>
#include <linux/audit.h>

#define FG_ARCH_AUDIT AUDIT_ARCH_X86_64
#define FG_ARCH_LOADER "ld-linux-x86-64.so"
#define FG_ARCH_PAGE_BYTES ((size_t)4096)
#define FG_ARCH_ADDRESS_LIMIT (UINT64_C(1) << 47)

/* Unlike syscall(2), it leaves errno alone and cannot be interposed. It is not a cancellation
 * point. It is inlined so that it adds no frame to a sampled stack. */
__attribute__((always_inline)) static inline long fg_raw_syscall(long number, long a, long b,
                                                                 long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

#endif
