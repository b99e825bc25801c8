/* Starts fg-record's own threads, with small stacks and all signals blocked. */
#include "fg/os/thread.h"

#include <errno.h>
#include <signal.h>

/* The default follows ulimit -s, and all of it counts against ulimit -v. */
#define STACK_SIZE ((size_t)1 << 20)

bool fg_thread_start(void *(*run)(void *), void *context, pthread_t *thread, struct fg_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (cause == EAGAIN)
        return fg_fail(error, "cannot start a thread: out of memory (ulimit -v), or too many "
                              "processes (ulimit -u)");
    return cause == 0 || fg_fail_errno(error, cause, "cannot start a thread");
}
