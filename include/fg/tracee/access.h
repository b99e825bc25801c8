/* Checks whether ptrace is allowed, without attaching. A check fails with the cause and the
 * remedy. */
#ifndef FG_TRACEE_ACCESS_H
#define FG_TRACEE_ACCESS_H

#include <sys/types.h>

#include "fg/base/error.h"

/* Passes if the thread may be traced, or has exited. */
bool fg_access_check_thread(pid_t pid, pid_t tid, struct fg_error *error);

/* Passes if a process may still be traced once it has executed this file. */
bool fg_access_check_program(const char *path, struct fg_error *error);

/* Whether we may trace only our own descendants. */
bool fg_access_needs_ancestor(void);

/* Whether executing the file grants privileges, which a process that we trace would not get. */
bool fg_access_is_privileged(const char *path);

#endif
