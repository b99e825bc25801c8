/* Folded text as input: merged and sorted. */
#include "format.h"

/* A first line can look like a stack and be the command that printed some other format. Nothing is
 * written before folded text ends, so waiting for this much costs nothing. */
#define LEAST_HEAD_SIZE ((size_t)16 << 10)

static bool recognises(struct fg_head head)
{
    struct fg_head rest = head;
    for (struct fg_span line; fg_head_next_line(&rest, &line);)
        if (fg_folded_is_declared(line))
            return true;
    struct fg_span whole_lines = fg_span_take(head.bytes, head.bytes.length - rest.bytes.length);
    if (head.is_all)
        return fg_folded_evidence(whole_lines) != FG_EVIDENCE_NONE;
    return head.bytes.length >= LEAST_HEAD_SIZE &&
           fg_folded_evidence(whole_lines) == FG_EVIDENCE_STRONG;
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
