/* The sockets to which processes send their channels: see fg/agent/handshake.h. */
#ifndef FG_SOURCE_TIMER_LISTENER_H
#define FG_SOURCE_TIMER_LISTENER_H

#include <pthread.h>
#include <sys/socket.h>

#include "fg/agent/channel.h"
#include "fg/agent/handshake.h"
#include "fg/base/array.h"
#include "fg/base/error.h"

/* An abstract socket, which works in a chroot, and a file, which works in a network namespace. */
#define FG_LISTENER_COUNT 2

/* How much of a channel is mapped at first: all that a brief or idle process uses. */
#define FG_FIRST_MAPPING_SIZE (256 * FG_KIB)

struct fg_connection {
    int descriptor;
    struct ucred peer; /* as it was when it connected */
    unsigned listener; /* the socket that it connected to */

    /* The rest is what was received. */
    struct fg_handshake handshake;
    bool has_privilege_proof;
    struct fg_agent_channel *channel;
};

/* Takes ownership of the channel. The connection is open only during the call. */
typedef void fg_connection_handler(void *context, const struct fg_connection *connection);

struct fg_listener {
    int sockets[FG_LISTENER_COUNT]; /* -1 for one that could not be made */
    char *path;
    char *address; /* the value for FG_AGENT_VARIABLE */
    char secret[FG_SECRET_LENGTH + 1];
    FG_ARRAY(struct fg_connection) pending; /* connected, and yet to send; the oldest first */
    size_t most_pending;
    FG_ARRAY(pthread_t) closing_threads;
    uint64_t unusable_channels;
    fg_connection_handler *handle; /* with `context`, as given to fg_listener_serve */
    void *context;
};

/* The socket's file is put beside `agent`, which every sampled program can reach.
 * fg_listener_deinit must follow, even after a failure. */
bool fg_listener_init(struct fg_listener *listener, const char *agent, uint64_t period,
                      uint64_t grace, struct fg_error *error);
void fg_listener_deinit(struct fg_listener *listener);

/* Passes on every channel that was sent before the call; those of one pid and one socket in the
 * order of connecting. Never blocks. Returns the number of connections, including a failed one. */
size_t fg_listener_serve(struct fg_listener *listener, fg_connection_handler *handle,
                         void *context);

/* Whether the process that connected has been reaped, even if another has its pid by now.
 * Always false before Linux 6.5. */
bool fg_connection_peer_is_reaped(const struct fg_connection *connection);

#endif
