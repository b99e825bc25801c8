/* What the timer source's agent needs from the processor: system calls without libc, and the
 * registers in a signal handler's context. The implementation is linked into the agent, so it may
 * use only libc, and must be async-signal-safe.
 *
 * The processor's own header defines:
 *
 *   FG_ARCH_ELF_MACHINE    e_machine of the programs that the agent can be loaded into
 *   FG_ARCH_AUDIT          the `arch` that a seccomp filter sees
 *   FG_ARCH_LOADER         part of the file name of glibc's dynamic loader
 *   FG_ARCH_PAGE_BYTES     the page size
 *   FG_ARCH_ADDRESS_LIMIT  the end of the user addresses that the kernel maps by default
 *   fg_raw_syscall         a system call with six arguments, which returns -errno on failure */
#ifndef FG_ARCH_AGENT_H
#define FG_ARCH_AGENT_H

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
#include "fg/arch/x86_64/agent_abi.h"
#else
#error "the agent does not support this processor"
#endif

/* The argument of rt_sigaction, which differs from libc's struct sigaction. */
struct fg_kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Adds the trampoline through which the handler returns, if this processor needs one. */
void fg_sigaction_set_restorer(struct fg_kernel_sigaction *action);

/* When two signals are delivered together, the second one's context is the entry of the first one's
 * handler. This returns the context of the code that was really running. */
const ucontext_t *fg_context_interrupted(const ucontext_t *context);

uintptr_t fg_context_stack_pointer(const ucontext_t *context);

/* Stores the registers in the order of enum fg_register. */
void fg_context_save_registers(const ucontext_t *context, uint64_t *registers);

/* Calls `function` with its stack pointer at `top`, which is aligned to 16. */
void fg_call_on_stack(void *argument, void (*function)(void *), void *top);

/* The calling thread's TLS base. */
uintptr_t fg_thread_pointer(void);

#endif
