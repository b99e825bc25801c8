/* The kernel gives a setuid program no privileges if it is executed while an unprivileged process
 * traces it, and nothing shows from outside that a running thread is entering exec. */
#ifndef FG_SOURCE_PTRACE_SETUID_H
#define FG_SOURCE_PTRACE_SETUID_H

#include "stop.h"

/* For a thread that has just executed a program. If that may have lost privileges, the thread will
 * execute it again once it is released, before the program has made a system call. False if that
 * was needed and cannot be done. */
bool fg_setuid_execute_again(struct fg_stop *stop);

#endif
