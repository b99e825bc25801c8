/* Taking a channel from one connection, whatever its peer has sent: see fg/agent/handover.h. */
#ifndef FG_SOURCE_TIMER_GREETING_H
#define FG_SOURCE_TIMER_GREETING_H

#include <stdbool.h>
#include <sys/socket.h>

#include "closer.h"
#include "fg/agent/channel.h"
#include "fg/agent/handover.h"

/* How much of a channel is mapped at first: all that a brief or idle process uses. */
#define FG_FIRST_MAPPING_SIZE (256 * FG_KIB)

struct fg_arrival {
    int link;
    struct ucred peer; /* as it was when it connected */
    unsigned listener; /* which socket it came by */

    /* The rest is what was received. */
    struct fg_greeting greeting;
    bool has_privilege_proof;
    struct fg_channel *channel;
};

enum fg_reception {
    FG_RECEIVED,          /* the channel is mapped, and is the caller's */
    FG_RECEIVED_NOTHING,  /* and nothing can come now */
    FG_RECEIVED_UNUSABLE, /* with the secret; the link must go to the closer */
    FG_RECEIVED_FOREIGN,  /* without it; likewise */
};

/* Shuts the link to further messages, and reads what it has. Never blocks, and leaves it open. */
enum fg_reception fg_greeting_receive(struct fg_arrival *arrival, const char *secret,
                                      struct fg_closer *closer);

/* Whether the process that connected has been reaped, even if another has its pid by now.
 * Always false before Linux 6.5. */
bool fg_arrival_is_reaped(const struct fg_arrival *arrival);

#endif
