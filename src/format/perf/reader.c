/* Reads the text of perf script, and fg-record's sample stream, which is one kind of it.
 *
 * Each line is classified as a header, a frame, a source line, a comment or a blank, and drives the
 * states in sample.h. Most lines never get here: once a call chain has begun, sample.c predicts the
 * next lines and only compares them. A line that may be either a header or stray text waits for the
 * next line to decide. A large file is read in chunks on several threads, through the sink. */
#include "fg/base/program.h"
#include "sample.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* A warning of perf's own, among the samples. */
struct warning {
    bool was_seen; /* in this input */
    bool is_open;
    bool expects_blank;
    struct fg_buffer broken_line; /* the start of the line that it interrupted */
};

/* It points into itself, so it stays where it was initialised. */
struct reader {
    struct fg_perf_recording recording;
    struct fg_perf_sample sample;
    struct warning warning;
    struct fg_perf_header_cache header_cache;
    struct fg_error *error;
    uint64_t line_number;

    /* What the text has been like so far. */
    bool has_headers;
    bool has_times;
    uint64_t blank_line_number;

    /* A line that is a header only if frames follow it. Its number is 0 when there is none. */
    struct fg_buffer ambiguous_header;
    uint64_t ambiguous_line_number;
};

/* With 2>&1, perf's warnings land wherever its output buffer last filled, usually within a line:
 *
 *     <tab>4a10 glaWarning:
 *     Processed 900 events and lost 2 chunks!
 *
 *     Check IO/CPU overload!
 *
 *     ze+0x1a (/opt/kiln/bin/kiln)
 *
 * Logs a line that belongs to a warning, and returns true. Otherwise `raw` is the line to read: the
 * same one, or an interrupted one joined up again, which lasts until the next call. */
static bool filter_warning(struct reader *reader, struct fg_span *raw)
{
    struct warning *warning = &reader->warning;
    struct fg_span line = fg_perf_without_line_end(*raw);
    if (fg_text_strip(&line, "Warning:")) {
        if (!warning->is_open)
            warning->broken_line.count = 0;
        fg_buffer_add(&warning->broken_line, line);
        warning->was_seen = true;
        warning->is_open = true;
        warning->expects_blank = false;
        return true;
    }
    if (!warning->is_open)
        return false;

    /* A warning consists of sentences, which no line of a sample is. Each that ends in "!" or "?"
     * is followed by a blank line that does not end a sample. */
    bool is_own_blank = warning->expects_blank && line.length == 0;
    warning->expects_blank = fg_span_ends_with(line, "!") || fg_span_ends_with(line, "?");
    if (is_own_blank)
        return true;
    if (warning->expects_blank || fg_span_ends_with(line, ".")) {
        fg_sink_log(reader->recording.sink, "perf warned: %.*s", FG_SPAN_ARGUMENTS(line));
        return true;
    }
    warning->is_open = false;
    fg_buffer_add(&warning->broken_line, *raw);
    *raw = fg_buffer_span(&warning->broken_line);
    return false;
}

static const char unknown_line[] = "neither a sample's header nor a frame";

static bool skip_line(struct reader *reader, uint64_t number, const char *cause)
{
    const struct fg_sink *sink = reader->recording.sink;
    return fg_log_bad_line(sink->log, sink->origin, number, cause, reader->error);
}

static bool close_sample(struct reader *reader)
{
    uint64_t ambiguous = reader->ambiguous_line_number;
    reader->ambiguous_line_number = 0;
    if (ambiguous > 0 && reader->ambiguous_header.items[0] != '#')
        return skip_line(reader, ambiguous, unknown_line);
    return fg_perf_sample_close(&reader->sample, reader->error);
}

static bool close_truncated_sample(struct reader *reader)
{
    reader->recording.is_partial = true;
    fg_perf_sample_mark_truncated(&reader->sample);
    return close_sample(reader);
}

/* Closes the sample at something other than a blank line. fg-record always writes one, so its
 * sample is then incomplete. */
static bool interrupt_sample(struct reader *reader)
{
    bool is_partial = reader->recording.is_fg_record && fg_perf_sample_is_open(&reader->sample);
    return is_partial ? close_truncated_sample(reader) : close_sample(reader);
}

/* Reads a frame, with its line end, that the cache did not hold or that no sample is open for. */
static bool read_frame(struct reader *reader, struct fg_span raw)
{
    struct fg_perf_sample *sample = &reader->sample;
    struct fg_perf_header header = {0};
    if (reader->ambiguous_line_number > 0) {
        fg_perf_parse_header(fg_buffer_span(&reader->ambiguous_header), &header);
        fg_perf_sample_open(sample, &header, reader->ambiguous_line_number);
        reader->ambiguous_line_number = 0;
        reader->has_headers = true;
    } else if (sample->state == FG_PERF_BETWEEN_SAMPLES) {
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

/* Whether a line that parses as a header is certainly one, and not a banner or a warning. */
static bool is_certain_header(const struct reader *reader, const struct fg_perf_header *header)
{
    bool has_number = header->thread.tid.length > 0 || header->has_period;
    if (header->has_time)
        return has_number || header->event.length > 0 || header->frame.length > 0 ||
               header->thread.name.length <= FG_PERF_THREAD_NAME_LIMIT;
    if (header->event.length > 0 && has_number &&
        fg_span_equals(header->event, reader->recording.kept_event))
        return true;
    return header->frame.length > 0 && !reader->has_times;
}

static bool read_header(struct reader *reader, const struct fg_perf_header *header)
{
    if (!close_sample(reader))
        return false;
    if (header->record.length > 0) {
        fg_perf_recording_read_record(&reader->recording, header);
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

/* Reads a line that is neither a frame nor certainly a header. `header` is NULL if it cannot be
 * one. */
static bool read_ambiguous_line(struct reader *reader, struct fg_span line,
                                const struct fg_perf_header *header)
{
    if (fg_span_find(line, NO_BREAK_SPACE))
        return skip_line(reader, reader->line_number,
                         "it has no-break spaces, as text copied from a web page does");
    bool is_like_others =
        header && (!reader->has_times || (header->event.length && header->thread.tid.length));
    /* A warning can land within a call chain, which goes on after it. */
    if (!is_like_others || reader->sample.state == FG_PERF_IN_CALL_CHAIN)
        return skip_line(reader, reader->line_number, unknown_line);
    if (!close_sample(reader))
        return false;
    reader->ambiguous_line_number = reader->line_number;
    fg_text_store(&reader->ambiguous_header, line);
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

static bool read_comment(struct reader *reader, struct fg_span line,
                         const struct fg_perf_header *header)
{
    bool is_divider = fg_span_starts_with(line, FG_RECORD_PREFIX) ||
                      fg_span_starts_with(line, "# ====") ||
                      fg_span_starts_with(line, "# captured on");
    if (is_divider && !interrupt_sample(reader))
        return false;
    bool may_be_header = header && !reader->has_times && !fg_perf_sample_is_open(&reader->sample);
    if (may_be_header && !read_ambiguous_line(reader, line, header))
        return false;
    return fg_perf_recording_read_comment(&reader->recording, line, reader->error);
}

static bool awaits_frames(const struct fg_perf_sample *sample)
{
    return sample->state == FG_PERF_IN_CALL_CHAIN ||
           (sample->state == FG_PERF_AFTER_HEADER && sample->frames.count == 0);
}

/* Whether a line that is only an address and words is a frame. It is if the very first frame had
 * neither a module nor indentation. */
static bool is_bare_frame(struct reader *reader, struct fg_span line)
{
    struct fg_perf_sample *sample = &reader->sample;
    struct fg_perf_header header;
    bool is_below_header =
        reader->ambiguous_line_number > 0
            ? fg_perf_parse_header(fg_buffer_span(&reader->ambiguous_header), &header) &&
                  header.thread.tid.length > 0
            : awaits_frames(sample) || sample->state == FG_PERF_SKIPPING;
    if (!is_below_header || reader->recording.is_fg_record)
        return false;
    bool is_first = reader->recording.with_chain == 0 && sample->state != FG_PERF_IN_CALL_CHAIN;
    if (is_first && fg_perf_is_unindented_frame(line))
        sample->has_bare_frames = true;
    return sample->has_bare_frames;
}

/* Reads any line but a tab-indented frame of an open sample. `raw` has its line end. */
static bool read_other_line(struct reader *reader, struct fg_span raw)
{
    raw = fg_without_mark(raw);
    struct fg_span line = fg_perf_without_line_end(raw);
    if (reader->sample.state == FG_PERF_BETWEEN_SAMPLES) {
        const struct fg_perf_header *repeat =
            fg_perf_header_cache_match(&reader->header_cache, line);
        if (repeat)
            return read_header(reader, repeat);
    }
    /* perf's source line can be blank. fg-record's cannot, but a script's name may be any text. */
    bool is_blank = fg_span_trim(line).length == 0;
    if (reader->sample.last_frame &&
        (reader->recording.is_fg_record ? !is_blank && fg_span_starts_with(line, "  ")
                                        : fg_perf_is_source_line(line))) {
        fg_perf_sample_add_source_line(&reader->sample, line);
        return true;
    }
    if (is_blank || fg_perf_is_trailer(line)) {
        reader->blank_line_number = reader->line_number;
        return close_sample(reader);
    }
    if (reader->sample.state == FG_PERF_SKIPPING &&
        (line.bytes[0] == '\t' || fg_perf_is_source_line(line)))
        return true;

    struct fg_perf_header header;
    bool is_header = fg_perf_parse_header(line, &header);
    if (is_comment(line, &header))
        return read_comment(reader, line, is_header ? &header : NULL);
    /* A line with a time or a record always parses as a header. */
    if (header.record.length > 0)
        return read_header(reader, &header);
    if (header.has_time && is_certain_header(reader, &header)) {
        fg_perf_header_cache_set(&reader->header_cache, line, &header);
        return read_header(reader, &header);
    }

    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(line, &frame);
    if (match >= FG_PERF_FORMATTED_FRAME &&
        (reader->has_times || !is_header || !fg_perf_is_flat_sample(line, &header)))
        return read_frame(reader, raw);
    if (is_header && is_certain_header(reader, &header))
        return read_header(reader, &header);
    if (match == FG_PERF_BARE_FRAME && is_bare_frame(reader, line))
        return read_frame(reader, raw);
    return read_ambiguous_line(reader, line, is_header ? &header : NULL);
}

static bool read_line(struct reader *reader, struct fg_span raw)
{
    struct fg_perf_sample *sample = &reader->sample;
    reader->line_number++;
    if (filter_warning(reader, &raw))
        return true;

    struct fg_perf_line *line = NULL;
    if (raw.bytes[0] == '\t' && fg_perf_sample_is_open(sample)) {
        line = fg_perf_sample_find_frame(sample, raw);
    } else if (raw.bytes[0] == ' ' && sample->state == FG_PERF_IN_CALL_CHAIN) {
        /* Pasted text has spaces for tabs. Other lines start with spaces too, so look only in the
         * cache. */
        line = fg_perf_sample_find_cached(sample, raw);
    }
    return line ? fg_perf_sample_add_frame(sample, line, reader->error)
                : read_other_line(reader, raw);
}

static bool read_lines(struct reader *reader, struct fg_span lines)
{
    while (lines.length > 0) {
        const char *end = memchr(lines.bytes, '\n', lines.length);
        struct fg_span line = fg_span_between(lines.bytes, end + 1);
        if (!read_line(reader, line))
            return false;
        lines = fg_span_drop(lines, line.length);
        if (reader->sample.state == FG_PERF_IN_CALL_CHAIN && !reader->warning.is_open)
            reader->line_number += fg_perf_sample_add_predicted(&reader->sample, &lines);
    }
    return true;
}

/* Whether a last line with no line end is otherwise complete, as an editor may leave it. */
static bool is_complete(const struct reader *reader, struct fg_span line)
{
    struct fg_frame_text frame;
    struct fg_perf_header header;
    if (reader->recording.is_fg_record)
        return fg_span_ends_with(fg_span_trim(line), " end=1");
    if (fg_span_starts_with(line, "#") || (line.length > 2 && fg_perf_is_source_line(line)))
        return true;
    bool is_header = line.bytes[0] != '\t' && fg_perf_parse_header(line, &header);
    if (is_header && header.has_time) {
        if (header.frame.length == 0)
            return header.record.length > 0 || (reader->sample.state == FG_PERF_AFTER_HEADER &&
                                                reader->sample.frames.count == 0);
        line = header.frame;
    } else if (!awaits_frames(&reader->sample) && !fg_is_blank(line.bytes[0]) &&
               !(is_header && header.thread.tid.length > 0 && header.event.length > 0)) {
        /* It is not part of a sample, and is reported like any other bad line. */
        return true;
    }
    return fg_perf_parse_frame(line, &frame) == FG_PERF_FRAME_WITH_MODULE ||
           !reader->sample.has_modules;
}

/* Reads the lines that end an input whose last line had no line end. */
static bool read_last_lines(struct reader *reader, struct fg_span lines)
{
    struct fg_span others = lines;
    fg_take_last_line(&others);
    struct fg_span last = fg_span_drop(lines, others.length);
    if (!read_lines(reader, others))
        return false;
    return is_complete(reader, fg_perf_without_line_end(last)) ? read_lines(reader, last)
                                                               : close_truncated_sample(reader);
}

static enum fg_read read_more(void *state, struct fg_input *input)
{
    struct reader *reader = state;
    /* Only the main reader can log perf's warnings in order. */
    if (reader->recording.is_chunk && reader->warning.was_seen)
        return FG_READ_FAILED;
    struct fg_span lines;
    fg_input_set_line_number(input, reader->line_number);
    enum fg_read status = fg_input_lines(input, &lines, reader->error);
    if (status != FG_READ_MORE)
        return status;
    bool is_last = fg_input_is_unterminated(input) && !fg_input_is_cut(input);
    bool is_read = is_last ? read_last_lines(reader, lines) : read_lines(reader, lines);
    return is_read ? FG_READ_MORE : FG_READ_FAILED;
}

/* Whether no line read so far is waiting for a later one. */
static bool is_between_samples(const struct reader *reader)
{
    return reader->sample.state == FG_PERF_BETWEEN_SAMPLES && reader->ambiguous_line_number == 0 &&
           !reader->warning.is_open;
}

static void reader_init(struct reader *reader, struct fg_sink *sink, struct fg_error *error)
{
    *reader = (struct reader){
        .sample = {.recording = &reader->recording},
        .error = error,
        .blank_line_number = UINT64_MAX,
    };
    fg_perf_recording_init(&reader->recording, sink);
}

static void reader_deinit(struct reader *reader)
{
    fg_perf_recording_deinit(&reader->recording);
    fg_perf_sample_deinit(&reader->sample);
    fg_buffer_deinit(&reader->warning.broken_line);
    fg_buffer_deinit(&reader->header_cache.line);
    fg_buffer_deinit(&reader->ambiguous_header);
}

static void *fork_reader(const void *state, struct fg_sink *sink, struct fg_error *error)
{
    const struct fg_perf_recording *model = &((const struct reader *)state)->recording;
    struct reader *reader = FG_NEW(struct reader);
    reader_init(reader, sink, error);
    reader->has_headers = true;
    reader->has_times = true;

    /* Nothing else in a recording changes how a sample is read. */
    struct fg_perf_recording *recording = &reader->recording;
    recording->is_fg_record = model->is_fg_record;
    recording->shows_source = model->shows_source;
    recording->weights_are_samples = model->weights_are_samples;
    fg_perf_recording_count_event(recording, model->kept_event, 0);
    recording->is_chunk = true;
    return reader;
}

/* The parts of a wait are joined by one reader. */
static bool can_fork(const struct reader *reader)
{
    return reader->has_times && reader->recording.kept_event.bytes && !reader->recording.has_wakers;
}

static bool can_join(const void *state, const void *forked)
{
    const struct reader *reader = state;
    const struct reader *other = forked;
    const struct fg_perf_recording *actual = &reader->recording;
    const struct fg_perf_recording *assumed = &other->recording;
    return is_between_samples(reader) && is_between_samples(other) && can_fork(reader) &&
           assumed->is_fg_record == actual->is_fg_record &&
           assumed->shows_source == actual->shows_source &&
           assumed->weights_are_samples == actual->weights_are_samples &&
           fg_span_equals(assumed->kept_event, actual->kept_event) &&
           other->sample.has_bare_frames == reader->sample.has_bare_frames;
}

static bool join_reader(void *state, const void *forked)
{
    struct reader *reader = state;
    const struct reader *other = forked;
    reader->line_number += other->line_number;
    reader->sample.has_modules |= other->sample.has_modules;
    return fg_perf_recording_merge(&reader->recording, &other->recording, reader->error);
}

static void destroy_reader(void *forked)
{
    reader_deinit(forked);
    free(forked);
}

static bool read_all(struct reader *reader, struct fg_input *input)
{
    static const struct fg_chunk_operations chunks = {fork_reader, read_more, can_join, join_reader,
                                                      destroy_reader};
    struct fg_sink *sink = reader->recording.sink;
    bool may_fork = sink->read_parallel != NULL;
    enum fg_read status;
    while ((status = read_more(reader, input)) == FG_READ_MORE) {
        if (!may_fork || !can_fork(reader))
            continue;
        may_fork = false;
        if (!sink->read_parallel(sink, input, &chunks, reader, reader->error))
            return false;
    }
    if (status != FG_READ_END)
        return false;

    /* perf's text has no end marker, so after an interrupt it must be assumed incomplete. */
    bool is_partial = fg_input_is_cut(input) || fg_was_interrupted();
    return (is_partial ? close_truncated_sample(reader) : interrupt_sample(reader)) &&
           fg_perf_recording_end(&reader->recording, reader->error);
}

static bool read_perf_script(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader;
    reader_init(&reader, sink, error);
    bool is_done = read_all(&reader, input);
    if (sink->why_empty.count == 0)
        fg_buffer_add_text(&sink->why_empty,
                           "the recording has no samples; the program may have been idle or "
                           "brief, so record for longer or at a higher rate");
    reader_deinit(&reader);
    return is_done;
}

const struct fg_format fg_format_perf_script = {
    .name = "perf",
    .description = "the text of fg-record or perf script",
    .selectors = FG_SELECT_EVENT,
    .recognises = fg_perf_recognises,
    .read = read_perf_script,
};
