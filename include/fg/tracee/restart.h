/* Undoes the effect of a stop on the system call that the thread was in. */
#ifndef FG_TRACEE_RESTART_H
#define FG_TRACEE_RESTART_H

#include "fg/tracee/stop.h"

/* Makes the call return what it would have returned without the stop. That can take as long as the
 * call itself. Meanwhile the thread's registers are changed, so the caller must survive to release
 * it. */
void fg_restart_syscall(struct fg_stop *stop);

/* For a thread that has just executed a program. If being traced may have cost it privileges, it
 * will execute the program again once it is released, before the program has made a system call.
 * False if that is needed and cannot be done. */
bool fg_restart_exec(struct fg_stop *stop);

#endif
