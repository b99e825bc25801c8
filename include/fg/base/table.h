/* The hash table. It maps a hash to indexes into an array that the caller keeps, and the caller
 * compares the keys, so that one table serves every kind of key with no call through a pointer:
 *
 *     struct fg_probe probe = fg_table_probe(&table, hash);
 *     for (uint32_t index; fg_probe_next(&probe, &index);)
 *         if (same_key(&entries.items[index], key))
 *             return index;
 *     fg_table_insert(&table, hash, entries.count);
 *
 * Zeroed is empty. fg_map and fg_strings wrap it for the usual keys. */
#ifndef FG_BASE_TABLE_H
#define FG_BASE_TABLE_H

#include <stdint.h>

#include "fg/base/pages.h"
#include "fg/base/span.h"

struct fg_slot {
    uint32_t hash;
    uint32_t position; /* the index plus one; 0 in an empty slot */
};

struct fg_table {
    struct fg_slot *slots;
    uint32_t mask;
    uint32_t count;
};

/* A lookup in progress. Inserting or removing ends it. */
struct fg_probe {
    const struct fg_table *table;
    uint32_t hash;
    uint32_t slot;
};

uint32_t fg_hash_span(struct fg_span span);

static inline uint32_t fg_hash_number(uint64_t number)
{
    /* Multiplying by an odd constant mixes upwards only, so the high half is folded down first. */
    number *= UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(((number ^ (number >> 32)) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static inline struct fg_probe fg_table_probe(const struct fg_table *table, uint32_t hash)
{
    return (struct fg_probe){table, hash, hash};
}

/* Starts loading what a probe for `hash` will read first. */
static inline void fg_table_prefetch(const struct fg_table *table, uint32_t hash)
{
    if (table->slots)
        fg_prefetch(&table->slots[hash & table->mask]);
}

/* Gives the next index that was inserted with the probe's hash. */
static inline bool fg_probe_next(struct fg_probe *probe, uint32_t *index)
{
    if (!probe->table->slots)
        return false;
    for (;;) {
        struct fg_slot slot = probe->table->slots[probe->slot++ & probe->table->mask];
        if (slot.position == 0)
            return false;
        if (slot.hash == probe->hash) {
            *index = slot.position - 1;
            return true;
        }
    }
}

void fg_table_insert(struct fg_table *table, uint32_t hash, size_t index);

/* The pair must have been inserted. */
void fg_table_remove(struct fg_table *table, uint32_t hash, size_t index);

void fg_table_deinit(struct fg_table *table);

#endif
