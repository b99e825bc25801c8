/* Recognises folded text. Its parser is in src/profile, since every program reads it. */
#include "fg/reader/format.h"

#include "fg/profile/folded.h"

/* A first line that looks like a stack may be the command that printed another format, so more is
 * needed. That delays no output, since nothing is written before folded text ends. */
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

static bool read_folded(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    return sink->add_folded(sink, input, error);
}

const struct fg_format fg_format_folded = {
    .name = "folded",
    .description = "folded stacks",
    .selectors = FG_SELECT_EVENT,
    .recognises = recognises,
    .read = read_folded,
};
