/* While only some switches come with a stack, the time of the other waits is pooled by length. Each
 * pool is divided among the sampled waits of such lengths, in proportion to the time that each
 * represents. A wait belongs in part to the two pools nearest to its length, so a small error in a
 * length moves little time.
 *
 * A pool is divided at least once a second, often among very few waits, and that alone would follow
 * their number rather than their time. So one of them, drawn in proportion to its weight, stays for
 * the next division. This is iterated sampling importance resampling, whose expected shares are
 * right however few waits each division has. */
#include "wait_buckets.h"

#include <math.h>

#include "fg/base/number.h"
#include "fg/base/table.h"

/* The length at the middle of the first pool. There are two pools to an octave. The probability
 * that a wait is sampled is known only roughly, but it differs little within so narrow a pool. */
#define SHORTEST (4 * FG_MICROSECOND)

/* Sampled waits to collect before dividing. */
#define BATCH 64

/* A pool that has had no stack is merged into one that has, if that is this near. At the end there
 * is no better one to wait for. */
#define MERGE_DISTANCE 1
#define LAST_MERGE_DISTANCE 4

static double middle_of(size_t pool)
{
    return (double)(SHORTEST << pool / 2) * (pool % 2 ? M_SQRT2 : 1);
}

/* No pool before this one has a part of the wait. */
static size_t pool_below(uint64_t length)
{
    size_t pool = 0;
    for (; length >= 2 * SHORTEST && pool + 2 < FG_POOL_COUNT; length /= 2)
        pool += 2;
    return pool;
}

/* The part of a wait that belongs to a pool. The parts add up to 1. */
static double part_in(size_t pool, uint64_t length)
{
    double ratio = (double)length / middle_of(pool);
    if (ratio < 1)
        return pool == 0 ? 1 : FG_MAX(0.0, (M_SQRT2 * ratio - 1) / (M_SQRT2 - 1));
    return pool == FG_POOL_COUNT - 1 ? 1 : FG_MAX(0.0, (M_SQRT2 - ratio) / (M_SQRT2 - 1));
}

static double weight_in(size_t pool, const struct fg_pooled_wait *wait)
{
    if (wait->kept_for && !(wait->kept_for >> pool & 1))
        return 0;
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

/* Returns the index of a wait, counted from 1; or 0 if the pool has none. */
static size_t draw(struct fg_wait_pools *pools, size_t pool)
{
    double left = total_weight(pools, pool) * rand_r(&pools->seed) / RAND_MAX;
    size_t drawn = 0;
    for (size_t index = 0; left >= 0 && index < pools->sampled.count; index++) {
        double weight = weight_in(pool, &pools->sampled.items[index]);
        drawn = weight > 0 ? index + 1 : drawn;
        left -= weight;
    }
    return drawn;
}

static void report(struct fg_wait_pools *pools)
{
    /* Threads must not all draw alike. */
    pools->seed ^= fg_hash_number(pools->account->time);
    size_t drawn[FG_POOL_COUNT];
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
        divide(pools, pool);
        drawn[pool] = draw(pools, pool);
    }
    size_t kept = 0;
    for (size_t index = 0; index < pools->sampled.count; index++) {
        struct fg_pooled_wait wait = pools->sampled.items[index];
        fg_time_account_report(pools->account, pools->state, wait.stack, wait.time);
        wait.time = wait.kept_for = 0;
        for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
            wait.kept_for |= (unsigned)(drawn[pool] == index + 1) << pool;
        if (wait.kept_for)
            pools->sampled.items[kept++] = wait;
        else
            free(wait.stack);
    }
    pools->sampled.count = kept;
}

static void merge_into_neighbours(struct fg_wait_pools *pools, size_t pool, size_t farthest)
{
    for (size_t distance = 0; pools->stackless[pool] > 0 && distance <= farthest; distance++) {
        size_t shorter = pool - distance;
        size_t longer = pool + distance;
        bool has_shorter = distance <= pool && total_weight(pools, shorter) > 0;
        bool has_longer = longer < FG_POOL_COUNT && total_weight(pools, longer) > 0;
        if (!has_shorter && !has_longer)
            continue;
        uint64_t time = pools->stackless[pool];
        pools->stackless[pool] = 0;
        pools->stackless[has_shorter ? shorter : longer] += time / 2;
        pools->stackless[has_longer ? longer : shorter] += time - time / 2;
        return;
    }
}

static void merge_and_report(struct fg_wait_pools *pools, size_t farthest)
{
    if (pools->sampled.count == 0)
        return;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        merge_into_neighbours(pools, pool, farthest);
    report(pools);
}

void fg_wait_pools_flush(struct fg_wait_pools *pools)
{
    merge_and_report(pools, MERGE_DISTANCE);
    for (size_t index = 0; pools->state == FG_BLOCKED && index < pools->sampled.count; index++)
        fg_time_account_renew_waker(pools->account, pools->sampled.items[index].stack);
}

void fg_wait_pools_retire(struct fg_wait_pools *pools)
{
    merge_and_report(pools, LAST_MERGE_DISTANCE);
    while (pools->sampled.count > 0)
        free(pools->sampled.items[--pools->sampled.count].stack);
}

static bool is_near_stackless_time(const struct fg_wait_pools *pools,
                                   const struct fg_pooled_wait *wait, size_t distance)
{
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
        if (weight_in(pool, wait) == 0)
            continue;
        size_t last = FG_MIN(pool + distance, FG_POOL_COUNT - 1);
        for (size_t near = pool - FG_MIN(pool, distance); near <= last; near++)
            if (pools->stackless[near] > 0)
                return true;
    }
    return false;
}

static bool is_first_in_a_pool(const struct fg_wait_pools *pools, const struct fg_pooled_wait *wait)
{
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        if (weight_in(pool, wait) > 0 && total_weight(pools, pool) == 0)
            return true;
    return false;
}

void fg_wait_pools_add(struct fg_wait_pools *pools, struct fg_pooled_wait wait)
{
    if (!wait.stack) {
        double time = (double)wait.time;
        for (size_t pool = pool_below(wait.length); wait.time > 0 && pool < FG_POOL_COUNT; pool++) {
            double part = part_in(pool, wait.length);
            move_share(&wait.time, &pools->stackless[pool], part * time, part > 0);
        }
        return;
    }
    if (!is_near_stackless_time(pools, &wait, MERGE_DISTANCE)) {
        fg_time_account_report(pools->account, pools->state, wait.stack, wait.time);
        wait.time = 0;
        /* Its stack may still be needed for the last merge. */
        if (!is_near_stackless_time(pools, &wait, LAST_MERGE_DISTANCE) ||
            !is_first_in_a_pool(pools, &wait)) {
            free(wait.stack);
            return;
        }
    }
    FG_ARRAY_PUSH(&pools->sampled, wait);
    if (pools->sampled.count >= BATCH)
        report(pools);
}

void fg_wait_pools_close(struct fg_wait_pools *pools)
{
    fg_wait_pools_retire(pools);
    uint64_t left = 0;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        left += pools->stackless[pool];
    fg_time_account_report(pools->account, pools->state, NULL, left);
    free(pools->sampled.items);
    *pools = (struct fg_wait_pools){pools->account, pools->state};
}
