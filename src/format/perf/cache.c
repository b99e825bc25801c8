#include "cache.h"

/* About 60,000 lines. A large program's hot call sites fit, and it refills in milliseconds. */
#define SIZE_LIMIT ((size_t)8 << 20)

struct fg_perf_line *fg_perf_cache_add(struct fg_perf_cache *cache, struct fg_span text,
                                       uint32_t hash, const struct fg_named_frame *frame)
{
    size_t size = sizeof(struct fg_perf_line) + text.length;
    struct fg_perf_line *line = fg_arena_allocate(&cache->arena, size);
    line->frame = frame;
    line->length = (uint32_t)text.length;
    memcpy(line->bytes, text.bytes, text.length);

    fg_table_insert(&cache->table, hash, cache->lines.count);
    FG_ARRAY_PUSH(&cache->lines, line);
    cache->size += size;
    return line;
}

void fg_perf_cache_trim(struct fg_perf_cache *cache)
{
    if (cache->size > SIZE_LIMIT)
        fg_perf_cache_deinit(cache);
}

void fg_perf_cache_deinit(struct fg_perf_cache *cache)
{
    fg_table_deinit(&cache->table);
    fg_arena_deinit(&cache->arena);
    FG_ARRAY_FREE(&cache->lines);
    *cache = (struct fg_perf_cache){0};
}
