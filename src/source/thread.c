#include "fg/source/thread.h"

#include <signal.h>

bool fg_thread_start(void *(*run)(void *), void *context, pthread_t *thread, struct fg_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || fg_fail_errno(error, cause, "cannot start a thread");
}
