/* What the agent needs of the processor. */
#ifndef FG_AGENT_MACHINE_H
#define FG_AGENT_MACHINE_H

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
#define MACHINE_ELF_TYPE EM_X86_64
#define MACHINE_AUDIT_ARCH AUDIT_ARCH_X86_64
#define MACHINE_LOADER "ld-linux-x86-64.so"
#else
#error "the agent does not know this processor"
#endif

/* A signal's action as the kernel holds it. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* A system call that leaves errno alone, is no cancellation point, and cannot be interposed.
 * A failure is the negated error number. Inlined, it adds no frame to a sampled stack. */
__attribute__((always_inline)) static inline long machine_call(long number, long a, long b, long c,
                                                               long d, long e, long f)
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

/* Adds what the kernel needs in order to return from the handler. */
void machine_complete_action(struct kernel_action *action);

/* When two signals are delivered together, the second finds the first one's handler about to start.
 * This gives the code that was really running. */
const ucontext_t *machine_interrupted_context(const ucontext_t *context);

uintptr_t machine_stack_pointer(const ucontext_t *context);
uintptr_t machine_frame_pointer(const ucontext_t *context);
uintptr_t machine_thread_pointer(void);

/* Stores the registers by their DWARF numbers. */
void machine_save_registers(const ucontext_t *context, uint64_t *registers);

#endif
