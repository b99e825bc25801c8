/* The distinct waits of a process's goroutines, each with the time that is yet to be written. Any
 * number of goroutines that wait in one place make one sample. */
#ifndef FG_RUNTIME_GO_WAITS_H
#define FG_RUNTIME_GO_WAITS_H

#include "parked.h"

struct fg_go_wait {
    uint64_t time;    /* in nanoseconds */
    uint64_t holders; /* the goroutines that were last seen in it */
    uint32_t reason;
    bool is_whole;
    size_t count;
    uint64_t addresses[]; /* as in struct fg_parked */
};

/* Zeroed is empty. */
struct fg_go_waits {
    struct fg_map by_hash;
    size_t size; /* of them all, in bytes */
};

void fg_go_waits_deinit(struct fg_go_waits *waits);

/* The wait that `parked` is in. It lasts until a flush finds that it has no holders. */
struct fg_go_wait *fg_go_waits_find(struct fg_go_waits *waits, struct fg_parked parked);

typedef void fg_go_wait_taker(void *context, const struct fg_go_wait *wait, uint64_t microseconds);

/* Passes on the time of the waits that have ended or, with `is_all`, of every wait. */
void fg_go_waits_flush(struct fg_go_waits *waits, bool is_all, fg_go_wait_taker *take,
                       void *context);

#endif
