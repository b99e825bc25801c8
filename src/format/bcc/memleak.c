/* The reports of memleak, in bcc and libbpf-tools. Each lists the largest stacks that hold memory
 * at that moment, so only the last is read:
 *
 *     [11:16:33] Top 2 stacks with outstanding allocations:
 *             80 bytes in 5 allocations from stack
 *                     main+0x6d [kiln]
 *                     __libc_start_main+0xf0 [libc.so.6]
 */
#include "frame.h"

struct reader {
    struct fg_tracer tracer; /* its pending entries are the stacks of the current report */
    uint64_t report_count;
    uint64_t stack_limit;
};

static bool parse_heading(struct fg_span line, uint64_t *limit)
{
    struct fg_span time = fg_span_word(&line);
    return fg_span_starts_with(time, "[") && fg_span_ends_with(time, "]") &&
           fg_span_is(fg_span_word(&line), "Top") && fg_parse_decimal(fg_span_word(&line), limit) &&
           fg_span_is(fg_span_trim(line), "stacks with outstanding allocations:");
}

static bool is_heading(struct fg_span line)
{
    uint64_t limit;
    return fg_text_indent(line) == 0 && parse_heading(line, &limit);
}

static bool recognises(struct fg_head head)
{
    return fg_head_has_line(head, is_heading);
}

static bool parse_bytes(struct fg_span line, uint64_t *bytes)
{
    return fg_parse_decimal(fg_span_word(&line), bytes) && fg_text_skip(&line, " bytes in ") &&
           fg_span_ends_with(line, " allocations from stack");
}

static void add_frame(struct reader *reader, struct fg_span text)
{
    if (reader->tracer.pending.count > 0)
        fg_add_line(&FG_ARRAY_LAST(&reader->tracer.pending).lines, text);
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_tracer *tracer = &reader->tracer;
    fg_text_skip(&line, "^C");
    struct fg_span text = fg_span_trim(line);
    uint64_t number;
    /* -a lists each allocation. */
    if (text.length == 0 || fg_span_starts_with(text, "addr = "))
        return true;

    if (parse_heading(text, &number)) {
        reader->report_count++;
        reader->stack_limit = number;
        fg_tracer_drop_pending(tracer);
    } else if (parse_bytes(text, &number)) {
        FG_ARRAY_PUSH(&tracer->pending, (struct fg_tracer_key){.count = number});
    } else if (tracer->text.may_be_truncated && !fg_span_ends_with(text, "]")) {
        /* This is either the start of a stack, or a frame, whose callers are then missing. */
        tracer->text.is_partial = true;
        if (!fg_is_decimal(fg_span_word(&text)) || fg_span_find(text, "["))
            add_frame(reader, fg_span_of("[truncated]"));
    } else if (tracer->pending.count > 0 && fg_text_indent(line) > 0) {
        add_frame(reader,
                  fg_span_is(text, "stack information lost") ? fg_span_of("[unknown]") : text);
    } else if (reader->report_count > 0 && !fg_span_ends_with(text, " child process")) {
        /* Before the first report, memleak describes its settings. */
        return fg_text_skip_line(&tracer->text, "not a line of a memleak report");
    }
    return true;
}

static bool add_report(struct reader *reader)
{
    struct fg_tracer *tracer = &reader->tracer;
    size_t stack_count = tracer->pending.count;
    if (!fg_tracer_add_pending(tracer))
        return false;

    struct fg_sink *sink = tracer->text.sink;
    if (reader->report_count > 1)
        fg_sink_log(sink, "read the last of %llu reports",
                    (unsigned long long)reader->report_count);
    if (stack_count == 0)
        fg_buffer_add_text(&sink->why_empty, "no samples: memleak's last report has no stacks");
    else if (stack_count >= reader->stack_limit)
        fg_sink_log(sink,
                    "memleak lists only as many stacks as its -T allows, here %zu, so "
                    "others may hold memory too",
                    stack_count);
    fg_facts_set(&tracer->text.facts, "unit", fg_span_of("bytes"));
    return fg_text_end_part(&tracer->text);
}

static bool read_memleak(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.tracer = {.text = {.sink = sink, .input = input, .error = error},
                                       .parse_frame = fg_parse_bcc_frame,
                                       .depth_limit = FG_BPF_DEPTH_LIMIT}};
    bool is_done =
        fg_text_read_lines(&reader.tracer.text, read_line, &reader) && add_report(&reader);
    fg_tracer_deinit(&reader.tracer);
    return is_done;
}

const struct fg_format fg_format_memleak = {
    .name = "memleak",
    .description = "the reports of bcc's memleak",
    .recognises = recognises,
    .read = read_memleak,
};
