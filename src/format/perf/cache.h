/* Frame lines that have been read before. Most lines of a recording have, so this is where the
 * reader spends its time. Zeroed is empty. */
#ifndef FG_FORMAT_PERF_CACHE_H
#define FG_FORMAT_PERF_CACHE_H

#include "fg/format/frames.h"

struct fg_perf_line {
    const struct fg_named_frame *frame;

    /* The last two lines that came next, latest first. A function mostly has the same caller again,
     * and checking that guess needs no search for the line's end and no hash. */
    struct fg_perf_line *successors[2];

    uint32_t length;
    char bytes[]; /* with the line end */
};

struct fg_perf_cache {
    struct fg_table table;
    struct fg_arena arena;
    FG_ARRAY(struct fg_perf_line *) lines;
    size_t size;
};

static inline struct fg_span fg_perf_line_text(const struct fg_perf_line *line)
{
    return (struct fg_span){line->bytes, line->length};
}

static inline void fg_perf_line_precede(struct fg_perf_line *line, struct fg_perf_line *next)
{
    if (line->successors[0] != next)
        line->successors[1] = line->successors[0];
    line->successors[0] = next;
}

/* Whether `text` starts with `line`, which may be NULL. */
static inline bool fg_perf_line_starts(const struct fg_perf_line *line, struct fg_span text)
{
    return line && line->length <= text.length &&
           memcmp(line->bytes, text.bytes, line->length) == 0;
}

/* `hash` is fg_hash_span(text). */
static inline struct fg_perf_line *fg_perf_cache_find(const struct fg_perf_cache *cache,
                                                      struct fg_span text, uint32_t hash)
{
    struct fg_probe probe = fg_table_probe(&cache->table, hash);
    for (uint32_t index; fg_probe_next(&probe, &index);)
        if (fg_span_equals(fg_perf_line_text(cache->lines.items[index]), text))
            return cache->lines.items[index];
    return NULL;
}

/* The result lasts until the cache is trimmed. */
struct fg_perf_line *fg_perf_cache_add(struct fg_perf_cache *cache, struct fg_span text,
                                       uint32_t hash, const struct fg_named_frame *frame);

/* Forgets everything if the cache has grown large: addresses can go on changing for ever while the
 * stacks stay the same. */
void fg_perf_cache_trim(struct fg_perf_cache *cache);

void fg_perf_cache_deinit(struct fg_perf_cache *cache);

#endif
