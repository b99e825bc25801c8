#include "fg/format/fold.h"

#include "format.h"

static fg_weight weight_so_far(const struct fg_profile *profile)
{
    return fg_profile_total(profile, FG_AFTER) + fg_profile_total(profile, FG_BEFORE);
}

/* An input with no stacks is an error only `is_alone`: one idle host must not spoil a fleet's
 * profile. */
static bool fold_input(struct fg_sink *sink, const char *path, bool is_alone,
                       struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, sink->log, error);
    const struct fg_format *format;
    if (!input || !fg_format_detect(input, &format, error))
        return false;

    fg_weight before = weight_so_far(sink->profile);
    sink->why_empty.count = 0;
    if (format && !format->read(sink, input, error))
        return false;
    fg_log_bad_line_total(sink->log);
    if (weight_so_far(sink->profile) > before)
        return true;

    const char *cause = "the input is empty; check the command that made it";
    if (sink->why_empty.count > 0)
        cause = fg_buffer_text(&sink->why_empty);
    else if (format)
        cause = "no samples: no stack has any weight";
    if (is_alone)
        return fg_fail(error, "%s: %s", fg_input_name(input), cause);
    fg_log(sink->log, "%s: %s", fg_input_name(input), cause);
    return true;
}

static bool fold_inputs(struct fg_sink *sink, const struct fg_io_options *io,
                        struct fg_error *error)
{
    for (size_t i = 0; i < io->input_count; i++)
        if (!fold_input(sink, io->inputs[i], io->input_count == 1, error))
            return false;
    if (weight_so_far(sink->profile) == 0)
        return fg_fail(error, "no samples in any of the %zu inputs", io->input_count);
    fg_sink_report(sink);
    return true;
}

struct fg_profile *fg_fold(struct fg_io_options *io, const struct fg_fold_options *options,
                           struct fg_error *error)
{
    struct fg_profile *profile = fg_profile_create();
    struct fg_sink sink;
    fg_sink_init(&sink, profile, options, &io->log);
    bool is_done = fold_inputs(&sink, io, error);
    fg_sink_deinit(&sink);
    if (is_done)
        return profile;
    fg_profile_destroy(profile);
    return NULL;
}
