#include "fg/format/fold.h"

#include "fg/format/name.h"
#include "format.h"
#include "series.h"
#include "unused.h"

/* A night's idle windows are not worth a line each. */
#define EMPTY_INPUTS_SHOWN 5

/* Rises with every input that gives something. A window counts even if it is idle. */
static fg_weight yield_so_far(const struct fg_sink *sink)
{
    if (sink->series)
        return sink->series->window_count;
    return fg_profile_total(sink->profile, FG_AFTER) + fg_profile_total(sink->profile, FG_BEFORE);
}

/* An option that selects must not seem to have done so. One warning serves a whole fleet. */
static void warn_of_unused_choice(struct fg_sink *sink, const struct fg_format *format)
{
    const char *option = NULL;
    if (sink->options->thread_states && format != &fg_format_jstack)
        option = "thread-state";
    else if (sink->options->sample_type && format != &fg_format_pprof &&
             format != &fg_format_speedscope && format != &fg_format_jfr)
        option = "sample-type";
    else if (sink->options->event && format != &fg_format_perf_script &&
             format != &fg_format_bpftrace && format != &fg_format_folded)
        option = "event-filter";
    if (!option || sink->has_unused_choice)
        return;
    sink->has_unused_choice = true;
    fg_log(sink->log, "%s: --%s does not apply to this input (%s), and is ignored", sink->origin,
           option, format->description);
}

static bool read_input(struct fg_sink *sink, const struct fg_format *format, struct fg_input *input,
                       struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    fg_add_frame_text(&label, fg_span_of(fg_input_name(input)));
    sink->label = sink->options->labels_files ? fg_buffer_text(&label) : NULL;
    sink->origin = fg_input_name(input);
    sink->format_description = format->description;
    sink->has_date = false;
    warn_of_unused_choice(sink, format);
    bool is_read = format->read(sink, input, error);
    if (is_read)
        fg_report_unused_options(sink, format);
    sink->label = NULL;
    sink->origin = NULL;
    return is_read;
}

static const char *why_empty(struct fg_sink *sink, const struct fg_format *format)
{
    if (sink->why_outside.count > 0)
        return fg_buffer_text(&sink->why_outside);
    if (sink->why_empty.count > 0)
        return fg_buffer_text(&sink->why_empty);
    return format ? "no samples: no stack has any weight"
                  : "the input is empty; check the command that made it";
}

/* Whether all that was read is windows that say they are idle, as against files cut short. */
static bool is_idle_time(const struct fg_sink *sink)
{
    const struct fg_facts *facts = fg_profile_facts(sink->profile);
    return sink->has_folded_input && fg_facts_is(facts, "total", "0") &&
           fg_facts_get(facts, "duration") && !fg_facts_get(facts, "missing");
}

/* An input with no stacks is an error only `is_alone`: one idle host must not spoil a fleet's
 * profile. */
static bool fold_input(struct fg_sink *sink, const char *path, bool is_alone, size_t *empty_count,
                       struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, sink->log, error);
    const char *wanted = sink->options->input_format;
    const struct fg_format *format = wanted ? fg_format_named(wanted) : NULL;
    if (!input || (!format && !fg_format_detect(input, &format, error)))
        return false;

    fg_weight before = yield_so_far(sink);
    sink->why_empty.count = 0;
    sink->why_outside.count = 0;
    if (format && !read_input(sink, format, input, error))
        return false;
    fg_log_bad_line_total(sink->log);
    if (yield_so_far(sink) > before)
        return true;

    if (is_alone && !is_idle_time(sink))
        return fg_fail(error, "%s: %s", fg_input_name(input), why_empty(sink, format));
    if (++*empty_count <= EMPTY_INPUTS_SHOWN)
        fg_log(sink->log, "%s: %s", fg_input_name(input), why_empty(sink, format));
    return true;
}

static bool fold_inputs(struct fg_sink *sink, const struct fg_io_options *io,
                        struct fg_error *error)
{
    size_t empty_count = 0;
    for (size_t i = 0; i < io->input_count; i++)
        if (!fold_input(sink, io->inputs[i], io->input_count == 1, &empty_count, error))
            return false;
    if (yield_so_far(sink) == 0 && !is_idle_time(sink))
        return fg_fail(error, "no samples in any of the %zu inputs", io->input_count);
    if (empty_count > EMPTY_INPUTS_SHOWN)
        fg_log(sink->log, "%zu of the %zu inputs have no samples", empty_count, io->input_count);
    fg_sink_report(sink);
    return true;
}

static struct fg_profile *fold(struct fg_io_options *io, const struct fg_fold_options *options,
                               struct fg_series *series, struct fg_error *error)
{
    struct fg_profile *profile = fg_profile_create();
    if (options->unit)
        fg_profile_assume(profile, "unit", options->unit);
    if (options->mode)
        fg_profile_assume(profile, "mode", options->mode);

    struct fg_sink sink;
    fg_sink_init(&sink, profile, options, &io->log);
    sink.series = series;
    bool is_done = fold_inputs(&sink, io, error);
    if (is_done && options->is_chart)
        fg_chart_arrange(&sink.chart, profile);
    fg_sink_deinit(&sink);
    if (is_done)
        return profile;
    fg_profile_destroy(profile);
    return NULL;
}

struct fg_profile *fg_fold(struct fg_io_options *io, const struct fg_fold_options *options,
                           struct fg_error *error)
{
    return fold(io, options, NULL, error);
}

bool fg_fold_windows(struct fg_io_options *io, const struct fg_fold_options *options, bool is_plain,
                     struct fg_error *error)
{
    FG_AUTO_SERIES struct fg_series series = {0};
    if (!fg_series_open(&series, io->output, is_plain, error))
        return false;
    FG_AUTO_PROFILE struct fg_profile *profile = fold(io, options, &series, error);
    return profile && fg_series_finish(&series, error);
}
