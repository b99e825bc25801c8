/* Spins for ever under 601 frames of 1 KB, on a coroutine's stack that has no guard page. */
#include <stdlib.h>
#include <ucontext.h>

#include "burn.h"

#define STACK_BYTES (4 << 20)

static DISTINCT void spin(void)
{
    burn(1e9);
}

static DISTINCT void descend(int frames) /* NOLINT(misc-no-recursion) */
{
    char locals[1000];
    if (frames > 0)
        descend(frames - 1);
    else
        spin();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

static DISTINCT void at_the_root(void)
{
    descend(600);
    __asm__ volatile("");
}

int main(void)
{
    static char stack[STACK_BYTES];
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&coroutine, at_the_root, 0);
    return setcontext(&coroutine);
}
