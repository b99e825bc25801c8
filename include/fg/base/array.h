/* The growable array. Zeroed is empty. Growing moves the items, so keep indexes and not pointers.
 * The macros evaluate `array` more than once. */
#ifndef FG_BASE_ARRAY_H
#define FG_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "fg/base/memory.h"

#define FG_ARRAY(type)   \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define FG_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `wanted` items in all. Afterwards `items` is never NULL. */
#define FG_ARRAY_RESERVE(array, wanted)                                                            \
    do {                                                                                           \
        size_t fg_wanted = (wanted);                                                               \
        if (__builtin_expect(fg_wanted > (array)->capacity || !(array)->items, 0))                 \
            (array)->items =                                                                       \
                fg_array_grow((array)->items, &(array)->capacity, fg_wanted, FG_ITEM_SIZE(array)); \
    } while (0)

#define FG_ARRAY_PUSH(array, ...)                            \
    do {                                                     \
        __typeof__(*(array)->items) fg_pushed = __VA_ARGS__; \
        FG_ARRAY_RESERVE(array, (array)->count + 1);         \
        (array)->items[(array)->count++] = fg_pushed;        \
    } while (0)

/* Lengthens the array with zeroed items until it has at least `wanted`. */
#define FG_ARRAY_EXTEND(array, wanted)                                  \
    do {                                                                \
        size_t fg_length = (wanted);                                    \
        if (fg_length > (array)->count) {                               \
            FG_ARRAY_RESERVE(array, fg_length);                         \
            memset((array)->items + (array)->count, 0,                  \
                   (fg_length - (array)->count) * FG_ITEM_SIZE(array)); \
            (array)->count = fg_length;                                 \
        }                                                               \
    } while (0)

#define FG_ARRAY_SORT(array, compare)                                            \
    do {                                                                         \
        if ((array)->count > 1)                                                  \
            qsort((array)->items, (array)->count, FG_ITEM_SIZE(array), compare); \
    } while (0)

static inline size_t fg_array_rank(const void *items, size_t count, size_t item_size,
                                   size_t key_offset, uint64_t value)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t key;
        memcpy(&key, (const char *)items + middle * item_size + key_offset, sizeof(key));
        if (key <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many items have a `key` of at most `value`. It is a uint64_t field, in ascending order. */
#define FG_ARRAY_RANK(array, key, value)                               \
    fg_array_rank((array)->items, (array)->count, FG_ITEM_SIZE(array), \
                  offsetof(__typeof__(*(array)->items), key), value)

#define FG_ARRAY_LAST(array) ((array)->items[(array)->count - 1])

#define FG_ARRAY_FREE(array)                \
    do {                                    \
        free((array)->items);               \
        memset(array, 0, sizeof(*(array))); \
    } while (0)

/* Negative, zero or positive, for comparison functions. */
#define FG_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
