/* roots main|thread|signal|context: spins in that place, and calls nothing meanwhile. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "burn.h"

static DISTINCT void spin(void)
{
    while (thread_seconds() < 0.15)
        for (int round = 0; round < 3000000; round++)
            __asm__ volatile("");
}

static DISTINCT void *in_thread(void *argument)
{
    spin();
    return argument;
}

static volatile sig_atomic_t is_awaited;
static volatile sig_atomic_t is_handled;

static DISTINCT void in_handler(int number)
{
    /* A thread that is preempted in timer_settime takes the first signal there. */
    if (!is_awaited || is_handled)
        return;
    spin(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    is_handled = number;
}

static DISTINCT void await_signal(void)
{
    timer_t timer;
    signal(SIGALRM, in_handler);
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    struct timespec period = {.tv_nsec = 5000000};
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    is_awaited = 1;
    while (!is_handled)
        continue;
}

static void run_in_context(void)
{
#ifdef __GLIBC__
    static char stack[1 << 16];
    ucontext_t caller;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    context.uc_link = &caller;
    makecontext(&context, spin, 0);
    swapcontext(&caller, &context);
#endif
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "thread") == 0)
        return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
    if (strcmp(argv[1], "signal") == 0)
        await_signal();
    else if (strcmp(argv[1], "context") == 0)
        run_in_context();
    else
        spin();
    return 0;
}
