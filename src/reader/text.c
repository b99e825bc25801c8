/* The loop over the lines of a text report, and the handling of a last line that was truncated. */
#include "fg/reader/text.h"

#include "fg/profile/modes.h"

void fg_text_reader_deinit(struct fg_text_reader *reader)
{
    fg_facts_deinit(&reader->facts);
    FG_ARRAY_FREE(&reader->frames);
    fg_strings_deinit(&reader->copies);
}

struct fg_span fg_text_copy(struct fg_text_reader *reader, struct fg_span text)
{
    return fg_strings_get(&reader->copies, fg_strings_intern(&reader->copies, text));
}

bool fg_text_read_lines(struct fg_text_reader *reader, bool (*read_line)(void *, struct fg_span),
                        void *state)
{
    struct fg_span line;
    enum fg_read result;
    while ((result = fg_input_line(reader->input, &line, reader->error)) == FG_READ_MORE) {
        /* These reports indent the lines of a stack. Unindented text at the end, such as a shell
         * prompt, is a bad line and not a sign of truncation. */
        reader->may_be_truncated =
            fg_input_is_unterminated(reader->input) && fg_text_indent(line) > 0;
        reader->lacks_count = reader->may_be_truncated && !fg_is_digit(line.bytes[line.length - 1]);
        if (!read_line(state, line))
            return false;
    }
    reader->is_partial |= fg_input_is_cut(reader->input);
    return result == FG_READ_END;
}

bool fg_text_skip_line(struct fg_text_reader *reader, const char *cause)
{
    if (reader->may_be_truncated) {
        reader->is_partial = true;
        return true;
    }
    return fg_log_bad_line(reader->sink->log, reader->sink->origin,
                           fg_input_line_number(reader->input), cause, reader->error);
}

void fg_text_push(struct fg_text_reader *reader, struct fg_frame_text frame)
{
    if (!reader->sink->options->shows_source)
        frame.source.length = 0;
    /* One frame too many is enough for the stack to be refused. */
    if (reader->frames.count <= FG_DEPTH_LIMIT)
        FG_ARRAY_PUSH(&reader->frames, fg_frame_set_name(&reader->sink->frames, &frame));
}

void fg_text_push_truncated(struct fg_text_reader *reader)
{
    fg_text_push(reader, (struct fg_frame_text){.symbol = fg_span_of("[truncated]")});
}

void fg_text_reverse(struct fg_text_reader *reader, size_t start, size_t end)
{
    const struct fg_named_frame **frames = reader->frames.items;
    for (; start + 1 < end; start++, end--) {
        const struct fg_named_frame *first = frames[start];
        frames[start] = frames[end - 1];
        frames[end - 1] = first;
    }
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
    /* A reader of JSON consumes no lines. */
    if (fg_input_line_number(reader->input) == 0)
        return fg_fail_at(reader->error, "%s", reader->sink->origin);
    return fg_fail_at(reader->error, "%s:%llu", reader->sink->origin,
                      (unsigned long long)fg_input_line_number(reader->input));
}

bool fg_text_add_count(struct fg_text_reader *reader, const struct fg_thread_text *thread,
                       uint64_t count)
{
    /* Tracers list stacks by rising count, so a smaller count on an unterminated line has lost
     * digits. */
    if (fg_input_is_unterminated(reader->input) && count < reader->last_count) {
        reader->is_partial = true;
        count = 0;
    }
    reader->last_count = count;
    struct fg_sink_sample sample = {.weight = fg_weight_of(count)};
    if (fg_counts_samples(&reader->facts))
        sample.observations = count;
    return fg_text_add(reader, thread, sample);
}

const char *fg_add_list(struct fg_buffer *text, const struct fg_strings *names, size_t limit)
{
    size_t count = fg_strings_count(names);
    for (uint32_t id = 0; id < FG_MIN(count, limit); id++)
        fg_buffer_printf(text, "%s%s", id > 0 ? ", " : "", fg_strings_get(names, id).bytes);
    if (count > limit)
        fg_buffer_printf(text, " and %zu more", count - limit);
    return fg_buffer_text(text);
}

bool fg_text_end_part(struct fg_text_reader *reader)
{
    struct fg_sink *sink = reader->sink;
    if (reader->is_partial) {
        fg_facts_set(&reader->facts, "partial", fg_span_of("1"));
        fg_sink_log(sink, "the text stops short of its end, so the profile is marked partial");
    }
    if (sink->options->weighing == FG_WEIGH_SAMPLES && !fg_counts_samples(&reader->facts))
        fg_sink_log(sink, "already added up, so --weight does not apply to it");

    bool is_done = fg_sink_end_part(sink, &reader->facts, sink->origin, reader->error);
    fg_facts_deinit(&reader->facts);
    reader->frames.count = 0;
    reader->is_partial = false;
    return is_done;
}
