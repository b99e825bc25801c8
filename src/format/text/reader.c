#include "reader.h"

void fg_text_reader_deinit(struct fg_text_reader *reader)
{
    fg_facts_deinit(&reader->facts);
    FG_ARRAY_FREE(&reader->frames);
}

bool fg_text_read_lines(struct fg_text_reader *reader, bool (*take)(void *, struct fg_span),
                        void *state)
{
    struct fg_span line;
    enum fg_read result;
    while ((result = fg_input_line(reader->input, &line, reader->error)) == FG_READ_MORE) {
        /* These reports indent what belongs to a stack. Other text at the end, such as a prompt, is
         * a bad line like any other. */
        reader->may_be_cut = fg_input_is_unterminated(reader->input) && fg_text_indent(line) > 0;
        reader->has_loose_end = reader->may_be_cut && !fg_is_digit(line.bytes[line.length - 1]);
        if (!take(state, line))
            return false;
    }
    reader->is_cut |= fg_input_is_cut(reader->input);
    return result == FG_READ_END;
}

bool fg_text_skip_line(struct fg_text_reader *reader, const char *cause)
{
    if (reader->may_be_cut) {
        reader->is_cut = true;
        return true;
    }
    return fg_log_bad_line(reader->sink->log, fg_input_name(reader->input),
                           fg_input_line_number(reader->input), cause, reader->error);
}

void fg_text_push(struct fg_text_reader *reader, const struct fg_frame_text *text)
{
    /* One frame too many is enough for the stack to be refused. */
    if (reader->frames.count <= FG_DEPTH_LIMIT)
        FG_ARRAY_PUSH(&reader->frames, fg_frame_set_name(&reader->sink->frames, text));
}

void fg_text_push_truncated(struct fg_text_reader *reader)
{
    fg_text_push(reader, &(struct fg_frame_text){.symbol = fg_span_of("[truncated]")});
}

static void reverse(const struct fg_named_frame **frames, size_t start, size_t end)
{
    for (; start + 1 < end; start++, end--) {
        const struct fg_named_frame *first = frames[start];
        frames[start] = frames[end - 1];
        frames[end - 1] = first;
    }
}

void fg_text_move_inward(struct fg_text_reader *reader, size_t start)
{
    reverse(reader->frames.items, 0, start);
    reverse(reader->frames.items, start, reader->frames.count);
    reverse(reader->frames.items, 0, reader->frames.count);
}

bool fg_text_add(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                 struct fg_sink_sample sample)
{
    sample.thread = fg_sink_thread(reader->sink, thread);
    sample.frames = reader->frames.items;
    sample.depth = reader->frames.count;
    reader->frames.count = 0;
    if (sample.weight == 0 || fg_sink_add(reader->sink, &sample, reader->error))
        return true;
    return fg_fail_at(reader->error, "%s:%llu", fg_input_name(reader->input),
                      (unsigned long long)fg_input_line_number(reader->input));
}

bool fg_text_add_count(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                       uint64_t count)
{
    /* Tracers list their stacks lightest first, which gives away most numbers that lost digits. */
    if (fg_input_is_unterminated(reader->input) && count < reader->last_count) {
        reader->is_cut = true;
        count = 0;
    }
    reader->last_count = count;
    struct fg_sink_sample sample = {.weight = fg_weight_of(count)};
    if (fg_facts_is(&reader->facts, "unit", "samples"))
        sample.observations = count;
    return fg_text_add(reader, thread, sample);
}

void fg_text_set_measure(struct fg_text_reader *reader, const char *mode, const char *event,
                         const char *unit)
{
    fg_facts_set(&reader->facts, "mode", fg_span_of(mode));
    if (event)
        fg_facts_set(&reader->facts, "event", fg_span_of(event));
    fg_facts_set(&reader->facts, "unit", fg_span_of(unit));
}

bool fg_text_end_part(struct fg_text_reader *reader)
{
    struct fg_sink *sink = reader->sink;
    const char *origin = fg_input_name(reader->input);
    if (reader->is_cut) {
        fg_facts_set(&reader->facts, "partial", fg_span_of("1"));
        fg_log(sink->log, "%s: the text stops short of its end, so the profile is marked partial",
               origin);
    }
    if (sink->options->weighing == FG_WEIGH_SAMPLES &&
        !fg_facts_is(&reader->facts, "unit", "samples"))
        fg_log(sink->log, "%s: already added up, so --weight does not apply to it", origin);

    bool is_done = fg_sink_end_part(sink, &reader->facts, origin, reader->error);
    fg_facts_deinit(&reader->facts);
    reader->facts = (struct fg_facts){0};
    reader->frames.count = 0;
    reader->is_cut = false;
    return is_done;
}

bool fg_head_has_line(struct fg_head head, bool (*test)(struct fg_span))
{
    for (struct fg_span line; fg_head_next_line(&head, &line);)
        if (test(line))
            return true;
    return false;
}

bool fg_text_skip(struct fg_span *text, const char *prefix)
{
    if (!fg_span_starts_with(*text, prefix))
        return false;
    *text = fg_span_drop(*text, strlen(prefix));
    return true;
}

bool fg_text_cut(struct fg_span *text, const char *separator, struct fg_span *after)
{
    const char *found = text->length > 0 ? fg_span_find(*text, separator) : NULL;
    if (!found)
        return false;
    size_t length = (size_t)(found - text->bytes);
    if (after)
        *after = fg_span_drop(*text, length + strlen(separator));
    text->length = length;
    return true;
}

size_t fg_text_indent(struct fg_span line)
{
    size_t count = 0;
    while (count < line.length && fg_is_blank(line.bytes[count]))
        count++;
    return count;
}
