/* Interned strings: each distinct run of bytes gets the next id, from 0, so an array indexed by id
 * makes a map. The copies never move and each has a NUL after it. Zeroed is empty. */
#ifndef FG_BASE_STRINGS_H
#define FG_BASE_STRINGS_H

#include "fg/base/arena.h"
#include "fg/base/array.h"
#include "fg/base/table.h"

struct fg_strings {
    struct fg_table table;
    struct fg_arena arena;
    FG_ARRAY(struct fg_span) spans;
};

uint32_t fg_strings_intern(struct fg_strings *strings, struct fg_span span);

/* As fg_strings_intern on each in turn, but faster where the strings outgrow the cache. */
void fg_strings_intern_all(struct fg_strings *strings, const struct fg_span *spans, size_t count,
                           uint32_t *ids);

bool fg_strings_find(const struct fg_strings *strings, struct fg_span span, uint32_t *id);
void fg_strings_deinit(struct fg_strings *strings);

static inline struct fg_span fg_strings_get(const struct fg_strings *strings, uint32_t id)
{
    return strings->spans.items[id];
}

static inline size_t fg_strings_count(const struct fg_strings *strings)
{
    return strings->spans.count;
}

#endif
