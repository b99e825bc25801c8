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

/* Its value is "FILTERS:SECRET:PID:UID:NAMESPACE:PERIOD:PATH", with decimal numbers.
 *   FILTERS    two digits: how many seccomp filters are known to allow the registration
 *   SECRET     proves that a sender belongs to the command, even once it has exited
 *   PID, UID   fg-record's
 *   NAMESPACE  the inode of fg-record's pid namespace, or 0
 *   PERIOD     nanoseconds of CPU time for each unit of weight
 *   PATH       of a socket. Its last component is also the name of an abstract socket. */
#define FG_AGENT_VARIABLE "FG_AGENT"
#define FG_SECRET_LENGTH 32
#define FG_MOST_FILTERS 99

/* A root process sends this uid in SCM_CREDENTIALS, which the kernel allows only with CAP_SETUID.
 * That distinguishes it from a root process that has dropped its capabilities. */
#define FG_PRIVILEGE_PROOF_UID 65533

struct fg_handshake {
    char secret[FG_SECRET_LENGTH];
    uint64_t time;    /* orders two execs of one process that use different sockets */
    uint64_t is_fork; /* the parent has counted this process in its `forks` */
};

#endif
