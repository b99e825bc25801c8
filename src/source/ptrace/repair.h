/* Undoing what a stop has done to the system call that it met. */
#ifndef FG_SOURCE_PTRACE_REPAIR_H
#define FG_SOURCE_PTRACE_REPAIR_H

#include "stop.h"

/* Sees to it that the call returns what it would have returned with no stop. That can take as long
 * as the call itself, and meanwhile the thread's registers are not its own: the caller must live to
 * release it. */
void fg_repair_call(struct fg_stop *stop);

#endif
