/* Open addressing with linear probing. Removal shifts slots back, so there are no tombstones. */
#include "fg/base/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fg/base/memory.h"
#include "fg/base/pages.h"

enum {
    FIRST_SLOT_COUNT = 16
};

uint32_t fg_hash_span(struct fg_span span)
{
    return (uint32_t)XXH3_64bits(span.bytes, span.length);
}

static void place(struct fg_table *table, struct fg_slot slot)
{
    uint32_t at = slot.hash & table->mask;
    while (table->slots[at].position != 0)
        at = (at + 1) & table->mask;
    table->slots[at] = slot;
}

static void grow(struct fg_table *table)
{
    if (table->mask == UINT32_MAX)
        fg_out_of_memory();
    struct fg_table old = *table;
    table->mask = old.slots ? old.mask * 2 + 1 : FIRST_SLOT_COUNT - 1;
    table->slots = fg_allocate((size_t)table->mask + 1, sizeof(*table->slots));
    fg_prefer_huge_pages(table->slots, ((size_t)table->mask + 1) * sizeof(*table->slots));
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].position != 0)
            place(table, old.slots[i]);
    free(old.slots);
}

void fg_table_insert(struct fg_table *table, uint32_t hash, size_t index)
{
    if (index >= UINT32_MAX)
        fg_out_of_memory();
    /* Past three quarters full, the runs of linear probing grow long. */
    if (!table->slots || table->count >= table->mask - table->mask / 4)
        grow(table);
    place(table, (struct fg_slot){hash, (uint32_t)index + 1});
    table->count++;
}

void fg_table_remove(struct fg_table *table, uint32_t hash, size_t index)
{
    uint32_t mask = table->mask;
    uint32_t gap = hash & mask;
    while (table->slots[gap].position != index + 1 || table->slots[gap].hash != hash)
        gap = (gap + 1) & mask;

    /* A later slot of the run moves into the gap, unless that would put it before its initial slot.
     */
    for (uint32_t at = (gap + 1) & mask; table->slots[at].position != 0; at = (at + 1) & mask) {
        if (((at - table->slots[at].hash) & mask) >= ((at - gap) & mask)) {
            table->slots[gap] = table->slots[at];
            gap = at;
        }
    }
    table->slots[gap] = (struct fg_slot){0};
    table->count--;
}

void fg_table_deinit(struct fg_table *table)
{
    free(table->slots);
    *table = (struct fg_table){0};
}
