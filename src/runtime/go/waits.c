/* Waits are kept by a hash of their stack and reason. */
#include "waits.h"

#include "fg/base/number.h"

/* Beyond either, a new wait keeps only its innermost frame. That bounds the output of a flush. */
#define MOST_WAITS 16384
#define MOST_BYTES ((size_t)8 << 20)

static size_t size_of(size_t count)
{
    return sizeof(struct fg_go_wait) + count * sizeof(uint64_t);
}

void fg_go_waits_deinit(struct fg_go_waits *waits)
{
    for (size_t index = 0; index < waits->by_hash.entries.count; index++)
        free(waits->by_hash.entries.items[index].pointer);
    fg_map_deinit(&waits->by_hash);
}

static uint64_t hash_of(const struct fg_parked *parked)
{
    uint64_t hash = fg_go_mix(0, 2 * (uint64_t)parked->reason + parked->is_whole);
    for (size_t index = 0; index < parked->count; index++)
        hash = fg_go_mix(hash, parked->addresses[index]);
    return hash;
}

struct fg_go_wait *fg_go_waits_find(struct fg_go_waits *waits, struct fg_parked parked)
{
    uint64_t hash = hash_of(&parked);
    if (!fg_map_find(&waits->by_hash, hash) &&
        (waits->by_hash.entries.count >= MOST_WAITS || waits->size >= MOST_BYTES)) {
        parked.count = 1;
        parked.is_whole = false;
        hash = hash_of(&parked);
    }
    struct fg_map_entry *entry = fg_map_put(&waits->by_hash, hash);
    if (!entry->pointer) {
        struct fg_go_wait *wait = entry->pointer = fg_allocate(1, size_of(parked.count));
        wait->reason = parked.reason;
        wait->is_whole = parked.is_whole;
        wait->count = parked.count;
        memcpy(wait->addresses, parked.addresses, parked.count * sizeof(uint64_t));
        waits->size += size_of(parked.count);
    }
    return entry->pointer;
}

void fg_go_waits_flush(struct fg_go_waits *waits, bool is_all, fg_go_wait_taker *take,
                       void *context)
{
    for (size_t index = waits->by_hash.entries.count; index-- > 0;) {
        struct fg_map_entry entry = waits->by_hash.entries.items[index];
        struct fg_go_wait *wait = entry.pointer;
        if ((is_all || wait->holders == 0) && wait->time >= FG_MICROSECOND) {
            take(context, wait, wait->time / FG_MICROSECOND);
            wait->time %= FG_MICROSECOND;
        }
        if (wait->holders == 0) {
            waits->size -= size_of(wait->count);
            free(wait);
            fg_map_remove(&waits->by_hash, entry.key);
        }
    }
}
