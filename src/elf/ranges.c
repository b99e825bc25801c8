/* A sorted array of ranges. The highest end so far tells when a backward search can stop. */
#include "fg/elf/ranges.h"

void fg_ranges_add(struct fg_ranges *ranges, uint64_t start, uint64_t end, size_t index)
{
    FG_ARRAY_PUSH(ranges, (struct fg_range){.start = start, .end = end, .index = index});
}

void fg_ranges_add_code(struct fg_ranges *ranges, uint64_t start, uint64_t end, size_t index)
{
    /* Linkers move the code that they discard to 0 or 1, where it may overlap live code. */
    if (start > 1 && start < end)
        fg_ranges_add(ranges, start, end, index);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct fg_range *a = left;
    const struct fg_range *b = right;
    return a->start != b->start ? FG_COMPARE(a->start, b->start) : FG_COMPARE(a->index, b->index);
}

void fg_ranges_sort(struct fg_ranges *ranges)
{
    FG_ARRAY_SORT(ranges, compare_ranges);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        reach = FG_MAX(reach, ranges->items[i].end);
        ranges->items[i].reach = reach;
    }
}

size_t fg_ranges_rank(const struct fg_ranges *ranges, uint64_t address)
{
    return FG_ARRAY_RANK(ranges, start, address);
}

const struct fg_range *fg_ranges_next(const struct fg_ranges *ranges, uint64_t address,
                                      const struct fg_range *previous)
{
    size_t i = previous ? (size_t)(previous - ranges->items) : fg_ranges_rank(ranges, address);
    while (i-- > 0 && ranges->items[i].reach > address)
        if (ranges->items[i].end > address)
            return &ranges->items[i];
    return NULL;
}
