/* The timeouts that start again when a call is made again: those that are relative, and that the
 * kernel does not count down for a restart as it does for poll, select, futex and nanosleep. */
#ifndef FG_SOURCE_PTRACE_TIMEOUT_H
#define FG_SOURCE_PTRACE_TIMEOUT_H

#include "stop.h"

struct fg_timeout {
    uint64_t length; /* in nanoseconds; 0 if the call has none, or does not wait */
    long result;     /* of a call that times out having done nothing */
    bool is_unknown; /* one may be running, of a length that is not known */
};

/* `stop` is NULL if the thread is not stopped. */
struct fg_timeout fg_timeout_of(pid_t pid, pid_t tid, struct fg_stop *stop,
                                const struct fg_syscall *call);

/* Whether the call's timeout, if it has one, belongs to its descriptor. */
bool fg_timeout_is_a_setting(const struct fg_syscall *call);

#endif
