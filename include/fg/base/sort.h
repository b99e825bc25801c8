/* A radix sort, for arrays of millions of items. Its time is linear in their number. */
#ifndef FG_BASE_SORT_H
#define FG_BASE_SORT_H

#include "fg/base/array.h"

#define FG_RADIX_BITS 11

/* Inlined so that the key and the size are constants. */
static inline __attribute__((always_inline)) void
fg_sort_by_key(void *items, size_t count, size_t item_size, uint64_t (*key_of)(const void *))
{
    char *from = items;
    uint64_t varying = 0; /* the bits in which keys differ */
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t last = key_of(from + (i - 1) * item_size);
        uint64_t key = key_of(from + i * item_size);
        varying |= last ^ key;
        is_sorted &= last <= key;
    }
    if (is_sorted)
        return;

    FG_AUTO_FREE char *spare = fg_reallocate(NULL, count, item_size);
    char *to = spare;
    const uint64_t mask = (1U << FG_RADIX_BITS) - 1;
    while (varying != 0) {
        int shift = __builtin_ctzll(varying);
        varying &= ~(mask << shift);
        size_t starts[(1U << FG_RADIX_BITS) + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(key_of(from + i * item_size) >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) {
            const char *item = from + i * item_size;
            memcpy(to + starts[key_of(item) >> shift & mask]++ * item_size, item, item_size);
        }
        char *emptied = from;
        from = to;
        to = emptied;
    }
    if (from != items)
        memcpy(items, from, count * item_size);
}

/* Sorts by `uint64_t key_of(const void *item)`, and keeps the order of items with equal keys. It
 * needs as much memory again while it runs. */
#define FG_ARRAY_SORT_BY(array, key_of) \
    fg_sort_by_key((array)->items, (array)->count, FG_ITEM_SIZE(array), key_of)

#endif
