/* Works out when the time in each sample of an off-CPU or wall-clock stream was spent. A sample is
 * placed once the line of totals after its own has been read. Times are in nanoseconds. */
#ifndef FG_FOLD_WAITS_H
#define FG_FOLD_WAITS_H

#include "collector.h"

struct fg_interval {
    uint64_t start;
    uint64_t end;
};

struct fg_timed_wait {
    struct fg_sample_info info; /* its weight is in microseconds */
    size_t sequence;
    const struct fg_profile *stacks; /* with `node`, for fg_restore_stack */
    fg_node node;
    uint32_t place;    /* a hash of its frames up to [blocked] or [runnable]; 0 if it has neither */
    bool is_part;      /* known to be one unbroken part of a long wait */
    bool is_continued; /* running time of which a part was placed in the second before */

    /* Once it is placed, its weight lies evenly over `span`, but for the holes. */
    struct fg_interval span;
    size_t first_hole;
    size_t hole_count;
};

/* Time in which a thread is known to have done something else. */
struct fg_hole {
    uint64_t start;
    uint64_t end;
    uint64_t earlier; /* the length of the thread's holes before this one */
};

struct fg_wait_list {
    struct fg_timed_wait *items;
    size_t count;
    size_t capacity;
};

/* Zeroed is empty. */
struct fg_waits {
    struct fg_wait_list held;
    struct fg_wait_list placed; /* in the order in which they were read */
    FG_ARRAY(struct fg_hole) holes;
    struct fg_profile *stacks[3]; /* of the samples read in this second and in the two before */
    size_t sequence;
};

void fg_waits_deinit(struct fg_waits *waits);

/* Whether the collector's current stack is of a thread that was blocked or runnable. */
bool fg_is_waiting(const struct fg_collector *collector);

/* Holds a sample whose stack is the collector's current one. `is_late` is for one that is older
 * than the last line of totals, as a part of a wait is that was held until its waker was known. */
void fg_waits_hold(struct fg_waits *waits, const struct fg_collector *collector,
                   struct fg_sample_info info, bool is_late);

/* Replaces `placed` with the held samples up to `second.end`. Call it once for each line of totals,
 * with the time from the line before, and at the end of the stream with an end of UINT64_MAX. With
 * `may_cross`, a later sample that began before the end gives up that part. */
void fg_waits_place(struct fg_waits *waits, struct fg_interval second, bool may_cross);

/* The part of a placed sample's weight that lies in `interval`. The parts in adjacent intervals add
 * up exactly. */
fg_weight fg_wait_weight_in(const struct fg_waits *waits, const struct fg_timed_wait *wait,
                            struct fg_interval interval);

#endif
