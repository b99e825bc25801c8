/* Finds stacks for the waits of one thread and state that came without. Their time is pooled by
 * length, and each pool is shared among the sampled waits of such lengths in proportion to the time
 * that these stand for. A wait belongs in part to the two pools nearest to its length, so a small
 * error in a length moves little. Times are in nanoseconds. */
#ifndef FG_OFFCPU_POOLS_H
#define FG_OFFCPU_POOLS_H

#include "fg/base/array.h"
#include "fg/event/event.h"

#define FG_POOL_COUNT 7

struct fg_pooled_wait {
    struct fg_sample *stack; /* one block from malloc, or NULL */
    uint64_t length;
    uint64_t time; /* to report for it */
    double chance; /* that such a wait comes with a stack; above 0 */
};

/* Zeroed is empty. */
struct fg_pools {
    uint64_t owed[FG_POOL_COUNT];
    FG_ARRAY(struct fg_pooled_wait) held;
};

/* `stack` is NULL for time that has found none. */
typedef void fg_pools_payee(void *context, const struct fg_sample *stack, uint64_t time);

/* Takes over the wait's stack. It is paid at once if nothing of its length is owed. */
void fg_pools_add(struct fg_pools *pools, struct fg_pooled_wait wait, fg_pools_payee *pay,
                  void *context);

/* Pays what the stacks so far can take. The rest stays owed. */
void fg_pools_share(struct fg_pools *pools, fg_pools_payee *pay, void *context);

/* Pays everything and leaves the pools empty. With `may_borrow`, lengths that were never sampled
 * go to the nearest shorter ones that were. */
void fg_pools_close(struct fg_pools *pools, bool may_borrow, fg_pools_payee *pay, void *context);

#endif
