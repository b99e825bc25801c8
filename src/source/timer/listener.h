/* The sockets to which processes send their channels: see fg/agent/handover.h. */
#ifndef FG_SOURCE_TIMER_LISTENER_H
#define FG_SOURCE_TIMER_LISTENER_H

#include "fg/base/error.h"
#include "greeting.h"

/* An abstract socket, which a chroot does not hide, and a file, which a network namespace does not.
 */
#define FG_LISTENER_COUNT 2

struct fg_listener {
    int sockets[FG_LISTENER_COUNT]; /* -1 for one that could not be made */
    char *path;
    char *address; /* the value for FG_AGENT_VARIABLE */
    char secret[FG_SECRET_LENGTH + 1];
    FG_ARRAY(struct fg_arrival) silent; /* connected, and yet to send; the oldest first */
    size_t most_silent;
    struct fg_closer closer;
    uint64_t unusable_channels;
};

/* The socket's file is put beside `agent`, which every sampled program can reach.
 * fg_listener_deinit must follow, even after a failure. */
bool fg_listener_init(struct fg_listener *listener, const char *agent, uint64_t period,
                      struct fg_error *error);
void fg_listener_deinit(struct fg_listener *listener);

/* Takes over the arrival's channel. Its link is open only during the call. */
typedef void fg_arrival_taker(void *context, const struct fg_arrival *arrival);

/* Hands over every channel that was sent before the call; those of one pid and one socket in the
 * order of connecting. Never blocks. Returns how many connections there were, or that are stuck. */
size_t fg_listener_serve(struct fg_listener *listener, fg_arrival_taker *take, void *context);

#endif
