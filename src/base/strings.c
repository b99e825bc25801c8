#include "fg/base/strings.h"

static inline bool find(const struct fg_strings *strings, struct fg_span span, uint32_t hash,
                        uint32_t *id)
{
    struct fg_probe probe = fg_table_probe(&strings->table, hash);
    while (fg_probe_next(&probe, id))
        if (fg_span_equals(fg_strings_get(strings, *id), span))
            return true;
    return false;
}

uint32_t fg_strings_intern(struct fg_strings *strings, struct fg_span span)
{
    uint32_t hash = fg_hash_span(span);
    uint32_t id;
    if (find(strings, span, hash, &id))
        return id;
    fg_table_insert(&strings->table, hash, strings->spans.count);
    FG_ARRAY_PUSH(&strings->spans,
                  (struct fg_span){fg_arena_copy(&strings->arena, span), span.length});
    return (uint32_t)strings->spans.count - 1;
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
