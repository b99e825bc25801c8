/* Finds new threads and processes without listing /proc. */
#ifndef FG_TASKS_NEW_IDS_H
#define FG_TASKS_NEW_IDS_H

#include <stdint.h>
#include <sys/types.h>

#include "fg/base/array.h"

struct fg_new_thread {
    pid_t tid;
    pid_t pid;
    pid_t parent; /* of the process */
};

struct fg_pending_id {
    pid_t tid;
    uint64_t time; /* of the first lookup */
};

struct fg_new_ids {
    int descriptor;
    pid_t last_id;
    FG_ARRAY(struct fg_pending_id) pending; /* allocated, but not yet seen in /proc */
    FG_ARRAY(struct fg_new_thread) found;
};

void fg_new_ids_init(struct fg_new_ids *ids);
void fg_new_ids_deinit(struct fg_new_ids *ids);

/* Replaces `found` with the threads of any process that were created since the last call and still
 * exist, oldest first. False if some may be missing, as when there are too many. */
bool fg_new_ids_poll(struct fg_new_ids *ids);

#endif
