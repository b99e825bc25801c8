#include "timeline.h"

#include <inttypes.h>

/* Only minified code has functions this far along a line, and there the line tells nothing. */
#define MINIFIED_COLUMN 200

void fg_timeline_deinit(struct fg_timeline *timeline)
{
    fg_facts_deinit(&timeline->facts);
    FG_ARRAY_FREE(&timeline->calls);
    FG_ARRAY_FREE(&timeline->threads);
    FG_ARRAY_FREE(&timeline->samples);
}

static bool is_anonymous(struct fg_span name)
{
    static const char *const names[] = {
        "",         "(anonymous)", "(anonymous function)", "<anonymous>", "<module>",
        "<lambda>", "<genexpr>",   "<listcomp>",           "<dictcomp>",  "<setcomp>",
    };
    for (size_t i = 0; i < FG_COUNT(names); i++)
        if (fg_span_is(name, names[i]))
            return true;
    return false;
}

static void add_place(struct fg_buffer *place, const struct fg_script_function *function)
{
    struct fg_span file = function->file;
    if (fg_span_starts_with(file, "file://"))
        file = fg_span_drop(file, strlen("file://"));
    else if (fg_span_starts_with(file, "data:")) /* the rest is the whole script */
        file = fg_span_of("data");
    fg_buffer_add(place, file);
    if (function->line < 1)
        return;
    fg_buffer_printf(place, "%s%" PRId64, file.length > 0 ? ":" : "", function->line);
    if (function->column > MINIFIED_COLUMN)
        fg_buffer_printf(place, ":%" PRId64, function->column);
}

const struct fg_named_frame *fg_timeline_frame(struct fg_timeline *timeline,
                                               const struct fg_script_function *function)
{
    FG_AUTO_BUFFER struct fg_buffer place = {0};
    if (timeline->sink->options->shows_source || is_anonymous(function->name))
        add_place(&place, function);
    struct fg_frame_text text = {
        .symbol = function->name.length > 0 ? function->name : fg_span_of("(anonymous)"),
        .source = fg_buffer_span(&place),
        .code = function->code,
    };
    return fg_frame_set_name(&timeline->sink->frames, &text);
}

uint32_t fg_timeline_call(struct fg_timeline *timeline, uint32_t caller,
                          const struct fg_named_frame *frame)
{
    FG_ARRAY_PUSH(&timeline->calls, (struct fg_timeline_call){frame, caller});
    return (uint32_t)timeline->calls.count;
}

void fg_timeline_begin_thread(struct fg_timeline *timeline, const struct fg_thread_text *text)
{
    FG_ARRAY_PUSH(&timeline->threads, fg_sink_thread(timeline->sink, text));
}

void fg_timeline_add(struct fg_timeline *timeline, struct fg_timeline_sample sample)
{
    sample.thread = (uint32_t)timeline->threads.count - 1;
    sample.order = timeline->samples.count;
    FG_ARRAY_PUSH(&timeline->samples, sample);
}

static int compare_samples(const void *left, const void *right)
{
    const struct fg_timeline_sample *a = left;
    const struct fg_timeline_sample *b = right;
    return a->start != b->start ? FG_COMPARE(a->start, b->start) : FG_COMPARE(a->order, b->order);
}

static bool add_samples(struct fg_timeline *timeline, struct fg_error *error)
{
    FG_ARRAY(const struct fg_named_frame *) frames = {0};
    bool is_added = true;
    for (size_t i = 0; is_added && i < timeline->samples.count; i++) {
        const struct fg_timeline_sample *sample = &timeline->samples.items[i];
        frames.count = 0;
        for (uint32_t stack = sample->stack; stack != FG_EMPTY_STACK;) {
            FG_ARRAY_PUSH(&frames, timeline->calls.items[stack - 1].frame);
            stack = timeline->calls.items[stack - 1].caller;
        }
        struct fg_sink_sample whole = {
            .thread = timeline->threads.items[sample->thread],
            .frames = frames.items,
            .depth = frames.count,
            .weight = sample->weight,
            .observations = sample->observations,
            .has_time = timeline->has_time,
            .time = sample->start,
        };
        is_added = fg_sink_add(timeline->sink, &whole, error);
    }
    FG_ARRAY_FREE(&frames);
    return is_added;
}

bool fg_timeline_finish(struct fg_timeline *timeline, const char *origin, struct fg_error *error)
{
    if (timeline->samples.count == 0) {
        if (timeline->sink->why_empty.count == 0)
            fg_buffer_add_text(&timeline->sink->why_empty,
                               "the profile holds no samples; record for longer");
        return true;
    }
    FG_ARRAY_SORT(&timeline->samples, compare_samples);
    uint64_t end = 0;
    for (size_t i = 0; i < timeline->samples.count; i++)
        end = FG_MAX(end, timeline->samples.items[i].end);
    fg_set_duration_fact(&timeline->facts, end - timeline->samples.items[0].start);

    if (add_samples(timeline, error))
        return fg_sink_end_part(timeline->sink, &timeline->facts, origin, error);
    fg_error_locate(error, "%s", origin);
    return false;
}
