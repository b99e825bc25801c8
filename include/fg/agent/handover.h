/* How a process gives fg-record its channel. It connects to a Unix stream socket, sends one
 * fg_greeting with the channel's sealed memfd attached, and closes both descriptors. There is no
 * answer, so nothing waits for fg-record. The kernel tells fg-record who has connected.
 *
 * A process does this as it starts, before it can shut itself into a sandbox. If fg-record is
 * behind, the process tries again when its first sample is due, with room that is kept for that.
 * So in a storm of brief processes, those that have a sample to give still get through. */
#ifndef FG_AGENT_HANDOVER_H
#define FG_AGENT_HANDOVER_H

#include <stdint.h>

/* Its value is "FILTERS:SECRET:PID:UID:NAMESPACE:PERIOD:PATH", with decimal numbers.
 *   FILTERS    two digits: how many seccomp filters are known to allow the handover
 *   SECRET     shows that a sender belongs to the command, even once it has exited
 *   PID, UID   fg-record's
 *   NAMESPACE  the inode of fg-record's pid namespace, or 0
 *   PERIOD     nanoseconds of CPU time for each unit of weight
 *   PATH       of a socket. Its last component is also the name of an abstract socket. */
#define FG_AGENT_VARIABLE "FG_AGENT"
#define FG_SECRET_LENGTH 32
#define FG_MOST_FILTERS 99

/* Root names this user in SCM_CREDENTIALS, which the kernel allows only with CAP_SETUID. That tells
 * it from a root process that has given up its capabilities. */
#define FG_PRIVILEGE_PROOF_UID 65533

struct fg_greeting {
    char secret[FG_SECRET_LENGTH];
    uint64_t time;    /* orders two programs of one process that come by different sockets */
    uint64_t is_fork; /* the parent has counted this process in its channel's `forks` */
};

#endif
