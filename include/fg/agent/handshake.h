/* How a process registers its channel with fg-record. It connects to a Unix stream socket,
 * sends one handshake with the sealed memfd attached, and closes both descriptors. There is no
 * reply, so it never waits for fg-record. fg-record learns from the kernel which process connected.
 *
 * A process registers as it starts, before it can enter a sandbox. If the socket's backlog is full,
 * it tries again when its first sample is due, and may then use a reserve. So when very many short
 * processes start, those that have a sample still get through. */
#ifndef FG_AGENT_HANDSHAKE_H
#define FG_AGENT_HANDSHAKE_H

#include <stdint.h>

/* Its value is "FILTERS:SECRET:PID:UID:NAMESPACE:PERIOD:GRACE:PATH", with decimal numbers.
 *   FILTERS    two digits: how many seccomp filters are known to allow the registration
 *   SECRET     proves that a sender belongs to the command, even once it has exited
 *   PID, UID   fg-record's
 *   NAMESPACE  the inode of fg-record's pid namespace, or 0
 *   PERIOD     nanoseconds of CPU time for each unit of weight
 *   GRACE      how much of its CPU time a new thread leaves to the tracer's requests, or 0
 *   PATH       of a socket. Its last component is also the name of an abstract socket. */
#define FG_AGENT_VARIABLE "FG_AGENT"

/* If this is set, the copy of a main thread's stack goes on through the arguments, for --args. */
#define FG_ARGUMENTS_VARIABLE "FG_AGENT_ARGUMENTS"

#define FG_SECRET_LENGTH 32
#define FG_MOST_FILTERS 99

/* A root process sends this uid in SCM_CREDENTIALS, which the kernel allows only with CAP_SETUID.
 * That distinguishes it from a root process that has dropped its capabilities. */
#define FG_PRIVILEGE_PROOF_UID 65533

/* glibc reserves this signal for thread cancellation (SIGCANCEL). It lets no program handle,
 * ignore, block or wait for it, and Go's runtime does the same, so it cannot collide with the
 * program's signals. */
#define FG_AGENT_SIGNAL 32

/* The tracer requests a sample by queueing that signal, with one of these as si_errno and the
 * weight as si_int. Unless it is the last, the thread's own timer then takes none until it has run
 * for a grace period without a request. That is long enough for one to be all but certain, if the
 * tracer can still reach it. */
#define FG_AGENT_REQUEST 0x6667
#define FG_AGENT_LAST_REQUEST 0x6668

static inline uint64_t fg_agent_grace(uint64_t period)
{
    const uint64_t least = 20000000;
    return period * (12 + least / period);
}

struct fg_handshake {
    char secret[FG_SECRET_LENGTH];
    uint64_t time;    /* orders two execs of one process that use different sockets */
    uint64_t is_fork; /* the parent has counted this process in its `forks` */
};

#endif
