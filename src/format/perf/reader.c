#include "reader.h"

#include "fg/base/program.h"
#include "frame.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static const char unknown_line[] = "neither a sample's header nor a frame";

static bool skip_line(struct fg_perf_reader *reader, uint64_t number, const char *cause)
{
    return fg_log_bad_line(reader->recording.sink->log, reader->recording.origin, number, cause,
                           reader->error);
}

static bool close_sample(struct fg_perf_reader *reader)
{
    uint64_t doubtful = reader->doubtful_line_number;
    reader->doubtful_line_number = 0;
    if (doubtful > 0 && reader->doubtful_header.items[0] != '#')
        return skip_line(reader, doubtful, unknown_line);
    return fg_perf_sample_close(&reader->sample, reader->error);
}

static bool close_cut_sample(struct fg_perf_reader *reader)
{
    reader->recording.is_cut = true;
    fg_perf_sample_mark_truncated(&reader->sample);
    return close_sample(reader);
}

/* Closes the sample at something other than a blank line, with which fg-record always ends one. */
static bool interrupt_sample(struct fg_perf_reader *reader)
{
    bool is_cut = reader->recording.is_own && fg_perf_sample_is_open(&reader->sample);
    return is_cut ? close_cut_sample(reader) : close_sample(reader);
}

/* Reads a frame, with its line end, that the cache did not hold or that no sample is open for. */
static bool read_frame(struct fg_perf_reader *reader, struct fg_span raw)
{
    struct fg_perf_sample *sample = &reader->sample;
    struct fg_perf_header header = {0};
    if (reader->doubtful_line_number > 0) {
        fg_perf_parse_header(fg_buffer_span(&reader->doubtful_header), &header);
        fg_perf_sample_open(sample, &header, reader->doubtful_line_number);
        reader->doubtful_line_number = 0;
        reader->has_headers = true;
    } else if (sample->state == FG_PERF_BETWEEN) {
        /* With no fields but the frames', the header is an empty line. */
        if (reader->has_headers || reader->blank_line_number != reader->line_number - 1) {
            sample->state = FG_PERF_SKIPPING;
            return skip_line(reader, reader->line_number, "a call chain with no header above it");
        }
        fg_perf_sample_open(sample, &header, reader->line_number);
    }
    if (!fg_perf_sample_is_open(sample))
        return true;
    struct fg_perf_line *line = fg_perf_sample_find_frame(sample, raw);
    return line ? fg_perf_sample_add_frame(sample, line, reader->error)
                : skip_line(reader, reader->line_number, "a frame that was cut short");
}

/* Whether a line that parses as a header could not as well be a banner or a warning. */
static bool is_certain(const struct fg_perf_reader *reader, const struct fg_perf_header *header)
{
    bool has_number = header->thread.tid.length > 0 || header->has_period;
    if (header->has_time)
        return has_number || header->event.length > 0 || header->frame.length > 0 ||
               header->thread.name.length <= FG_PERF_THREAD_NAME_LIMIT;
    if (header->event.length > 0 && has_number &&
        fg_span_equals(header->event, reader->recording.events.kept))
        return true;
    return header->frame.length > 0 && !reader->has_times;
}

static bool read_header(struct fg_perf_reader *reader, const struct fg_perf_header *header)
{
    if (!close_sample(reader))
        return false;
    if (header->record.length > 0) {
        fg_perf_recording_record(&reader->recording, header);
        reader->sample.state = FG_PERF_SKIPPING;
        return true;
    }
    reader->has_headers = true;
    reader->has_times |= header->has_time;
    if (header->has_time && !fg_perf_sample_advance(&reader->sample, header->time, reader->error))
        return false;
    fg_perf_sample_open(&reader->sample, header, reader->line_number);
    return true;
}

/* Reads a line that is no frame and no certain header. `header` is NULL if it cannot be one. */
static bool read_doubtful_line(struct fg_perf_reader *reader, struct fg_span line,
                               const struct fg_perf_header *header)
{
    if (fg_span_find(line, NO_BREAK_SPACE))
        return skip_line(reader, reader->line_number,
                         "it has no-break spaces, as text copied from a web page does");
    bool is_like_others =
        header && (!reader->has_times || (header->event.length && header->thread.tid.length));
    /* A warning can land within a call chain, which goes on after it. */
    if (!is_like_others || reader->sample.state == FG_PERF_CHAINED)
        return skip_line(reader, reader->line_number, unknown_line);
    if (!close_sample(reader))
        return false;
    reader->doubtful_line_number = reader->line_number;
    reader->doubtful_header.count = 0;
    fg_buffer_add(&reader->doubtful_header, line);
    return true;
}

/* A thread's name may start with "#" too. */
static bool is_comment(struct fg_span line, const struct fg_perf_header *header)
{
    if (!fg_span_is(line, "#") && !fg_span_starts_with(line, "# "))
        return false;
    return !header->has_time || header->thread.tid.length == 0 ||
           header->thread.name.length > FG_PERF_THREAD_NAME_LIMIT;
}

static bool read_comment(struct fg_perf_reader *reader, struct fg_span line,
                         const struct fg_perf_header *header)
{
    bool is_divider = fg_span_starts_with(line, FG_STREAM_MARK) ||
                      fg_span_starts_with(line, "# ====") ||
                      fg_span_starts_with(line, "# captured on");
    if (is_divider && !interrupt_sample(reader))
        return false;
    bool may_be_header = header && !reader->has_times && !fg_perf_sample_is_open(&reader->sample);
    if (may_be_header && !read_doubtful_line(reader, line, header))
        return false;
    return fg_perf_recording_comment(&reader->recording, line, reader->error);
}

static bool awaits_frames(const struct fg_perf_sample *sample)
{
    return sample->state == FG_PERF_CHAINED ||
           (sample->state == FG_PERF_HEADED && sample->frames.count == 0);
}

/* Whether a line that is only an address and words is a frame. It is in a text whose call chains
 * have neither modules nor indentation, which the first frame of all shows. */
static bool is_bare_frame(struct fg_perf_reader *reader, struct fg_span line)
{
    struct fg_perf_sample *sample = &reader->sample;
    struct fg_perf_header header;
    bool is_below_header =
        reader->doubtful_line_number > 0
            ? fg_perf_parse_header(fg_buffer_span(&reader->doubtful_header), &header) &&
                  header.thread.tid.length > 0
            : awaits_frames(sample) || sample->state == FG_PERF_SKIPPING;
    if (!is_below_header || reader->recording.is_own)
        return false;
    bool is_first = reader->recording.with_chain == 0 && sample->state != FG_PERF_CHAINED;
    if (is_first && fg_perf_is_unindented_frame(line))
        sample->has_bare_frames = true;
    return sample->has_bare_frames;
}

/* Reads any line but a tabbed frame of an open sample. `raw` has its line end. */
static bool read_other_line(struct fg_perf_reader *reader, struct fg_span raw)
{
    raw = fg_without_mark(raw);
    struct fg_span line = fg_perf_without_line_end(raw);
    if (reader->sample.state == FG_PERF_BETWEEN) {
        const struct fg_perf_header *repeat = fg_perf_precedent_match(&reader->precedent, line);
        if (repeat)
            return read_header(reader, repeat);
    }
    /* perf's source row can be empty, and fg-record's cannot. */
    bool is_blank = fg_span_trim(line).length == 0;
    if (reader->sample.last_frame && !(is_blank && reader->recording.is_own) &&
        fg_perf_is_source_row(line)) {
        fg_perf_sample_add_source_row(&reader->sample, line);
        return true;
    }
    if (is_blank || fg_perf_is_trailer(line)) {
        reader->blank_line_number = reader->line_number;
        return close_sample(reader);
    }
    if (reader->sample.state == FG_PERF_SKIPPING &&
        (line.bytes[0] == '\t' || fg_perf_is_source_row(line)))
        return true;

    struct fg_perf_header header;
    bool is_header = fg_perf_parse_header(line, &header);
    if (is_comment(line, &header))
        return read_comment(reader, line, is_header ? &header : NULL);
    if (is_header && header.record.length > 0)
        return read_header(reader, &header);
    if (is_header && header.has_time && is_certain(reader, &header)) {
        fg_perf_precedent_set(&reader->precedent, line, &header);
        return read_header(reader, &header);
    }

    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(line, &frame);
    if (match >= FG_PERF_LAID_FRAME &&
        (reader->has_times || !is_header || !fg_perf_is_flat_sample(line, &header)))
        return read_frame(reader, raw);
    if (is_header && is_certain(reader, &header))
        return read_header(reader, &header);
    if (match == FG_PERF_BARE_FRAME && is_bare_frame(reader, line))
        return read_frame(reader, raw);
    return read_doubtful_line(reader, line, is_header ? &header : NULL);
}

static bool read_line(struct fg_perf_reader *reader, struct fg_span raw)
{
    struct fg_perf_sample *sample = &reader->sample;
    reader->line_number++;
    if (fg_perf_warning_absorb(&reader->warning, &raw))
        return true;

    struct fg_perf_line *line = NULL;
    if (raw.bytes[0] == '\t' && fg_perf_sample_is_open(sample)) {
        line = fg_perf_sample_find_frame(sample, raw);
    } else if (raw.bytes[0] == ' ' && sample->state == FG_PERF_CHAINED) {
        /* Pasted text has spaces for tabs, and so do other lines: only a known one is a frame. */
        line = fg_perf_cache_find(&sample->chain_lines, raw, fg_hash_span(raw));
    }
    return line ? fg_perf_sample_add_frame(sample, line, reader->error)
                : read_other_line(reader, raw);
}

static bool read_lines(struct fg_perf_reader *reader, struct fg_span lines)
{
    while (lines.length > 0) {
        const char *end = memchr(lines.bytes, '\n', lines.length);
        struct fg_span line = fg_span_between(lines.bytes, end + 1);
        if (!read_line(reader, line))
            return false;
        lines = fg_span_drop(lines, line.length);
        if (reader->sample.state == FG_PERF_CHAINED && !reader->warning.is_open)
            reader->line_number += fg_perf_sample_add_expected(&reader->sample, &lines);
    }
    return true;
}

/* Whether a last line with no line end only lacks that, as an editor may leave it. */
static bool is_whole(const struct fg_perf_reader *reader, struct fg_span line)
{
    struct fg_frame_text frame;
    struct fg_perf_header header;
    if (reader->recording.is_own)
        return fg_span_ends_with(fg_span_trim(line), " end=1");
    if (fg_span_starts_with(line, "#") || (line.length > 2 && fg_perf_is_source_row(line)))
        return true;
    bool is_header = line.bytes[0] != '\t' && fg_perf_parse_header(line, &header);
    if (is_header && header.has_time) {
        if (header.frame.length == 0)
            return header.record.length > 0 ||
                   (reader->sample.state == FG_PERF_HEADED && reader->sample.frames.count == 0);
        line = header.frame;
    } else if (!awaits_frames(&reader->sample) && !fg_is_blank(line.bytes[0]) &&
               !(is_header && header.thread.tid.length > 0 && header.event.length > 0)) {
        /* No sample is in doubt, and the line is reported as any other that cannot be read. */
        return true;
    }
    return fg_perf_parse_frame(line, &frame) == FG_PERF_WHOLE_FRAME || !reader->sample.has_modules;
}

/* Reads the lines that end an input whose last line had no line end. */
static bool read_last_lines(struct fg_perf_reader *reader, struct fg_span lines)
{
    const char *previous = fg_span_find_last(fg_span_take(lines, lines.length - 1), '\n');
    size_t start = previous ? (size_t)(previous + 1 - lines.bytes) : 0;
    struct fg_span last = fg_span_drop(lines, start);
    if (!read_lines(reader, fg_span_take(lines, start)))
        return false;
    return is_whole(reader, fg_perf_without_line_end(last)) ? read_lines(reader, last)
                                                            : close_cut_sample(reader);
}

enum fg_read fg_perf_reader_advance(struct fg_perf_reader *reader, struct fg_input *input)
{
    struct fg_span lines;
    fg_input_set_line_number(input, reader->line_number);
    enum fg_read status = fg_input_lines(input, &lines, reader->error);
    if (status != FG_READ_MORE)
        return status;
    bool is_last = fg_input_is_unterminated(input) && !fg_input_is_cut(input);
    bool is_read = is_last ? read_last_lines(reader, lines) : read_lines(reader, lines);
    return is_read ? FG_READ_MORE : FG_READ_FAILED;
}

bool fg_perf_reader_is_between_samples(const struct fg_perf_reader *reader)
{
    return reader->sample.state == FG_PERF_BETWEEN && reader->doubtful_line_number == 0 &&
           !reader->warning.is_open;
}

bool fg_perf_reader_finish(struct fg_perf_reader *reader, const struct fg_input *input)
{
    /* perf's text has no mark for its end, so after an interrupt nothing shows that it is whole. */
    bool is_cut = fg_input_is_cut(input) || fg_was_interrupted();
    return (is_cut ? close_cut_sample(reader) : interrupt_sample(reader)) &&
           fg_perf_recording_end(&reader->recording, reader->error);
}

void fg_perf_reader_init(struct fg_perf_reader *reader, struct fg_sink *sink, const char *origin,
                         struct fg_error *error)
{
    *reader = (struct fg_perf_reader){
        .sample = {.recording = &reader->recording},
        .warning = {.log = sink->log, .origin = origin},
        .error = error,
        .blank_line_number = UINT64_MAX,
    };
    fg_perf_recording_init(&reader->recording, sink, origin);
}

void fg_perf_reader_deinit(struct fg_perf_reader *reader)
{
    fg_perf_recording_deinit(&reader->recording);
    fg_perf_sample_deinit(&reader->sample);
    fg_perf_warning_deinit(&reader->warning);
    fg_perf_precedent_deinit(&reader->precedent);
    fg_buffer_deinit(&reader->doubtful_header);
}
