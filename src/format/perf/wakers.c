/* A long wait is written in parts, each second, and only its last part can name the waker. So the
 * earlier ones are held until that comes, and are then added with its waker. Parts with one stack
 * are added up, so a thread that never wakes takes no more memory as time passes. */
#include "wakers.h"

#include "fg/base/number.h"
#include "fg/reader/scan.h"

/* "[not-woken]" and "--", which come first in a part. */
#define MARK_COUNT 2

struct part {
    struct part *earlier;
    struct fg_sink_sample sample;
    const struct fg_named_frame *frames[];
};

/* The module is "waker", then ":PID/TID" for a thread, then "#NUMBER" for a wait in parts. */
bool fg_perf_parse_waker(const struct fg_frame_text *frame, struct fg_perf_waker *waker)
{
    struct fg_span number = frame->module;
    struct fg_span ids = fg_span_split(&number, '#');
    if (!fg_span_is(fg_span_split(&ids, ':'), "waker"))
        return false;
    *waker = (struct fg_perf_waker){
        .thread.name = frame->symbol.length > 0 ? frame->symbol : fg_span_of("[unknown]"),
        .is_awaited = ids.length == 0 && fg_span_is(frame->symbol, "[not-woken]"),
    };
    waker->thread.pid = fg_span_split(&ids, '/');
    waker->thread.tid = ids;
    return number.length == 0 || fg_parse_decimal(number, &waker->wait);
}

const struct fg_named_frame *fg_perf_name_waker(struct fg_sink *sink,
                                                const struct fg_perf_waker *waker)
{
    struct fg_named_thread thread = {0};
    if (waker->thread.pid.length > 0)
        thread = fg_sink_thread(sink, &waker->thread);
    /* A copy, since the profile's own text may move when a name is added. */
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_buffer_add(&name, thread.is_shown ? fg_profile_text(sink->frames.profile, thread.name)
                                         : waker->thread.name);
    struct fg_frame_text text = {.symbol = fg_buffer_span(&name), .is_final = true};
    return fg_frame_set_name(&sink->frames, &text);
}

static void free_parts(struct part *part)
{
    while (part) {
        struct part *earlier = part->earlier;
        free(part);
        part = earlier;
    }
}

void fg_open_waits_deinit(struct fg_open_waits *waits)
{
    for (size_t index = 0; index < waits->parts.entries.count; index++)
        free_parts(waits->parts.entries.items[index].pointer);
    fg_map_deinit(&waits->parts);
}

static size_t frames_size(size_t depth)
{
    return depth * sizeof(const struct fg_named_frame *);
}

static bool extend(struct part *part, const struct fg_sink_sample *sample)
{
    if (!part || part->sample.thread.name != sample->thread.name ||
        part->sample.depth != sample->depth ||
        sample->weight > FG_WEIGHT_LIMIT - FG_MIN(part->sample.weight, FG_WEIGHT_LIMIT) ||
        memcmp((const void *)part->frames, (const void *)sample->frames,
               frames_size(sample->depth)) != 0)
        return false;
    part->sample.weight += sample->weight;
    part->sample.observations += sample->observations;
    part->sample.time = sample->time;
    return true;
}

/* --from and --to count from the start of the first sample, so the timeline is told of that. */
static bool announce(struct fg_sink *sink, struct fg_sink_sample sample, struct fg_error *error)
{
    if (!sink->timeline || sink->stream.has_sample)
        return true;
    if (sink->stream.has_intervals)
        sample.time -=
            (uint64_t)FG_MIN(sample.weight * FG_MICROSECOND / FG_WEIGHT_ONE, sample.time);
    sample.weight = sample.observations = 0;
    return fg_sink_add(sink, &sample, error);
}

static bool hold(struct fg_open_waits *waits, struct fg_sink *sink,
                 const struct fg_sink_sample *sample, uint64_t wait, struct fg_error *error)
{
    if (!announce(sink, *sample, error))
        return false;
    struct fg_map_entry *entry = fg_map_put(&waits->parts, wait);
    if (extend(entry->pointer, sample))
        return true;
    struct part *part = fg_allocate(1, sizeof(*part) + frames_size(sample->depth));
    *part = (struct part){entry->pointer, *sample};
    memcpy((void *)part->frames, (const void *)sample->frames, frames_size(sample->depth));
    part->sample.frames = part->frames;
    entry->pointer = part;
    return true;
}

/* Adds the parts with the first `count` frames of `last` in place of their marks. */
static bool add_woken(struct fg_sink *sink, const struct part *part,
                      const struct fg_sink_sample *last, size_t count, struct fg_error *error)
{
    FG_ARRAY(const struct fg_named_frame *) frames = {0};
    bool is_added = true;
    for (; is_added && part; part = part->earlier) {
        frames.count = 0;
        for (size_t index = 0; index < count; index++)
            FG_ARRAY_PUSH(&frames, last->frames[index]);
        for (size_t index = MARK_COUNT; index < part->sample.depth; index++)
            FG_ARRAY_PUSH(&frames, part->frames[index]);
        struct fg_sink_sample sample = part->sample;
        sample.frames = frames.items;
        sample.depth = frames.count;
        is_added = fg_sink_add(sink, &sample, error);
    }
    FG_ARRAY_FREE(&frames);
    return is_added;
}

bool fg_open_waits_add(struct fg_open_waits *waits, struct fg_sink *sink,
                       const struct fg_sink_sample *sample, const struct fg_perf_waker *waker,
                       struct fg_error *error)
{
    /* Windows that end at any sample leave no moment at which to release the parts. */
    if (sink->writes_windows && !sink->stream.has_intervals)
        return fg_sink_add(sink, sample, error);
    if (waker->is_awaited && sample->depth >= MARK_COUNT)
        return hold(waits, sink, sample, waker->wait, error);
    struct part *parts = fg_map_pointer(&waits->parts, waker->wait);
    size_t divider = 1;
    while (parts && divider < sample->depth &&
           sample->frames[divider] != parts->frames[MARK_COUNT - 1])
        divider++;
    /* Without the divider, the sample was cut short within its waker. */
    if (!parts || divider >= sample->depth)
        return fg_sink_add(sink, sample, error);
    fg_map_remove(&waits->parts, waker->wait);
    bool is_added = add_woken(sink, parts, sample, divider + 1, error);
    free_parts(parts);
    return is_added && fg_sink_add(sink, sample, error);
}

bool fg_open_waits_release(struct fg_open_waits *waits, struct fg_sink *sink,
                           struct fg_error *error)
{
    bool is_added = true;
    for (size_t index = 0; index < waits->parts.entries.count; index++)
        for (const struct part *part = waits->parts.entries.items[index].pointer; is_added && part;
             part = part->earlier)
            is_added = fg_sink_add(sink, &part->sample, error);
    fg_open_waits_deinit(waits);
    return is_added;
}
