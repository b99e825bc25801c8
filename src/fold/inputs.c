/* Opens each input, detects its format, and runs that format's reader with one shared collector as
 * its sink. Explains why, if the inputs give no samples. */
#include "fg/fold/fold.h"

#include "fg/format/table.h"
#include "fg/reader/name.h"
#include "hints.h"
#include "parallel.h"
#include "timeline.h"

/* A night's idle windows can be thousands of files, too many for a warning each. */
#define EMPTY_INPUTS_SHOWN 5

/* The inputs, of which one or several in a row are being read. */
struct fg_operands {
    const struct fg_io_options *io;
    size_t first; /* of those being read */
    size_t end;
    struct fg_buffer name;    /* of those, for messages */
    struct fg_input *current; /* the last of them */
    struct fg_input *next;    /* if a reader has asked for it */
};

static void operands_deinit(struct fg_operands *operands)
{
    fg_buffer_deinit(&operands->name);
    fg_input_close(operands->current);
    fg_input_close(operands->next);
}

/* An input that cannot be opened is tried again in its turn, and reported then. */
static struct fg_input *next_input(struct fg_sink *sink)
{
    const struct fg_collector *collector = fg_collector_of(sink);
    struct fg_operands *operands = collector->operands;
    struct fg_error ignored;
    if (!operands->next && operands->end < operands->io->input_count && !collector->label)
        operands->next = fg_input_open(operands->io->inputs[operands->end], sink->log, &ignored);
    return operands->next;
}

static void take_next_input(struct fg_sink *sink)
{
    struct fg_operands *operands = fg_collector_of(sink)->operands;
    fg_input_close(operands->current);
    operands->current = operands->next;
    operands->next = NULL;
    operands->name.count = 0;
    size_t more = operands->end++ - operands->first;
    if (more == 0)
        fg_buffer_add_text(&operands->name, fg_input_name(operands->current));
    else
        fg_buffer_printf(&operands->name, "%s and %zu more", operands->io->inputs[operands->first],
                         more);
    sink->origin = fg_buffer_text(&operands->name);
}

static bool open_next_input(struct fg_collector *collector, struct fg_error *error)
{
    struct fg_operands *operands = collector->operands;
    fg_input_close(operands->current);
    operands->current = NULL;
    operands->first = operands->end;
    if (!operands->next)
        operands->next =
            fg_input_open(operands->io->inputs[operands->end], collector->sink.log, error);
    if (!operands->next)
        return false;
    take_next_input(&collector->sink);
    return true;
}

/* Grows with every input that adds something. A window counts even if it is idle. */
static fg_weight amount_read(const struct fg_collector *collector,
                             const struct fg_window_writer *writer)
{
    if (writer)
        return writer->window_count;
    return fg_profile_total(collector->profile, FG_AFTER) +
           fg_profile_total(collector->profile, FG_BEFORE);
}

static bool read_input(struct fg_collector *collector, const struct fg_format *format,
                       struct fg_input *input, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    fg_add_frame_text(&label, fg_span_of(fg_input_name(input)));
    collector->label = collector->options->labels_files ? fg_buffer_text(&label) : NULL;
    collector->sink.frames.text_size = 0;
    collector->format_description = format->description;
    fg_report_ignored_selector(collector, format);
    bool is_read = format->read(&collector->sink, input, error);
    if (is_read)
        fg_report_ineffective_options(collector, format);
    collector->label = NULL;
    return is_read;
}

static const char *why_empty(struct fg_collector *collector, const struct fg_format *format)
{
    if (collector->why_outside.count > 0)
        return fg_buffer_text(&collector->why_outside);
    if (collector->sink.why_empty.count > 0)
        return fg_buffer_text(&collector->sink.why_empty);
    return format ? "no samples: no stack has any weight"
                  : "the input is empty; check the command that made it";
}

/* Whether the inputs were all idle windows of --every, as opposed to truncated files. */
static bool is_idle_time(const struct fg_collector *collector)
{
    const struct fg_facts *facts = fg_profile_facts(collector->profile);
    return collector->has_folded_input && fg_facts_is(facts, "total", "0") &&
           fg_facts_get(facts, "duration") && !fg_facts_get(facts, "missing");
}

/* An input with no stacks is an error only if it is the only one, so that one idle host does not
 * fail the merge of many. */
static bool fold_input(struct fg_collector *collector, const struct fg_window_writer *writer,
                       size_t *empty_count, struct fg_error *error)
{
    if (!open_next_input(collector, error))
        return false;
    const struct fg_operands *operands = collector->operands;
    struct fg_input *input = operands->current;
    const char *wanted = collector->options->input_format;
    const struct fg_format *format = wanted ? fg_format_named(wanted) : NULL;
    if (!format && !fg_format_detect(input, &format, error))
        return false;

    fg_weight before = amount_read(collector, writer);
    collector->sink.why_empty.count = 0;
    collector->why_outside.count = 0;
    if (format && !read_input(collector, format, input, error))
        return false;
    fg_log_bad_line_total(collector->sink.log);
    if (amount_read(collector, writer) > before)
        return true;

    const char *name = collector->sink.origin;
    if (operands->end - operands->first == operands->io->input_count && !is_idle_time(collector))
        return fg_fail(error, "%s: %s", name, why_empty(collector, format));
    if (++*empty_count <= EMPTY_INPUTS_SHOWN)
        fg_log(collector->sink.log, "%s: %s", name, why_empty(collector, format));
    return true;
}

static bool fold_inputs(struct fg_collector *collector, const struct fg_window_writer *writer,
                        const struct fg_io_options *io, struct fg_error *error)
{
    size_t empty_count = 0;
    while (collector->operands->end < io->input_count)
        if (!fold_input(collector, writer, &empty_count, error))
            return false;
    if (amount_read(collector, writer) == 0 && !is_idle_time(collector))
        return fg_fail(error, "no samples in any of the %zu inputs", io->input_count);
    if (empty_count > EMPTY_INPUTS_SHOWN)
        fg_log(collector->sink.log, "%zu of the %zu inputs have no samples", empty_count,
               io->input_count);
    fg_report_unsymbolized(collector);
    return true;
}

static struct fg_profile *fold(struct fg_io_options *io, const struct fg_fold_options *options,
                               struct fg_window_writer *writer, struct fg_error *error)
{
    struct fg_profile *profile = fg_profile_create();
    if (options->unit)
        fg_profile_assume(profile, "unit", options->unit);
    if (options->read.mode)
        fg_profile_assume(profile, "mode", options->read.mode);

    struct fg_collector collector;
    fg_collector_init(&collector, profile, options, &io->log);
    FG_CLEANUP(operands_deinit) struct fg_operands operands = {.io = io};
    collector.operands = &operands;
    collector.sink.next_input = next_input;
    collector.sink.take_next_input = take_next_input;
    if (options->from.is_set || options->to.is_set || options->every > 0)
        fg_timeline_attach(&collector, writer);
    else if (!options->is_chart)
        collector.sink.read_parallel = fg_read_parallel;
    bool is_done = fold_inputs(&collector, writer, io, error);
    if (is_done)
        fg_collector_order_chart(&collector);
    fg_timeline_detach(&collector);
    fg_collector_deinit(&collector);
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
    FG_AUTO_WINDOW_WRITER struct fg_window_writer writer = {0};
    if (!fg_window_writer_open(&writer, io->output, is_plain, error))
        return false;
    FG_AUTO_PROFILE struct fg_profile *profile = fold(io, options, &writer, error);
    return profile && fg_window_writer_finish(&writer, error);
}
