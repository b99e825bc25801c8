/* A thread that waits in vfork wakes only for SIGKILL. The kernel turns any other fatal signal into
 * that, but not for a thread that has been asked to stop, and the request cannot be taken back. */
#ifndef FG_SOURCE_PTRACE_VFORK_H
#define FG_SOURCE_PTRACE_VFORK_H

#include <sys/types.h>

/* The signal that would have ended such a thread's process by now, or 0. */
int fg_vfork_overdue_signal(pid_t pid, pid_t tid);

#endif
