/* Closing a descriptor that another process has chosen. That can block for as long as the sender
 * likes: a FUSE file is flushed to its server, and a socket may linger. */
#ifndef FG_SOURCE_TIMER_CLOSER_H
#define FG_SOURCE_TIMER_CLOSER_H

#include <pthread.h>

#include "fg/base/array.h"

/* Zeroed is ready. */
struct fg_closer {
    FG_ARRAY(pthread_t) threads;
};

/* Does not wait for those that are still blocked. */
void fg_closer_deinit(struct fg_closer *closer);

/* Closes it on a thread of its own. While hundreds are blocked, it is left open instead. */
void fg_closer_close(struct fg_closer *closer, int descriptor);

#endif
