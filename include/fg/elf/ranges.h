/* Address ranges, which may nest or overlap, each standing for an index that the caller keeps. */
#ifndef FG_ELF_RANGES_H
#define FG_ELF_RANGES_H

#include <stdint.h>

#include "fg/base/array.h"

struct fg_range {
    uint64_t start;
    uint64_t end;
    uint64_t reach; /* the highest end of this range and those before it */
    size_t index;
};

/* Zeroed is empty; FG_ARRAY_FREE frees it. */
struct fg_ranges {
    struct fg_range *items;
    size_t count;
    size_t capacity;
};

void fg_ranges_add(struct fg_ranges *ranges, uint64_t start, uint64_t end, size_t index);

/* The same for a range from DWARF, unless it is empty or is of code that the linker discarded. */
void fg_ranges_add_code(struct fg_ranges *ranges, uint64_t start, uint64_t end, size_t index);

/* Call it after adding and before looking up. */
void fg_ranges_sort(struct fg_ranges *ranges);

/* How many ranges start at or before `address`. */
size_t fg_ranges_rank(const struct fg_ranges *ranges, uint64_t address);

/* Gives the ranges that hold `address`, latest start first, and then NULL. `previous` is NULL at
 * first, and afterwards the last answer. */
const struct fg_range *fg_ranges_next(const struct fg_ranges *ranges, uint64_t address,
                                      const struct fg_range *previous);

#endif
