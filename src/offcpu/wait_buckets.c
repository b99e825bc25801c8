/* While only some switches come with a stack, the time of the other waits is pooled by length. Each
 * pool is divided among the sampled waits of such lengths, in proportion to the time that each
 * represents: its own over its probability of being sampled. A wait belongs in part to the two
 * pools nearest to its length, so a small error in a length moves little time. */
#include "wait_buckets.h"

#include "fg/base/number.h"

/* The length at the middle of the first pool. The others follow by factors of four. */
#define SHORTEST (16 * FG_MICROSECOND)

/* Sampled waits to collect before dividing. With few, shares follow counts rather than lengths. */
#define BATCH 64

/* The part of a wait that belongs to a pool. The parts add up to 1. */
static double part_in(size_t pool, uint64_t length)
{
    double ratio = (double)length / (double)(SHORTEST << 2 * pool);
    if (ratio < 1)
        return pool == 0 ? 1 : FG_MAX(0.0, (4 * ratio - 1) / 3);
    return pool == FG_POOL_COUNT - 1 ? 1 : FG_MAX(0.0, (4 - ratio) / 3);
}

static double weight_in(size_t pool, const struct fg_pooled_wait *wait)
{
    return part_in(pool, wait->length) * wait->weight;
}

static double total_weight(const struct fg_wait_pools *pools, size_t pool)
{
    double total = 0;
    for (size_t index = 0; index < pools->sampled.count; index++)
        total += weight_in(pool, &pools->sampled.items[index]);
    return total;
}

/* Moves a share of `*from` to `*to`. It is rounded up, so that the shares leave nothing over. */
static void move_share(uint64_t *from, uint64_t *to, double share, bool has_share)
{
    uint64_t amount = FG_MIN(*from, (uint64_t)share + has_share);
    *from -= amount;
    *to += amount;
}

static void divide(struct fg_wait_pools *pools, size_t pool)
{
    double total = total_weight(pools, pool);
    double time = (double)pools->stackless[pool];
    for (size_t index = 0; total > 0 && index < pools->sampled.count; index++) {
        struct fg_pooled_wait *wait = &pools->sampled.items[index];
        double weight = weight_in(pool, wait);
        move_share(&pools->stackless[pool], &wait->time, time * weight / total, weight > 0);
    }
}

/* The last stack of each pool stays, in case no other follows. */
void fg_wait_pools_flush(struct fg_wait_pools *pools)
{
    size_t latest[FG_POOL_COUNT] = {0}; /* counted from 1 */
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
        divide(pools, pool);
        for (size_t index = 0; index < pools->sampled.count; index++)
            if (part_in(pool, pools->sampled.items[index].length) >= 0.5)
                latest[pool] = index + 1;
    }
    size_t kept = 0;
    for (size_t index = 0; index < pools->sampled.count; index++) {
        struct fg_pooled_wait wait = pools->sampled.items[index];
        fg_time_account_report(pools->account, pools->state, wait.stack, wait.time);
        wait.time = 0;
        bool is_kept = false;
        for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
            is_kept |= latest[pool] == index + 1;
        if (is_kept)
            pools->sampled.items[kept++] = wait;
        else
            free(wait.stack);
    }
    pools->sampled.count = kept;
}

void fg_wait_pools_retire(struct fg_wait_pools *pools)
{
    fg_wait_pools_flush(pools);
    while (pools->sampled.count > 0)
        free(pools->sampled.items[--pools->sampled.count].stack);
}

void fg_wait_pools_add(struct fg_wait_pools *pools, struct fg_pooled_wait wait)
{
    if (!wait.stack) {
        double time = (double)wait.time;
        for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
            double part = part_in(pool, wait.length);
            move_share(&wait.time, &pools->stackless[pool], part * time, part > 0);
        }
        return;
    }
    bool has_share = false;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        has_share |= pools->stackless[pool] > 0 && weight_in(pool, &wait) > 0;
    if (!has_share) {
        fg_time_account_report(pools->account, pools->state, wait.stack, wait.time);
        free(wait.stack);
        return;
    }
    FG_ARRAY_PUSH(&pools->sampled, wait);
    if (pools->sampled.count >= BATCH)
        fg_wait_pools_flush(pools);
}

void fg_wait_pools_close(struct fg_wait_pools *pools)
{
    fg_wait_pools_flush(pools);
    uint64_t left = 0;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        left += pools->stackless[pool];
    fg_time_account_report(pools->account, pools->state, NULL, left);
    for (size_t index = 0; index < pools->sampled.count; index++)
        free(pools->sampled.items[index].stack);
    free(pools->sampled.items);
    *pools = (struct fg_wait_pools){pools->account, pools->state};
}
