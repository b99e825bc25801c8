/* Folded text as input: merged and sorted, with its names left alone. */
#include "fg/base/prompt.h"
#include "format.h"

/* A log can have a line such as "Ljava/lang/String;[I 12" among many that are not stacks, and then
 * a profile of another format. Up to this many others are taken for a banner. */
#define BANNER_LINES 10

static bool is_stack_line(struct fg_span line)
{
    size_t start = line.length;
    while (start > 0 && !fg_is_blank(line.bytes[start - 1]))
        start--;
    fg_weight weight;
    return start > 0 && fg_weight_parse(fg_span_drop(line, start), &weight);
}

/* Prose and source code put a space after a semicolon. */
static bool has_several_frames(struct fg_span line)
{
    const char *separator = fg_span_find_last(line, ';');
    return separator && separator > line.bytes && !fg_is_blank(separator[1]) &&
           !memchr(line.bytes, '\0', line.length);
}

static bool recognises(struct fg_head head)
{
    size_t stacks = 0;
    size_t others = 0;
    bool has_deep_stack = false;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        line = fg_span_trim(line);
        if (fg_span_starts_with(line, "# fg "))
            return true;
        if (line.length == 0 || fg_span_is(line, "#") || fg_span_starts_with(line, "# ") ||
            fg_is_prompt(line))
            continue;
        if (!is_stack_line(line)) {
            others++;
            continue;
        }
        stacks++;
        has_deep_stack |= has_several_frames(line);
        if (has_deep_stack && others <= BANNER_LINES + stacks)
            return true;
    }
    /* Any text can end a line with a number, so stacks of one frame must be the rule. */
    return head.is_all && (has_deep_stack || (stacks >= others && stacks > 0));
}

static bool changes_samples(const struct fg_fold_options *options)
{
    return options->omits_thread_name || options->shows_pid || options->shows_tid ||
           options->shows_addresses || options->shows_source || options->marks_kernel ||
           options->marks_jit || options->marks_all || options->event ||
           options->weighing != FG_WEIGH_PERIOD;
}

static bool read_folded(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    if (!fg_sink_allow_untimed(sink, error)) {
        fg_error_locate(error, "%s", fg_input_name(input));
        return false;
    }
    if (changes_samples(sink->options))
        fg_log(sink->log,
               "%s: already folded, so the options for names, events and weights "
               "do not apply to it",
               fg_input_name(input));
    sink->has_folded_input = true;
    struct fg_folded_options options = sink->options->folded;
    options.label = sink->label;
    return fg_folded_read(sink->profile, input, &options, sink->log, error);
}

const struct fg_format fg_format_folded = {
    .name = "folded",
    .description = "folded stacks",
    .recognises = recognises,
    .read = read_folded,
};
