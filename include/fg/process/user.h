/* What another user may read, as the kernel decides it. */
#ifndef FG_PROCESS_USER_H
#define FG_PROCESS_USER_H

#include "fg/process/event.h"

struct fg_user {
    uid_t id;
    gid_t group;
};

/* Whether `user`, with no other group and no capability, can open the very file of a map event by
 * its path. Where we may not act as that user, the file must be open to everybody. */
bool fg_user_can_read(struct fg_user user, const struct fg_event *event);

#endif
