/* A stop ends a wait as a signal would. The kernel restarts most waits by itself, but some fail
 * with EINTR (see signal(7)), and a few return early with part of what they were waiting for. */
#ifndef FG_SOURCE_PTRACE_RESTART_H
#define FG_SOURCE_PTRACE_RESTART_H

#include "stop.h"

/* For a call that the stop has interrupted having done nothing: has the kernel make it again when
 * the thread is released. Where that would move its deadline or alter its result, the call is made
 * now, and this returns true with the result set. */
bool fg_restart_call(struct fg_stop *stop);

/* For io_getevents and io_uring_enter: waits for the events that are still missing. */
void fg_restart_event_wait(struct fg_stop *stop);

#endif
