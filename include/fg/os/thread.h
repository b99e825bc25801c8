/* fg-record's own threads. */
#ifndef FG_OS_THREAD_H
#define FG_OS_THREAD_H

#include <pthread.h>

#include "fg/base/error.h"

/* Starts a thread with every signal blocked, so that none is delivered where it is not expected. */
bool fg_thread_start(void *(*run)(void *), void *context, pthread_t *thread,
                     struct fg_error *error);

/* Asks that the calling thread, and those that it starts, get a CPU as soon as they wake. */
void fg_raise_priority(void);

/* Whether such a thread then preempts an ordinary one, even one that has only just woken. */
bool fg_wakeups_preempt(void);

#endif
