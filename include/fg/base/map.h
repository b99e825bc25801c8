/* A map from a 64-bit key to a number or a pointer. Zeroed is empty. Walk `entries` to visit all;
 * removing moves the last entry into the gap, so walk backwards to remove on the way. */
#ifndef FG_BASE_MAP_H
#define FG_BASE_MAP_H

#include "fg/base/array.h"
#include "fg/base/table.h"

struct fg_map_entry {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct fg_map {
    struct fg_table table;
    FG_ARRAY(struct fg_map_entry) entries;
};

/* The entry for `key`, or NULL. It lasts until an entry is added or removed. */
static inline struct fg_map_entry *fg_map_find(const struct fg_map *map, uint64_t key)
{
    struct fg_probe probe = fg_table_probe(&map->table, fg_hash_number(key));
    for (uint32_t index; fg_probe_next(&probe, &index);)
        if (map->entries.items[index].key == key)
            return &map->entries.items[index];
    return NULL;
}

/* The pointer stored for `key`, or NULL. */
static inline void *fg_map_pointer(const struct fg_map *map, uint64_t key)
{
    const struct fg_map_entry *entry = fg_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* The entry for `key`, added with a zero value if there was none. */
struct fg_map_entry *fg_map_put(struct fg_map *map, uint64_t key) __attribute__((returns_nonnull));

void fg_map_remove(struct fg_map *map, uint64_t key);

/* Frees the map's own memory, not what its values point to. */
void fg_map_deinit(struct fg_map *map);

#endif
