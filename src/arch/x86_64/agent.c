/* Signal contexts and the sigreturn trampoline of x86-64, for the timer source's agent. */
#include "fg/arch/agent.h"

#include <stddef.h>

#define KERNEL_SA_RESTORER 0x04000000

/* Unwinders recognise a signal frame by these exact instructions, provided that no FDE covers the
 * byte before them. */
__asm__(".pushsection .text\n"
        "    nop\n"
        ".globl fg_return_from_signal\n"
        ".hidden fg_return_from_signal\n"
        "fg_return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".popsection\n");

__attribute__((visibility("hidden"))) void fg_return_from_signal(void);

__asm__(".pushsection .text\n"
        ".globl fg_call_on_stack\n"
        ".hidden fg_call_on_stack\n"
        ".type fg_call_on_stack, @function\n"
        "fg_call_on_stack:\n"
        "    pushq %rbp\n"
        "    movq %rsp, %rbp\n"
        "    movq %rdx, %rsp\n"
        "    callq *%rsi\n"
        "    leave\n"
        "    ret\n"
        ".size fg_call_on_stack, . - fg_call_on_stack\n"
        ".popsection\n");

void fg_sigaction_set_restorer(struct fg_kernel_sigaction *action)
{
    action->flags |= KERNEL_SA_RESTORER;
    action->restorer = fg_return_from_signal;
}

uintptr_t fg_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

uintptr_t fg_context_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

void fg_context_save_registers(const ucontext_t *context, uint64_t *registers)
{
    static const unsigned char places[] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    for (size_t number = 0; number < sizeof(places); number++)
        registers[number] = (uint64_t)context->uc_mcontext.gregs[places[number]];
}

/* The kernel enters a handler with rax 0, rdx pointing to the ucontext just above the return
 * address, and rsi pointing to the siginfo that follows the ucontext. */
const ucontext_t *fg_context_interrupted(const ucontext_t *context)
{
    const greg_t context_size = offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t);
    for (;;) {
        const greg_t *registers = context->uc_mcontext.gregs;
        if (registers[REG_RAX] != 0 || registers[REG_RDX] != registers[REG_RSP] + 8 ||
            registers[REG_RSI] != registers[REG_RDX] + context_size)
            return context;
        context = (const ucontext_t *)registers[REG_RDX];
    }
}
