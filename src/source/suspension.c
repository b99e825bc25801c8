#include "fg/source/suspension.h"

#include <signal.h>
#include <sys/signalfd.h>

static sigset_t suspending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGTTIN);
    sigaddset(&signals, SIGTTOU);
    return signals;
}

void fg_suspension_defer(void)
{
    sigset_t signals = suspending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void fg_suspension_allow(void)
{
    sigset_t signals = suspending_signals();
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

int fg_suspension_watch(void)
{
    sigset_t signals = suspending_signals();
    return signalfd(-1, &signals, SFD_CLOEXEC);
}
