/* Defers SIGINT, and ends the program by a signal. */
#include "fg/base/program.h"

#include <signal.h>
#include <unistd.h>

/* The handler may run on another thread than the one that reads the input. */
static _Atomic int was_interrupted;

int fg_finish(int status)
{
    if (was_interrupted)
        fg_die_of_signal(SIGINT);
    return status;
}

static void note_interrupt(int number)
{
    (void)number;
    was_interrupted = 1;
}

void fg_defer_interrupt(void)
{
    struct sigaction current;
    if (was_interrupted || sigaction(SIGINT, NULL, &current) != 0 || current.sa_handler != SIG_DFL)
        return;
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
}

bool fg_was_interrupted(void)
{
    return was_interrupted != 0;
}

void fg_die_of_signal(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    /* The first process of a container (PID 1) ignores signals that have no handler. */
    _exit(128 + number);
}
