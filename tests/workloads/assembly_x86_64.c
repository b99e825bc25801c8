/* assembly [hidden|coroutine]: spins in routines that have no unwind tables, with the kinds of
 * frame that hand-written assembly has. Each takes a number of rounds. */
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#define LOOP "1: dec %rdi\n jnz 1b\n"

/* A routine, and a function that calls it for a while. */
#define ROUTINE(name, body)                                                                        \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body ".size " #name ", . - " #name); \
    void name(long rounds);                                                                        \
    static DISTINCT void call_##name(void)                                                         \
    {                                                                                              \
        double end = thread_seconds() + 0.05;                                                      \
        double ticked_end = ticked_seconds() + 0.05;                                               \
        while (thread_seconds() < end || ticked_seconds() < ticked_end)                            \
            name(1000000);                                                                         \
    }

/* clang-format off */
ROUTINE(leaf, LOOP "ret\n")

ROUTINE(pushes,
        "push %rbx\n push %rbp\n sub $24, %rsp\n xor %ebp, %ebp\n xor %ebx, %ebx\n"
        LOOP
        "add $24, %rsp\n pop %rbp\n pop %rbx\n ret\n")

/* As in libjpeg-turbo: the frame pointer points to a copy of the stack pointer. */
ROUTINE(realigns,
        "push %rbp\n mov %rsp, %rax\n sub $4, %rsp\n and $-32, %rsp\n mov %rax, (%rsp)\n"
        "mov %rsp, %rbp\n lea -64(%rbp), %rsp\n"
        LOOP
        "mov %rbp, %rsp\n pop %rsp\n pop %rbp\n ret\n")

/* As in OpenSSL and x264: the old stack pointer is a local variable. */
ROUTINE(saves_sp,
        "mov %rsp, %rax\n push %r12\n sub $200, %rsp\n and $-64, %rsp\n mov %rax, 72(%rsp)\n"
        "xor %eax, %eax\n xor %r12d, %r12d\n"
        LOOP
        "mov 72(%rsp), %rsi\n mov -8(%rsi), %r12\n lea (%rsi), %rsp\n ret\n")

/* The way to its return leads through AVX-512 that is never run: vpermb and vpshldd. */
ROUTINE(vectors,
        "push %rbx\n lea 2f(%rip), %rbx\n"
        LOOP
        "test %rdi, %rdi\n jnz 3f\n jmp *%rbx\n"
        "3: .byte 0x62, 0xf2, 0x75, 0x48, 0x8d, 0xc2, 0x62, 0xf3, 0x75, 0x48, 0x71, 0xc2, 0x03\n"
        "2: pop %rbx\n ret\n")

/* At 3 it calls 4, which never returns since 5 does not. What follows each of those two calls
 * stands for another function's code. Its true way out calls 6. */
ROUTINE(may_fail,
        "push %rbx\n"
        LOOP
        "test %rdi, %rdi\n jnz 3f\n call 6f\n pop %rbx\n ret\n"
        "3: call 4f\n add $24, %rsp\n ret\n"
        "4: push %rax\n call 5f\n pop %rax\n ret\n"
        "5: ud2\n"
        "6: lea 7f(%rip), %rax\n jmp *%rax\n 7: ret\n")

/* Nothing on the stack leads to its caller. */
ROUTINE(hidden,
        "movq (%rsp), %xmm0\n movq %rbp, %xmm1\n xor %ebp, %ebp\n mov %rbp, (%rsp)\n"
        LOOP
        "movq %xmm1, %rbp\n movq %xmm0, (%rsp)\n ret\n")
/* clang-format on */

static DISTINCT void coroutine(void)
{
    call_leaf();
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 18];
    if (argc == 1) {
        call_leaf();
        call_pushes();
        call_realigns();
        call_saves_sp();
        call_vectors();
        call_may_fail();
    } else if (strcmp(argv[1], "hidden") == 0) {
        call_hidden();
    } else {
        __asm__ volatile("mov %0, %%rsp\n push $0\n jmp *%1"
                         :
                         : "r"(stack + sizeof(stack)), "r"(coroutine));
    }
    return EXIT_SUCCESS;
}
