/* The shared memory, and the two ways in which an agent gets it: see FG_AGENT_VARIABLE. */
#ifndef FG_SOURCE_TIMER_SHARE_H
#define FG_SOURCE_TIMER_SHARE_H

#include <poll.h>

#include "fg/agent/channel.h"
#include "fg/base/error.h"
#include "trust.h"

/* The listening socket, and the callers that have yet to send the secret. */
#define FG_SHARE_WATCH_COUNT 17

struct fg_share {
    struct fg_channel *channel;
    char *address; /* the value for FG_AGENT_VARIABLE */
    int memory;
    int sockets[FG_SHARE_WATCH_COUNT];
    size_t calls;
    char secret[FG_AGENT_WORD_LENGTH + 1];
};

/* fg_share_deinit must follow, even after a failure. It tells the agents to stop. */
bool fg_share_init(struct fg_share *share, uint64_t period, struct fg_error *error);
void fg_share_deinit(struct fg_share *share);

/* The first fills in FG_SHARE_WATCH_COUNT entries for poll; the second acts on the outcome, and
 * never waits. It tells `trust` of each user who gets the memory. */
void fg_share_watch(const struct fg_share *share, struct pollfd *watches);
void fg_share_serve(struct fg_share *share, const struct pollfd *watches, struct fg_trust *trust);

#endif
