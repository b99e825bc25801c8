/* The goroutines of one process, and the time that each spends without a thread. */
#ifndef FG_RUNTIME_GO_GOROUTINES_H
#define FG_RUNTIME_GO_GOROUTINES_H

#include "waits.h"

/* One entry of allgs. The runtime never frees a g, but uses it again for a later goroutine. */
struct fg_goroutine_slot {
    struct fg_known_g g;
    struct fg_go_wait *wait; /* in which it was last seen; or NULL */
    uint64_t time;           /* up to which it has been charged */
    uint64_t active_until;
    bool is_read;     /* until then, only its fingerprint is known */
    bool is_active;   /* for the whole of this sweep */
    bool is_followed; /* it has been visited since it became active */
};

/* A place in a pass over the first `count` slots, which goes round from any of them. */
struct fg_goroutine_pass {
    size_t count;
    size_t last; /* the slot that has just had its turn */
    size_t left;
};

/* Set `reader` and `time`; the rest starts zeroed. */
struct fg_goroutines {
    struct fg_goroutine_reader reader;
    uint64_t time;         /* of the last round */
    size_t hurried_rounds; /* that are still to come */
    struct fg_go_waits waits;
    FG_ARRAY(struct fg_goroutine_slot) slots;
    size_t unread; /* slots */
    struct fg_goroutine_pass active;
    struct fg_goroutine_pass sweep;
    uint64_t sweep_start;
    size_t sweep_rounds; /* so far */
    size_t next_unread;
};

void fg_goroutines_deinit(struct fg_goroutines *goroutines);

/* Reads as many as one round may, and charges their time up to `time` to their waits. False if the
 * process cannot be read. */
bool fg_goroutines_visit(struct fg_goroutines *goroutines, uint64_t time, bool is_last);

/* Charges the rest of each one's time, up to `time`, to the wait in which it was last seen; or
 * takes back what was charged beyond that. */
void fg_goroutines_finish(struct fg_goroutines *goroutines, uint64_t time);

/* After that: no time before `time` will be charged. */
void fg_goroutines_restart(struct fg_goroutines *goroutines, uint64_t time);

#endif
