/* A signal needs some kilobytes of stack, which a thread may not have to spare. So ours arrive on
 * an alternate stack: the program's if it has one, else the agent's, which it is not shown. */
#include <errno.h>

#include "agent.h"

/* Holds the kernel's signal frame and our handler. */
#define USABLE_STACK_BYTES (5 * FG_KIB)

/* Holds those on top of any reasonable handler of the program's. */
#define ROOMY_STACK_BYTES (64 * FG_KIB)

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static stack_t current_stack(void)
{
    stack_t stack = no_stack;
    KERNEL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signal_stack_offer(const struct thread *thread)
{
    if (current_stack().ss_flags & SS_DISABLE)
        KERNEL(SYS_sigaltstack, &thread->signal_stack, NULL);
}

bool signal_stack_withdraw(const struct thread *thread)
{
    if (atomic_load(&agent.is_forbidden[SYS_sigaltstack]))
        return false;
    return current_stack().ss_sp != thread->signal_stack.ss_sp ||
           KERNEL(SYS_sigaltstack, &no_stack, NULL) == 0;
}

/* Keeps our signal from arriving on top of a handler that runs on an alternate stack. */
static void shield_handler(int number)
{
    struct kernel_action action = {0};
    KERNEL(SYS_rt_sigaction, number, NULL, &action, sizeof(action.mask));
    if ((action.flags & SA_ONSTACK) && !(action.mask & TIMER_SIGNAL_BIT)) {
        action.mask |= TIMER_SIGNAL_BIT;
        KERNEL(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask));
    }
}

static long replace_stack(struct thread *thread, const stack_t *wanted)
{
    /* The kernel judges the request, and meanwhile no sample may land on a stack too small. */
    uint64_t mask = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){TIMER_SIGNAL_BIT}, &mask, sizeof(mask));
    long result = KERNEL(SYS_sigaltstack, wanted, NULL);
    if (result == 0) {
        stack_t stack = current_stack();
        thread->declined_stack = stack;
        if (stack.ss_size < USABLE_STACK_BYTES)
            KERNEL(SYS_sigaltstack, &thread->signal_stack, NULL);
        else if (stack.ss_size < ROOMY_STACK_BYTES &&
                 !atomic_exchange(&agent.has_small_stack, true))
            for (int number = 1; number < NSIG; number++)
                shield_handler(number);
    }
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
    return result;
}

static long exchange_stack(struct thread *thread, const stack_t *wanted, stack_t *old)
{
    stack_t shown = current_stack();
    if (shown.ss_sp == thread->signal_stack.ss_sp) {
        int in_use = shown.ss_flags & SS_ONSTACK;
        shown = thread->declined_stack;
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
                      : machine_call(SYS_sigaltstack, (long)wanted, (long)old, 0, 0, 0, 0);
    if (result == 0)
        return 0;
    errno = (int)-result;
    return -1;
}

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    if (!atomic_load(&agent.has_small_stack))
        return originals()->sigaction(number, wanted, old);
    struct sigaction shielded;
    if (wanted && (wanted->sa_flags & SA_ONSTACK)) {
        shielded = *wanted;
        shielded.sa_mask.__val[0] |= TIMER_SIGNAL_BIT;
        wanted = &shielded;
    }
    int result = originals()->sigaction(number, wanted, old);
    if (result == 0 && old)
        old->sa_mask.__val[0] &= ~TIMER_SIGNAL_BIT;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
