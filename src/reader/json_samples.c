/* Buffers the samples of one JSON document and gives them to the sink in time order. A document
 * lists one thread after another, but --from, --to and --every need all threads merged by time. */
#include "fg/reader/json_samples.h"

#include <inttypes.h>

#include "fg/base/number.h"
#include "fg/base/sort.h"

/* Only minified code has functions this far along a line, and there the line number alone does not
 * identify one. */
#define MINIFIED_COLUMN 200

/* Bounds the memory that slicing takes, however long the profile. */
#define SLICE_LIMIT 1000000

/* Two bytes of JSON can refer to a stack of any depth, so a small hostile file could take hours to
 * fold. V8's stacks are at most 255 frames deep, and a sample takes about eight bytes. */
#define FRAME_ALLOWANCE ((uint64_t)32 << 20)
#define FRAMES_PER_BYTE 64

void fg_samples_deinit(struct fg_samples *samples)
{
    fg_facts_deinit(&samples->facts);
    FG_ARRAY_FREE(&samples->stacks);
    FG_ARRAY_FREE(&samples->threads);
    FG_ARRAY_FREE(&samples->list);
    FG_ARRAY_FREE(&samples->places);
}

static const char *const anonymous_names[] = {
    "",          "(anonymous)", "(anonymous function)", "<anonymous>", "<module>", "<lambda>",
    "<genexpr>", "<listcomp>",  "<dictcomp>",           "<setcomp>",   NULL,
};

static void add_location(struct fg_buffer *location, const struct fg_script_function *function)
{
    struct fg_span file = function->file;
    if (fg_span_starts_with(file, "data:")) /* the rest is the whole script */
        file = fg_span_of("data");
    fg_span_skip(&file, "file://");
    fg_buffer_add(location, file);
    if (function->line < 1)
        return;
    fg_buffer_printf(location, "%s%" PRId64, file.length > 0 ? ":" : "", function->line);
    if (function->column > MINIFIED_COLUMN)
        fg_buffer_printf(location, ":%" PRId64, function->column);
}

const struct fg_named_frame *fg_samples_name_frame(struct fg_samples *samples,
                                                   const struct fg_script_function *function)
{
    FG_AUTO_BUFFER struct fg_buffer location = {0};
    if (samples->sink->options->shows_source ||
        fg_span_matches_any(function->name, fg_span_is, anonymous_names))
        add_location(&location, function);
    struct fg_frame_text text = {
        .symbol = function->name.length > 0 ? function->name : fg_span_of("(anonymous)"),
        .source = fg_buffer_span(&location),
        .code = function->code,
    };
    return fg_frame_set_name(&samples->sink->frames, &text);
}

uint32_t fg_samples_push_frame(struct fg_samples *samples, uint32_t caller,
                               const struct fg_named_frame *frame)
{
    struct fg_stack_node node = {frame, caller, 1, fg_frame_size(&samples->sink->frames, frame)};
    if (caller != FG_EMPTY_STACK) {
        node.depth += samples->stacks.items[caller - 1].depth;
        node.text_size += samples->stacks.items[caller - 1].text_size;
    }
    FG_ARRAY_PUSH(&samples->stacks, node);
    return (uint32_t)samples->stacks.count;
}

void fg_samples_begin_thread(struct fg_samples *samples, const struct fg_thread_text *text)
{
    FG_ARRAY_PUSH(&samples->threads, fg_sink_thread(samples->sink, text));
}

void fg_samples_add(struct fg_samples *samples, struct fg_buffered_sample sample)
{
    sample.thread = (uint32_t)samples->threads.count - 1;
    FG_ARRAY_PUSH(&samples->list, sample);
}

static void add_to_sum(struct fg_samples *samples, struct fg_buffered_sample sample)
{
    FG_ARRAY_EXTEND(&samples->places, (size_t)sample.stack + 1);
    uint32_t *place = &samples->places.items[sample.stack];
    if (*place == 0 || samples->list.items[*place - 1].thread != sample.thread) {
        FG_ARRAY_PUSH(&samples->list, sample);
        *place = (uint32_t)samples->list.count;
        return;
    }
    struct fg_buffered_sample *sum = &samples->list.items[*place - 1];
    sum->weight += sample.weight;
    sum->observations += sample.observations;
    sum->start = FG_MIN(sum->start, sample.start);
    sum->end = FG_MAX(sum->end, sample.end);
}

void fg_samples_accumulate(struct fg_samples *samples, struct fg_buffered_sample sample)
{
    sample.thread = (uint32_t)samples->threads.count - 1;
    if (fg_sink_needs_times(samples->sink))
        FG_ARRAY_PUSH(&samples->list, sample);
    else
        add_to_sum(samples, sample);
}

static uint64_t start_of(const void *sample)
{
    return ((const struct fg_buffered_sample *)sample)->start;
}

static uint64_t thread_and_stack_of(const void *item)
{
    const struct fg_buffered_sample *sample = item;
    return (uint64_t)sample->thread << 32 | sample->stack;
}

/* The sink assigns each sample whole to one time range, so a long sample is sliced first. */
static void slice_samples(struct fg_samples *samples)
{
    size_t count = samples->list.count;
    unsigned __int128 total = 0;
    for (size_t i = 0; i < count; i++)
        total += samples->list.items[i].end - samples->list.items[i].start;
    uint64_t slice = FG_MILLISECOND;
    while (total / slice > SLICE_LIMIT && slice < UINT64_MAX / 100)
        slice *= 10;
    for (size_t i = 0; i < count; i++) {
        struct fg_buffered_sample rest = samples->list.items[i];
        if (rest.end - rest.start <= slice)
            continue;
        fg_weight rate = rest.weight / (rest.end - rest.start);
        samples->list.items[i].end = rest.start + slice;
        samples->list.items[i].weight = rate * slice;
        fg_weight remainder = rest.weight % (rest.end - rest.start);
        samples->list.items[i].weight += remainder;
        rest.observations = 0;
        for (uint64_t end = rest.end; end - rest.start > slice;) {
            rest.start += slice;
            rest.end = FG_MIN(rest.start + slice, end);
            rest.weight = rate * (rest.end - rest.start);
            FG_ARRAY_PUSH(&samples->list, rest);
        }
    }
}

/* Adds up the samples of each thread that have one stack, so that its frames are walked once.
 * Neighbouring stacks have callers in common, so in their order the walks stay in the cache. */
static void merge_samples(struct fg_samples *samples)
{
    if (samples->places.count == 0) {
        size_t count = samples->list.count;
        samples->list.count = 0;
        for (size_t i = 0; i < count; i++)
            add_to_sum(samples, samples->list.items[i]);
    }
    FG_ARRAY_FREE(&samples->places);
    FG_ARRAY_SORT_BY(&samples->list, thread_and_stack_of);
}

static bool add_to_sink(struct fg_samples *samples, struct fg_error *error)
{
    FG_ARRAY(const struct fg_named_frame *) frames = {0};
    bool is_added = true;
    for (size_t i = 0; is_added && i < samples->list.count; i++) {
        const struct fg_buffered_sample *sample = &samples->list.items[i];
        frames.count = 0;
        for (uint32_t stack = sample->stack; stack != FG_EMPTY_STACK;) {
            FG_ARRAY_PUSH(&frames, samples->stacks.items[stack - 1].frame);
            stack = samples->stacks.items[stack - 1].caller;
        }
        struct fg_sink_sample whole = {
            .thread = samples->threads.items[sample->thread],
            .frames = frames.items,
            .depth = frames.count,
            .weight = sample->weight,
            .observations = sample->observations,
            .has_time = samples->has_time,
            .time = sample->start,
        };
        is_added = fg_sink_add(samples->sink, &whole, error);
    }
    FG_ARRAY_FREE(&frames);
    return is_added;
}

static bool check_size(const struct fg_samples *samples, size_t document_size,
                       struct fg_error *error)
{
    uint64_t frames = 0;
    for (size_t i = 0; i < samples->list.count; i++) {
        if (samples->list.items[i].stack == FG_EMPTY_STACK)
            continue;
        const struct fg_stack_node *node = &samples->stacks.items[samples->list.items[i].stack - 1];
        if (!fg_check_depth(node->depth, error) || !fg_check_stack_size(node->text_size, error))
            return false;
        frames += node->depth;
    }
    return frames <= FRAME_ALLOWANCE + FRAMES_PER_BYTE * (uint64_t)document_size ||
           fg_fail(error, "the stacks pass the limit of %d frames for each byte of the profile",
                   FRAMES_PER_BYTE);
}

bool fg_samples_finish(struct fg_samples *samples, size_t document_size, struct fg_error *error)
{
    struct fg_sink *sink = samples->sink;
    if (!check_size(samples, document_size, error))
        return fg_fail_at(error, "%s", sink->origin);
    if (samples->list.count == 0) {
        if (sink->why_empty.count == 0)
            fg_buffer_add_text(&sink->why_empty, "the profile holds no samples; record for longer");
        return true;
    }
    if (sink->timeline && !fg_facts_is(&samples->facts, "unit", "samples"))
        slice_samples(samples);
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (size_t i = 0; i < samples->list.count; i++) {
        start = FG_MIN(start, samples->list.items[i].start);
        end = FG_MAX(end, samples->list.items[i].end);
    }
    fg_set_duration_fact(&samples->facts, end - start);

    if (fg_sink_needs_times(sink))
        FG_ARRAY_SORT_BY(&samples->list, start_of);
    else
        merge_samples(samples);
    if (!add_to_sink(samples, error))
        return fg_fail_at(error, "%s", sink->origin);
    return fg_sink_end_part(sink, &samples->facts, sink->origin, error);
}
