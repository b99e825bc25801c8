/* A signal frame needs some kilobytes of stack, which a thread may not have to spare. So the
 * timer's signal is delivered on an alternate stack: the program's if it has one that is large
 * enough, and otherwise the agent's. sigaltstack and sigaction are interposed to hide this from the
 * program. */
#include <errno.h>

#include "agent.h"

/* Enough for the kernel's signal frame and our handler. */
#define MINIMUM_STACK_BYTES (5 * FG_KIB)

/* Enough for those on top of any reasonable handler of the program's. */
#define LARGE_STACK_BYTES (64 * FG_KIB)

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static stack_t current_stack(void)
{
    stack_t stack = no_stack;
    SYSCALL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signal_stack_install(const struct thread *thread)
{
    if (current_stack().ss_flags & SS_DISABLE)
        SYSCALL(SYS_sigaltstack, &thread->signal_stack, NULL);
}

bool signal_stack_remove(const struct thread *thread)
{
    if (atomic_load(&agent.is_forbidden[SYS_sigaltstack]))
        return false;
    return current_stack().ss_sp != thread->signal_stack.ss_sp ||
           SYSCALL(SYS_sigaltstack, &no_stack, NULL) == 0;
}

/* Keeps our signal from arriving on top of a handler that runs on an alternate stack. */
static void block_timer_in_handler(int number)
{
    struct fg_kernel_sigaction action = {0};
    SYSCALL(SYS_rt_sigaction, number, NULL, &action, sizeof(action.mask));
    if ((action.flags & SA_ONSTACK) && !(action.mask & TIMER_SIGNAL_BIT)) {
        action.mask |= TIMER_SIGNAL_BIT;
        SYSCALL(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
    }
}

static long replace_stack(struct thread *thread, const stack_t *wanted)
{
    /* Let the kernel validate the request. No sample may be taken meanwhile, since the stack may be
     * too small. */
    uint64_t mask = 0;
    SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){TIMER_SIGNAL_BIT}, &mask, sizeof(mask));
    long result = SYSCALL(SYS_sigaltstack, wanted, NULL);
    if (result == 0) {
        stack_t stack = current_stack();
        thread->program_stack = stack;
        if (stack.ss_size < MINIMUM_STACK_BYTES)
            SYSCALL(SYS_sigaltstack, &thread->signal_stack, NULL);
        else if (stack.ss_size < LARGE_STACK_BYTES &&
                 !atomic_exchange(&agent.has_small_stack, true))
            for (int number = 1; number < NSIG; number++)
                block_timer_in_handler(number);
    }
    SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
    return result;
}

static long exchange_stack(struct thread *thread, const stack_t *wanted, stack_t *old)
{
    stack_t shown = current_stack();
    if (shown.ss_sp == thread->signal_stack.ss_sp) {
        int in_use = shown.ss_flags & SS_ONSTACK;
        shown = thread->program_stack;
        shown.ss_flags = shown.ss_size > 0 ? shown.ss_flags | in_use : SS_DISABLE;
    }
    long result = wanted ? replace_stack(thread, wanted) : 0;
    if (result == 0 && old)
        *old = shown;
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

EXPORTED int sigaltstack(const stack_t *wanted, stack_t *old)
{
    long result = this_thread && !atomic_load(&agent.is_forbidden[SYS_sigaltstack])
                      ? exchange_stack(this_thread, wanted, old)
                      : fg_raw_syscall(SYS_sigaltstack, (long)wanted, (long)old, 0, 0, 0, 0);
    if (result == 0)
        return 0;
    errno = (int)-result;
    return -1;
}

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    if (!atomic_load(&agent.has_small_stack))
        return originals()->sigaction(number, wanted, old);
    struct sigaction masked;
    if (wanted && (wanted->sa_flags & SA_ONSTACK)) {
        masked = *wanted;
        masked.sa_mask.__val[0] |= TIMER_SIGNAL_BIT;
        wanted = &masked;
    }
    int result = originals()->sigaction(number, wanted, old);
    if (result == 0 && old)
        old->sa_mask.__val[0] &= ~TIMER_SIGNAL_BIT;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
