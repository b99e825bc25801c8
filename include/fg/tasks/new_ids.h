/* Notices new threads and processes without listing any: the kernel hands out ids in rising order,
 * and tells the last one. */
#ifndef FG_TASKS_NEW_IDS_H
#define FG_TASKS_NEW_IDS_H

#include "fg/base/array.h"
#include <stdint.h>
#include <sys/types.h>

struct fg_birth {
    pid_t tid;
    pid_t pid;
    pid_t parent; /* of the process */
};

struct fg_unseen_id {
    pid_t tid;
    uint64_t time; /* of the first look */
};

struct fg_births {
    int descriptor;
    pid_t last_id;
    /* Given out, but perhaps to a thread that was still being made. */
    FG_ARRAY(struct fg_unseen_id) unseen;
    FG_ARRAY(struct fg_birth) found;
};

void fg_births_init(struct fg_births *births);
void fg_births_deinit(struct fg_births *births);

/* Replaces `found` with the threads, anybody's, that were made since the last call and still exist,
 * oldest first. False if they cannot be told so, as when there are too many. */
bool fg_births_poll(struct fg_births *births);

#endif
