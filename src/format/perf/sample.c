/* Builds each sample from its header and the lines of its call chain.
 *
 * Nearly all the time of a large input is spent here, and nearly every frame line has been seen
 * before. So lines are cached whole, with their named frames, and each remembers the last two lines
 * that followed it. A function usually has the same caller again, and checking that prediction is
 * one memcmp, with no search for the line's end and no hash. */
#include "sample.h"

/* About what fits in the L2 cache. With more lines, a lookup costs more than a copy of the line. */
#define MANY_LINES 4096

/* About 60,000 lines. A large program's hot call sites fit, and it refills in milliseconds. */
#define CACHE_SIZE_LIMIT ((size_t)8 << 20)

static inline struct fg_span text_of(const struct fg_perf_line *line)
{
    return (struct fg_span){line->bytes, line->length};
}

static inline void set_successor(struct fg_perf_line *line, struct fg_perf_line *next)
{
    if (line->successors[0] != next)
        line->successors[1] = line->successors[0];
    line->successors[0] = next;
}

/* Whether `text` starts with `line`, which may be NULL. */
static inline bool is_next_line(const struct fg_perf_line *line, struct fg_span text)
{
    return line && line->length <= text.length &&
           memcmp(line->bytes, text.bytes, line->length) == 0;
}

/* `hash` is fg_hash_span(text). */
static inline struct fg_perf_line *cache_find(const struct fg_perf_line_cache *cache,
                                              struct fg_span text, uint32_t hash)
{
    struct fg_probe probe = fg_table_probe(&cache->table, hash);
    for (uint32_t index; fg_probe_next(&probe, &index);)
        if (fg_span_equals(text_of(cache->lines.items[index]), text))
            return cache->lines.items[index];
    return NULL;
}

static void cache_deinit(struct fg_perf_line_cache *cache)
{
    fg_table_deinit(&cache->table);
    fg_arena_deinit(&cache->arena);
    FG_ARRAY_FREE(&cache->lines);
    *cache = (struct fg_perf_line_cache){0};
}

/* The result lasts until the cache is emptied. */
static struct fg_perf_line *cache_add(struct fg_perf_line_cache *cache, struct fg_span text,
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

void fg_perf_sample_deinit(struct fg_perf_sample *sample)
{
    FG_ARRAY_FREE(&sample->frames);
    cache_deinit(&sample->chain_lines);
    cache_deinit(&sample->other_lines);
    fg_buffer_deinit(&sample->key);
}

static const struct fg_named_frame *name_frame(const struct fg_perf_sample *sample,
                                               const struct fg_frame_text *frame)
{
    struct fg_sink *sink = sample->recording->sink;
    struct fg_perf_waker waker;
    if (sample->recording->is_fg_record && fg_perf_parse_waker(frame, &waker))
        return fg_perf_name_waker(sink, &waker);
    /* A command line is no symbol, and has nothing to tidy. */
    struct fg_frame_text text = *frame;
    text.is_final |= sample->recording->is_fg_record && fg_span_is(text.module, "args");
    return fg_frame_set_name(&sink->frames, &text);
}

/* The frame that `text` describes, or NULL if it matches less than `least`. */
static struct fg_perf_line *find_frame(struct fg_perf_sample *sample,
                                       struct fg_perf_line_cache *cache, struct fg_span text,
                                       enum fg_perf_match least)
{
    uint32_t hash = fg_hash_span(text);
    struct fg_perf_line *line = cache_find(cache, text, hash);
    if (line)
        return line;
    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(fg_perf_without_line_end(text), &frame);
    if (match < least)
        return NULL;
    sample->has_modules |= match == FG_PERF_FRAME_WITH_MODULE;
    return cache_add(cache, text, hash, name_frame(sample, &frame));
}

struct fg_perf_line *fg_perf_sample_find_frame(struct fg_perf_sample *sample, struct fg_span raw)
{
    /* The innermost frame can be at any instruction, so in a large program most such lines are new
     * unless the address is removed. */
    if (sample->state == FG_PERF_AFTER_HEADER && sample->chain_lines.lines.count > MANY_LINES &&
        !sample->recording->sink->options->shows_addresses &&
        !sample->recording->sink->options->shows_modules && fg_perf_zero_address(raw, &sample->key))
        raw = fg_buffer_span(&sample->key);

    enum fg_perf_match least =
        sample->has_bare_frames ? FG_PERF_BARE_FRAME : FG_PERF_FORMATTED_FRAME;
    /* fg-record always names a module. */
    return find_frame(sample, &sample->chain_lines, raw,
                      sample->recording->is_fg_record ? FG_PERF_FRAME_WITH_MODULE : least);
}

struct fg_perf_line *fg_perf_sample_find_cached(const struct fg_perf_sample *sample,
                                                struct fg_span raw)
{
    return cache_find(&sample->chain_lines, raw, fg_hash_span(raw));
}

bool fg_perf_sample_advance(struct fg_perf_sample *sample, uint64_t time, struct fg_error *error)
{
    struct fg_sink *sink = sample->recording->sink;
    bool has_freed_names = false;
    if (sink->writes_windows && !sink->timeline->advance(sink, time, &has_freed_names, error))
        return false;
    if (has_freed_names) {
        cache_deinit(&sample->chain_lines);
        cache_deinit(&sample->other_lines);
    }
    return true;
}

void fg_perf_sample_open(struct fg_perf_sample *sample, const struct fg_perf_header *header,
                         uint64_t line_number)
{
    struct fg_perf_recording *recording = sample->recording;
    if (!fg_perf_recording_count_event(recording, header->event, 1)) {
        sample->state = FG_PERF_SKIPPING;
        return;
    }
    /* New addresses can keep coming while the stacks stay the same. */
    if (sample->chain_lines.size > CACHE_SIZE_LIMIT)
        cache_deinit(&sample->chain_lines);
    if (sample->other_lines.size > CACHE_SIZE_LIMIT)
        cache_deinit(&sample->other_lines);
    sample->state = FG_PERF_AFTER_HEADER;
    sample->line_number = line_number;
    sample->finished = (struct fg_sink_sample){
        .thread = fg_sink_thread(recording->sink, &header->thread),
        .weight = fg_perf_recording_weigh(recording, header->has_period, header->period),
        .observations = 1,
        .has_time = header->has_time,
        .time = header->time,
    };
    sample->frames.count = 0;
    sample->waker.wait = 0;
    if (header->frame.length > 0)
        sample->last_frame =
            find_frame(sample, &sample->other_lines, header->frame, FG_PERF_BARE_FRAME);
    if (sample->last_frame)
        FG_ARRAY_PUSH(&sample->frames, sample->last_frame->frame);
}

static void read_waker(struct fg_perf_sample *sample, const struct fg_perf_line *line)
{
    struct fg_frame_text frame;
    fg_perf_parse_frame(fg_perf_without_line_end(text_of(line)), &frame);
    if (!fg_perf_parse_waker(&frame, &sample->waker))
        sample->waker.wait = 0;
}

bool fg_perf_sample_add_frame(struct fg_perf_sample *sample, struct fg_perf_line *line,
                              struct fg_error *error)
{
    if (sample->state == FG_PERF_IN_CALL_CHAIN) {
        set_successor(sample->last_frame, line);
    } else {
        /* What looked like a frame on the header's line was the address of the data. */
        sample->frames.count = 0;
        sample->state = FG_PERF_IN_CALL_CHAIN;
        if (sample->recording->has_wakers)
            read_waker(sample, line);
    }
    FG_ARRAY_PUSH(&sample->frames, line->frame);
    sample->last_frame = line;

    /* Let the sink refuse a stack that is too deep now, since it may never end. */
    return sample->frames.count <= FG_DEPTH_LIMIT || fg_perf_sample_close(sample, error);
}

size_t fg_perf_sample_add_predicted(struct fg_perf_sample *sample, struct fg_span *lines)
{
    struct fg_span rest = *lines;
    struct fg_perf_line *last = sample->last_frame;
    size_t count = sample->frames.count;
    size_t room = FG_MIN(sample->frames.capacity, FG_DEPTH_LIMIT);
    while (count < room) {
        struct fg_perf_line *next = last->successors[0];
        if (!is_next_line(next, rest)) {
            next = last->successors[1];
            if (!is_next_line(next, rest))
                break;
            set_successor(last, next);
        }
        sample->frames.items[count++] = next->frame;
        rest = fg_span_drop(rest, next->length);
        last = next;
    }
    size_t added = count - sample->frames.count;
    sample->frames.count = count;
    sample->last_frame = last;
    *lines = rest;
    return added;
}

void fg_perf_sample_add_source_line(struct fg_perf_sample *sample, struct fg_span source)
{
    /* Even a source line that is not shown says whether the frame is inlined. */
    bool shows_source = sample->recording->shows_source;
    const struct fg_read_options *options = sample->recording->sink->options;
    if (!shows_source && !options->marks_all && !options->shows_modules)
        return;
    struct fg_span frame_line = fg_perf_without_line_end(text_of(sample->last_frame));
    fg_text_store(&sample->key, frame_line);
    fg_buffer_add_text(&sample->key, shows_source ? "\n+" : "\n-");
    fg_buffer_add(&sample->key, source);

    struct fg_span key = fg_buffer_span(&sample->key);
    uint32_t hash = fg_hash_span(key);
    struct fg_perf_line *line = cache_find(&sample->other_lines, key, hash);
    if (!line) {
        struct fg_frame_text text;
        fg_perf_parse_frame(frame_line, &text);
        fg_perf_parse_source_line(source, &text);
        if (!shows_source)
            text.source.length = 0;
        line = cache_add(&sample->other_lines, key, hash, name_frame(sample, &text));
    }
    FG_ARRAY_LAST(&sample->frames) = line->frame;
}

void fg_perf_sample_mark_truncated(struct fg_perf_sample *sample)
{
    bool is_flat = sample->state == FG_PERF_AFTER_HEADER && sample->frames.count > 0;
    if (!fg_perf_sample_is_open(sample) || is_flat)
        return;
    struct fg_frame_text text = {.symbol = fg_span_of("[truncated]")};
    const struct fg_named_frame *mark = fg_frame_set_name(&sample->recording->sink->frames, &text);
    if (sample->frames.count == 0 || FG_ARRAY_LAST(&sample->frames) != mark)
        FG_ARRAY_PUSH(&sample->frames, mark);
    sample->state = FG_PERF_IN_CALL_CHAIN;
}

bool fg_perf_sample_close(struct fg_perf_sample *sample, struct fg_error *error)
{
    struct fg_perf_recording *recording = sample->recording;
    bool is_open = fg_perf_sample_is_open(sample);
    recording->with_chain += sample->state == FG_PERF_IN_CALL_CHAIN;
    sample->state = FG_PERF_BETWEEN_SAMPLES;
    sample->last_frame = NULL;
    if (!is_open)
        return true;

    sample->finished.frames = sample->frames.items;
    sample->finished.depth = sample->frames.count;
    bool is_in_parts = sample->waker.wait > 0 && sample->frames.count <= FG_DEPTH_LIMIT;
    if (is_in_parts ? fg_open_waits_add(&recording->open_waits, recording->sink, &sample->finished,
                                        &sample->waker, error)
                    : fg_sink_add(recording->sink, &sample->finished, error))
        return true;
    return fg_fail_at(error, "%s:%llu", recording->sink->origin,
                      (unsigned long long)sample->line_number);
}
