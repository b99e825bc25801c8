/* Finds stacks for those waits of one thread and state that came without. Times are in nanoseconds.
 */
#ifndef FG_OFFCPU_WAIT_BUCKETS_H
#define FG_OFFCPU_WAIT_BUCKETS_H

#include "fg/base/array.h"
#include "fg/offcpu/time_account.h"

#define FG_POOL_COUNT 25

struct fg_pooled_wait {
    struct fg_sample *stack; /* from fg_sample_copy, or NULL */
    uint64_t length;
    uint64_t time;     /* to report for it */
    double weight;     /* the time of the waits without a stack that it represents */
    unsigned kept_for; /* a bit for each pool that it stays in after a division; 0 until then */
};

/* Set the first two fields and zero the rest. */
struct fg_wait_pools {
    struct fg_time_account *account;
    enum fg_thread_state state;
    uint64_t stackless[FG_POOL_COUNT]; /* time */
    FG_ARRAY(struct fg_pooled_wait) sampled;
    unsigned seed;
};

/* Takes over the wait's stack. It is reported at once if it has no share in any pool. */
void fg_wait_pools_add(struct fg_wait_pools *pools, struct fg_pooled_wait wait);

/* Reports each pool that has a sampled wait. */
void fg_wait_pools_flush(struct fg_wait_pools *pools);

/* As a flush, but none of the stacks so far will stand for a later wait. */
void fg_wait_pools_retire(struct fg_wait_pools *pools);

/* Reports everything and frees the stacks. */
void fg_wait_pools_close(struct fg_wait_pools *pools);

#endif
