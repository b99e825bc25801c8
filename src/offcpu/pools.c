#include "pools.h"

#include <stdlib.h>

#include "fg/base/number.h"

/* The length at the middle of the first pool. The others follow by factors of four. */
#define SHORTEST (16 * FG_MICROSECOND)

/* Shares among few stacks lean towards counts, and away from lengths. */
#define BATCH 64

/* The part of a wait that belongs to a pool. The parts add up to 1. */
static double part_in(size_t pool, uint64_t length)
{
    double ratio = (double)length / (double)(SHORTEST << 2 * pool);
    if (ratio < 1)
        return pool == 0 ? 1 : FG_MAX(0.0, (4 * ratio - 1) / 3);
    return pool == FG_POOL_COUNT - 1 ? 1 : FG_MAX(0.0, (4 - ratio) / 3);
}

static double claim_on(size_t pool, const struct fg_pooled_wait *wait)
{
    return part_in(pool, wait->length) * (double)wait->length / wait->chance;
}

static double all_claims_on(const struct fg_pools *pools, size_t pool)
{
    double claims = 0;
    for (size_t index = 0; index < pools->held.count; index++)
        claims += claim_on(pool, &pools->held.items[index]);
    return claims;
}

static void divide(struct fg_pools *pools, size_t pool)
{
    double claims = all_claims_on(pools, pool);
    double owed = (double)pools->owed[pool];
    for (size_t index = 0; claims > 0 && index < pools->held.count; index++) {
        struct fg_pooled_wait *wait = &pools->held.items[index];
        /* Rounded up, so that nothing is left over. */
        double claim = claim_on(pool, wait);
        uint64_t share = (uint64_t)(owed * claim / claims) + (claim > 0);
        share = FG_MIN(share, pools->owed[pool]);
        wait->time += share;
        pools->owed[pool] -= share;
    }
}

/* With `keeps_latest`, the last stack of each pool stays, in case no other follows. */
static void pay_held(struct fg_pools *pools, bool keeps_latest, fg_pools_payee *pay, void *context)
{
    size_t latest[FG_POOL_COUNT] = {0}; /* counted from 1 */
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
        divide(pools, pool);
        for (size_t index = 0; keeps_latest && index < pools->held.count; index++)
            if (part_in(pool, pools->held.items[index].length) >= 0.5)
                latest[pool] = index + 1;
    }
    size_t kept = 0;
    for (size_t index = 0; index < pools->held.count; index++) {
        struct fg_pooled_wait wait = pools->held.items[index];
        if (wait.time > 0)
            pay(context, wait.stack, wait.time);
        wait.time = 0;
        bool is_kept = false;
        for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
            is_kept |= latest[pool] == index + 1;
        if (is_kept)
            pools->held.items[kept++] = wait;
        else
            free(wait.stack);
    }
    pools->held.count = kept;
}

static void owe(struct fg_pools *pools, struct fg_pooled_wait wait)
{
    uint64_t left = wait.time;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++) {
        double part = part_in(pool, wait.length);
        uint64_t share = FG_MIN(left, (uint64_t)(part * (double)wait.time) + (part > 0));
        pools->owed[pool] += share;
        left -= share;
    }
}

void fg_pools_add(struct fg_pools *pools, struct fg_pooled_wait wait, fg_pools_payee *pay,
                  void *context)
{
    if (!wait.stack) {
        owe(pools, wait);
        return;
    }
    bool has_claim = false;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        has_claim |= pools->owed[pool] > 0 && claim_on(pool, &wait) > 0;
    if (!has_claim) {
        pay(context, wait.stack, wait.time);
        free(wait.stack);
        return;
    }
    FG_ARRAY_PUSH(&pools->held, wait);
    if (pools->held.count >= BATCH)
        fg_pools_share(pools, pay, context);
}

void fg_pools_share(struct fg_pools *pools, fg_pools_payee *pay, void *context)
{
    pay_held(pools, true, pay, context);
}

void fg_pools_close(struct fg_pools *pools, bool may_borrow, fg_pools_payee *pay, void *context)
{
    for (size_t pool = FG_POOL_COUNT - 1; may_borrow && pool > 0; pool--) {
        if (all_claims_on(pools, pool) > 0)
            continue;
        pools->owed[pool - 1] += pools->owed[pool];
        pools->owed[pool] = 0;
    }
    pay_held(pools, false, pay, context);
    uint64_t left = 0;
    for (size_t pool = 0; pool < FG_POOL_COUNT; pool++)
        left += pools->owed[pool];
    if (left > 0)
        pay(context, NULL, left);
    FG_ARRAY_FREE(&pools->held);
    *pools = (struct fg_pools){0};
}
