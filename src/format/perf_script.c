/* The text of perf script and of fg-record. */
#include "format.h"
#include "perf/frame.h"
#include "perf/shares.h"

static bool ends_in_weight(struct fg_span line)
{
    line = fg_span_trim(line);
    while (line.length > 0 && fg_is_digit(line.bytes[line.length - 1]))
        line.length--;
    return line.length > 0 && fg_is_blank(line.bytes[line.length - 1]);
}

static bool is_evidence(struct fg_span line)
{
    if (fg_span_starts_with(line, FG_STREAM_MARK "v=") ||
        fg_span_starts_with(line, FG_STREAM_MARK "time=") ||
        fg_span_starts_with(line, "# event : name = "))
        return true;

    struct fg_perf_header header;
    bool is_header = fg_perf_parse_header(line, &header);
    if (is_header && header.has_time && (header.thread.tid.length > 0 || header.event.length > 0))
        return true;
    if (ends_in_weight(line))
        return false;
    if (is_header && fg_perf_is_flat_sample(line, &header))
        return true;

    /* Indented text of any kind can start with a word such as "add", but not a column of 16. */
    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(line, &frame);
    if (match < FG_PERF_LAID_FRAME || !fg_is_blank(line.bytes[0]))
        return false;
    size_t width = (size_t)(frame.address.bytes - line.bytes) + frame.address.length;
    return line.bytes[0] == '\t'
               ? match == FG_PERF_WHOLE_FRAME || width == 1 + FG_PERF_ADDRESS_DIGITS
               : match == FG_PERF_WHOLE_FRAME && width > FG_PERF_ADDRESS_DIGITS;
}

static bool recognises(struct fg_head head)
{
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        if (fg_span_starts_with(line, "# fg "))
            return false;
        if (is_evidence(line))
            return true;
    }
    return false;
}

static bool read_all(struct fg_perf_reader *reader, struct fg_input *input)
{
    bool has_shared = false;
    enum fg_read status;
    while ((status = fg_perf_reader_advance(reader, input)) == FG_READ_MORE) {
        if (has_shared || !fg_perf_can_share(reader))
            continue;
        has_shared = true;
        if (!fg_perf_read_shares(reader, input))
            return false;
    }
    return status == FG_READ_END && fg_perf_reader_finish(reader, input);
}

static bool read_perf_script(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct fg_perf_reader reader;
    fg_perf_reader_init(&reader, sink, fg_input_name(input), error);
    bool is_done = read_all(&reader, input);
    if (sink->why_empty.count == 0)
        fg_buffer_add_text(&sink->why_empty,
                           "the recording has no samples; the program may have been idle or "
                           "brief, so record for longer or at a higher rate");
    fg_perf_reader_deinit(&reader);
    return is_done;
}

const struct fg_format fg_format_perf_script = {
    .name = "perf",
    .description = "the text of fg-record or perf script",
    .recognises = recognises,
    .read = read_perf_script,
};
