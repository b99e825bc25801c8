#include "batch.h"

#include <inttypes.h>

#include "fg/base/number.h"

/* Only minified code has functions this far along a line, and there the line tells nothing. */
#define MINIFIED_COLUMN 200

/* Bounds the memory that slicing takes, however long the profile. */
#define SLICE_LIMIT 1000000

/* Two bytes can stand for a sample of any depth. V8's are at most 255 frames deep, and take eight.
 */
#define FREE_FRAMES ((uint64_t)32 << 20)
#define FRAMES_PER_BYTE 64

void fg_batch_deinit(struct fg_batch *batch)
{
    fg_facts_deinit(&batch->facts);
    FG_ARRAY_FREE(&batch->calls);
    FG_ARRAY_FREE(&batch->threads);
    FG_ARRAY_FREE(&batch->samples);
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

const struct fg_named_frame *fg_batch_frame(struct fg_batch *batch,
                                            const struct fg_script_function *function)
{
    FG_AUTO_BUFFER struct fg_buffer place = {0};
    if (batch->sink->options->shows_source || is_anonymous(function->name))
        add_place(&place, function);
    struct fg_frame_text text = {
        .symbol = function->name.length > 0 ? function->name : fg_span_of("(anonymous)"),
        .source = fg_buffer_span(&place),
        .code = function->code,
    };
    return fg_frame_set_name(&batch->sink->frames, &text);
}

uint32_t fg_batch_call(struct fg_batch *batch, uint32_t caller, const struct fg_named_frame *frame)
{
    struct fg_batch_call call = {frame, caller, 1, fg_frame_size(&batch->sink->frames, frame)};
    if (caller != FG_EMPTY_STACK) {
        call.depth += batch->calls.items[caller - 1].depth;
        call.text_size += batch->calls.items[caller - 1].text_size;
    }
    FG_ARRAY_PUSH(&batch->calls, call);
    return (uint32_t)batch->calls.count;
}

void fg_batch_begin_thread(struct fg_batch *batch, const struct fg_thread_text *text)
{
    FG_ARRAY_PUSH(&batch->threads, fg_sink_thread(batch->sink, text));
}

void fg_batch_add(struct fg_batch *batch, struct fg_batch_sample sample)
{
    sample.thread = (uint32_t)batch->threads.count - 1;
    sample.order = batch->samples.count;
    FG_ARRAY_PUSH(&batch->samples, sample);
}

static int compare_samples(const void *left, const void *right)
{
    const struct fg_batch_sample *a = left;
    const struct fg_batch_sample *b = right;
    return a->start != b->start ? FG_COMPARE(a->start, b->start) : FG_COMPARE(a->order, b->order);
}

/* The sink cuts between samples, so a long stretch would fall wholly on one side of a cut. */
static void slice_samples(struct fg_batch *batch)
{
    size_t count = batch->samples.count;
    unsigned __int128 total = 0;
    for (size_t i = 0; i < count; i++)
        total += batch->samples.items[i].end - batch->samples.items[i].start;
    uint64_t slice = FG_MILLISECOND;
    while (total / slice > SLICE_LIMIT && slice < UINT64_MAX / 100)
        slice *= 10;
    for (size_t i = 0; i < count; i++) {
        struct fg_batch_sample rest = batch->samples.items[i];
        if (rest.end - rest.start <= slice)
            continue;
        fg_weight rate = rest.weight / (rest.end - rest.start);
        batch->samples.items[i].end = rest.start + slice;
        batch->samples.items[i].weight = rate * slice;
        rest.observations = 0;
        for (uint64_t end = rest.end; end - rest.start > slice;) {
            rest.start += slice;
            rest.end = FG_MIN(rest.start + slice, end);
            rest.weight = rate * (rest.end - rest.start);
            FG_ARRAY_PUSH(&batch->samples, rest);
        }
    }
}

static bool add_samples(struct fg_batch *batch, struct fg_error *error)
{
    FG_ARRAY(const struct fg_named_frame *) frames = {0};
    bool is_added = true;
    for (size_t i = 0; is_added && i < batch->samples.count; i++) {
        const struct fg_batch_sample *sample = &batch->samples.items[i];
        frames.count = 0;
        for (uint32_t stack = sample->stack; stack != FG_EMPTY_STACK;) {
            FG_ARRAY_PUSH(&frames, batch->calls.items[stack - 1].frame);
            stack = batch->calls.items[stack - 1].caller;
        }
        struct fg_sink_sample whole = {
            .thread = batch->threads.items[sample->thread],
            .frames = frames.items,
            .depth = frames.count,
            .weight = sample->weight,
            .observations = sample->observations,
            .has_time = batch->has_time,
            .time = sample->start,
        };
        is_added = fg_sink_add(batch->sink, &whole, error);
    }
    FG_ARRAY_FREE(&frames);
    return is_added;
}

static bool check_size(const struct fg_batch *batch, size_t document_size, struct fg_error *error)
{
    uint64_t frames = 0;
    for (size_t i = 0; i < batch->samples.count; i++) {
        if (batch->samples.items[i].stack == FG_EMPTY_STACK)
            continue;
        const struct fg_batch_call *call = &batch->calls.items[batch->samples.items[i].stack - 1];
        if (!fg_check_depth(call->depth, error) || !fg_check_stack_size(call->text_size, error))
            return false;
        frames += call->depth;
    }
    return frames <= FREE_FRAMES + FRAMES_PER_BYTE * (uint64_t)document_size ||
           fg_fail(error, "the stacks pass the limit of %d frames for each byte of the profile",
                   FRAMES_PER_BYTE);
}

bool fg_batch_finish(struct fg_batch *batch, const struct fg_json_document *document,
                     struct fg_error *error)
{
    const char *origin = document->name;
    if (!check_size(batch, document->text.length, error)) {
        fg_error_locate(error, "%s", origin);
        return false;
    }
    if (batch->samples.count == 0) {
        if (batch->sink->why_empty.count == 0)
            fg_buffer_add_text(&batch->sink->why_empty,
                               "the profile holds no samples; record for longer");
        return true;
    }
    if (fg_divides_time(batch->sink->options) && !fg_facts_is(&batch->facts, "unit", "samples"))
        slice_samples(batch);
    FG_ARRAY_SORT(&batch->samples, compare_samples);
    uint64_t end = 0;
    for (size_t i = 0; i < batch->samples.count; i++)
        end = FG_MAX(end, batch->samples.items[i].end);
    fg_set_duration_fact(&batch->facts, end - batch->samples.items[0].start);

    if (add_samples(batch, error))
        return fg_sink_end_part(batch->sink, &batch->facts, origin, error);
    fg_error_locate(error, "%s", origin);
    return false;
}
