/* Interns strings in an arena, indexed by a hash table. */
#include "fg/base/strings.h"

enum {
    /* Enough loads to keep the memory system busy, and few enough to stay in the nearest cache. */
    BATCH_SIZE = 64
};

static inline bool find(const struct fg_strings *strings, struct fg_span span, uint32_t hash,
                        uint32_t *id)
{
    struct fg_probe probe = fg_table_probe(&strings->table, hash);
    while (fg_probe_next(&probe, id))
        if (fg_span_equals(fg_strings_get(strings, *id), span))
            return true;
    return false;
}

static inline uint32_t intern(struct fg_strings *strings, struct fg_span span, uint32_t hash)
{
    uint32_t id;
    if (find(strings, span, hash, &id))
        return id;
    fg_table_insert(&strings->table, hash, strings->spans.count);
    FG_ARRAY_PUSH(&strings->spans,
                  (struct fg_span){fg_arena_copy(&strings->arena, span), span.length});
    return (uint32_t)strings->spans.count - 1;
}

uint32_t fg_strings_intern(struct fg_strings *strings, struct fg_span span)
{
    return intern(strings, span, fg_hash_span(span));
}

/* A look-up reads a slot, a span and the bytes, each found through the one before. Taking each
 * step for the whole batch lets their cache misses overlap. */
static void intern_batch(struct fg_strings *strings, const struct fg_span *spans, size_t count,
                         uint32_t *ids)
{
    uint32_t hashes[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = fg_hash_span(spans[i]);
        fg_table_prefetch(&strings->table, hashes[i]);
    }
    struct fg_span likely[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        struct fg_probe probe = fg_table_probe(&strings->table, hashes[i]);
        if (fg_probe_next(&probe, &ids[i]))
            fg_prefetch(&strings->spans.items[ids[i]]);
        else
            ids[i] = UINT32_MAX;
    }
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == UINT32_MAX)
            continue;
        likely[i] = fg_strings_get(strings, ids[i]);
        fg_prefetch(likely[i].bytes);
        fg_prefetch(likely[i].bytes + likely[i].length);
    }
    for (size_t i = 0; i < count; i++)
        if (ids[i] == UINT32_MAX || !fg_span_equals(likely[i], spans[i]))
            ids[i] = intern(strings, spans[i], hashes[i]);
}

void fg_strings_intern_all(struct fg_strings *strings, const struct fg_span *spans, size_t count,
                           uint32_t *ids)
{
    for (size_t done = 0; done < count; done += BATCH_SIZE)
        intern_batch(strings, spans + done, FG_MIN(count - done, BATCH_SIZE), ids + done);
}

bool fg_strings_find(const struct fg_strings *strings, struct fg_span span, uint32_t *id)
{
    return find(strings, span, fg_hash_span(span), id);
}

void fg_strings_deinit(struct fg_strings *strings)
{
    fg_table_deinit(&strings->table);
    fg_arena_deinit(&strings->arena);
    FG_ARRAY_FREE(&strings->spans);
}
