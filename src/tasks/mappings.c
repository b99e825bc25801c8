/* Sorted arrays of address ranges, with binary search. */
#include "fg/tasks/mappings.h"

struct fg_mappings {
    struct fg_mapping *items; /* sorted, and not overlapping */
    size_t count;
    size_t capacity;
    size_t references;
};

struct fg_mappings *fg_mappings_share(struct fg_mappings *mappings)
{
    if (mappings)
        mappings->references++;
    return mappings;
}

void fg_mappings_release(struct fg_mappings *mappings)
{
    if (!mappings || --mappings->references > 0)
        return;
    free(mappings->items);
    free(mappings);
}

static struct fg_mappings *unshare_mappings(struct fg_mappings *mappings)
{
    if (mappings && mappings->references == 1)
        return mappings;
    struct fg_mappings *copy = FG_NEW(struct fg_mappings);
    copy->references = 1;
    for (size_t index = 0; mappings && index < mappings->count; index++)
        FG_ARRAY_PUSH(copy, mappings->items[index]);
    fg_mappings_release(mappings);
    return copy;
}

static size_t first_ending_after(const struct fg_mappings *mappings, uint64_t address)
{
    return FG_ARRAY_RANK(mappings, end, address);
}

void fg_mappings_add(struct fg_mappings **mappings, struct fg_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    struct fg_mappings *set = unshare_mappings(*mappings);
    *mappings = set;
    FG_ARRAY_RESERVE(set, set->count + 2);

    size_t first = first_ending_after(set, mapping.start);
    size_t after = first;
    while (after < set->count && set->items[after].start < mapping.end)
        after++;

    struct fg_mapping pieces[3];
    size_t count = 0;
    if (first < after && set->items[first].start < mapping.start) {
        pieces[count] = set->items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < after && set->items[after - 1].end > mapping.end) {
        pieces[count] = set->items[after - 1];
        pieces[count++].start = mapping.end;
    }
    memmove(set->items + first + count, set->items + after, (set->count - after) * sizeof(mapping));
    memcpy(set->items + first, pieces, count * sizeof(mapping));
    set->count = set->count - (after - first) + count;
}

const struct fg_mapping *fg_mappings_find(const struct fg_mappings *mappings, uint64_t address)
{
    if (!mappings)
        return NULL;
    size_t index = first_ending_after(mappings, address);
    if (index == mappings->count || mappings->items[index].start > address)
        return NULL;
    return &mappings->items[index];
}

bool fg_mappings_overlap(const struct fg_mappings *mappings, uint64_t start, uint64_t end)
{
    if (!mappings)
        return false;
    size_t index = first_ending_after(mappings, start);
    return index < mappings->count && mappings->items[index].start < end;
}

struct fg_mapping fg_mappings_at(const struct fg_mappings *mappings, size_t index)
{
    return mappings->items[index];
}

size_t fg_mappings_count(const struct fg_mappings *mappings)
{
    return mappings ? mappings->count : 0;
}

void fg_maps_snapshot_deinit(struct fg_maps_snapshot *snapshot)
{
    FG_ARRAY_FREE(&snapshot->regions);
}

const struct fg_region *fg_maps_snapshot_find(const struct fg_maps_snapshot *snapshot,
                                              uint64_t address)
{
    size_t rank = FG_ARRAY_RANK(&snapshot->regions, start, address);
    const struct fg_region *region = rank > 0 ? &snapshot->regions.items[rank - 1] : NULL;
    return region && address < region->end ? region : NULL;
}
