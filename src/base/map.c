/* A dense array of entries, indexed by a hash table. */
#include "fg/base/map.h"

struct fg_map_entry *fg_map_put(struct fg_map *map, uint64_t key)
{
    struct fg_map_entry *entry = fg_map_find(map, key);
    if (entry)
        return entry;
    fg_table_insert(&map->table, fg_hash_number(key), map->entries.count);
    FG_ARRAY_PUSH(&map->entries, (struct fg_map_entry){.key = key});
    return &FG_ARRAY_LAST(&map->entries);
}

void fg_map_remove(struct fg_map *map, uint64_t key)
{
    struct fg_map_entry *entry = fg_map_find(map, key);
    if (!entry)
        return;
    size_t index = (size_t)(entry - map->entries.items);
    size_t last = --map->entries.count;
    fg_table_remove(&map->table, fg_hash_number(key), index);
    if (index == last)
        return;
    *entry = map->entries.items[last];
    fg_table_remove(&map->table, fg_hash_number(entry->key), last);
    fg_table_insert(&map->table, fg_hash_number(entry->key), index);
}

void fg_map_deinit(struct fg_map *map)
{
    fg_table_deinit(&map->table);
    FG_ARRAY_FREE(&map->entries);
}
