#include "reader.h"

#include "cache.h"
#include "fg/base/program.h"
#include "frame.h"
#include "recording.h"

enum state {
    BETWEEN,  /* no sample is open */
    DOUBTFUL, /* the last line was a header only if frames follow */
    HEADED,   /* a sample is open; it may have a frame on its header's line */
    CHAINED,  /* a sample is open and its call chain has begun */
    SKIPPING, /* within another event's sample, or a record that is no sample */
};

struct reader {
    struct fg_sink *sink;
    struct fg_perf_recording recording;
    struct fg_perf_cache cache;  /* lines of call chains */
    struct fg_perf_cache others; /* frames on a header's line, and frames with their source rows */
    struct fg_buffer scratch;
    struct fg_error *error;
    uint64_t line_number;

    /* What the text has been like so far. */
    bool has_headers;
    bool has_times;
    bool has_modules;
    uint64_t blank_line_number;

    enum state state;
    uint64_t header_line_number;
    struct fg_buffer doubtful_header;
    struct fg_sink_sample sample;
    FG_ARRAY(const struct fg_named_frame *) frames;
    struct fg_perf_line *last_frame;
};

static const char unknown_line[] = "neither a sample's header nor a frame";

static bool skip_line(struct reader *reader, uint64_t number, const char *cause)
{
    return fg_log_bad_line(reader->sink->log, reader->recording.origin, number, cause,
                           reader->error);
}

static bool close_sample(struct reader *reader)
{
    enum state state = reader->state;
    reader->state = BETWEEN;
    reader->last_frame = NULL;
    if (state == DOUBTFUL)
        return skip_line(reader, reader->header_line_number, unknown_line);
    if (state != HEADED && state != CHAINED)
        return true;

    reader->recording.with_chain += state == CHAINED;
    reader->sample.frames = reader->frames.items;
    reader->sample.depth = reader->frames.count;
    if (fg_sink_add(reader->sink, &reader->sample, reader->error))
        return true;
    fg_error_locate(reader->error, "%s:%llu", reader->recording.origin,
                    (unsigned long long)reader->header_line_number);
    return false;
}

/* Closes a sample whose outer frames may be missing. */
static bool close_cut_sample(struct reader *reader)
{
    reader->recording.is_cut = true;
    if (reader->state == CHAINED || (reader->state == HEADED && reader->frames.count == 0)) {
        struct fg_frame_text mark = {.symbol = fg_span_of("[truncated]")};
        FG_ARRAY_PUSH(&reader->frames, fg_frame_set_name(&reader->sink->frames, &mark));
    }
    return close_sample(reader);
}

/* Closes the sample at something other than a blank line, with which fg-record always ends one. */
static bool interrupt_sample(struct reader *reader)
{
    bool is_open = reader->state == HEADED || reader->state == CHAINED;
    return is_open && reader->recording.is_own ? close_cut_sample(reader) : close_sample(reader);
}

static struct fg_span without_line_end(struct fg_span line)
{
    while (fg_span_ends_with(line, "\n") || fg_span_ends_with(line, "\r"))
        line.length--;
    return line;
}

/* The frame that `text` describes, or NULL if it matches less than `least`. */
static struct fg_perf_line *find_frame(struct reader *reader, struct fg_perf_cache *cache,
                                       struct fg_span text, enum fg_perf_match least)
{
    uint32_t hash = fg_hash_span(text);
    struct fg_perf_line *line = fg_perf_cache_find(cache, text, hash);
    if (line)
        return line;
    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(without_line_end(text), &frame);
    if (match < least)
        return NULL;
    reader->has_modules |= match == FG_PERF_WHOLE_FRAME;
    return fg_perf_cache_add(cache, text, hash, fg_frame_set_name(&reader->sink->frames, &frame));
}

static void open_sample(struct reader *reader, const struct fg_perf_header *header)
{
    if (!fg_perf_events_admit(&reader->recording.events, header->event)) {
        reader->state = SKIPPING;
        return;
    }
    fg_perf_cache_trim(&reader->cache);
    fg_perf_cache_trim(&reader->others);
    reader->state = HEADED;
    reader->sample = (struct fg_sink_sample){
        .thread = fg_sink_thread(reader->sink, &header->thread),
        .weight = fg_perf_recording_weigh(&reader->recording, header->has_period, header->period),
        .observations = 1,
        .has_time = header->has_time,
        .time = header->time,
    };
    reader->frames.count = 0;
    if (header->frame.length > 0)
        reader->last_frame = find_frame(reader, &reader->others, header->frame, FG_PERF_BARE_FRAME);
    if (reader->last_frame)
        FG_ARRAY_PUSH(&reader->frames, reader->last_frame->frame);
}

static void add_frame(struct reader *reader, struct fg_perf_line *line)
{
    if (reader->state == CHAINED) {
        reader->last_frame->successor = line;
    } else {
        /* What looked like a frame on the header's line was the address of the data. */
        reader->frames.count = 0;
        reader->state = CHAINED;
    }
    /* One frame too many is enough for the sink to refuse the stack. */
    if (reader->frames.count <= FG_DEPTH_LIMIT)
        FG_ARRAY_PUSH(&reader->frames, line->frame);
    reader->last_frame = line;
}

/* Names the last frame again, with what its source row adds. */
static void add_source_row(struct reader *reader, struct fg_span row)
{
    bool shows_source = reader->recording.shows_source;
    if (!shows_source && !reader->sink->options->marks_all)
        return;
    struct fg_span frame_line = without_line_end(fg_perf_line_text(reader->last_frame));
    reader->scratch.count = 0;
    fg_buffer_add(&reader->scratch, frame_line);
    fg_buffer_add_text(&reader->scratch, shows_source ? "\n+" : "\n-");
    fg_buffer_add(&reader->scratch, row);

    struct fg_span key = fg_buffer_span(&reader->scratch);
    uint32_t hash = fg_hash_span(key);
    struct fg_perf_line *line = fg_perf_cache_find(&reader->others, key, hash);
    if (!line) {
        struct fg_frame_text text;
        fg_perf_parse_frame(frame_line, &text);
        fg_perf_parse_source_row(row, &text);
        if (!shows_source)
            text.source.length = 0;
        line = fg_perf_cache_add(&reader->others, key, hash,
                                 fg_frame_set_name(&reader->sink->frames, &text));
    }
    FG_ARRAY_LAST(&reader->frames) = line->frame;
}

/* Reads a frame that no certain header stands above. */
static bool read_stray_frame(struct reader *reader, struct fg_span line)
{
    struct fg_perf_header header = {0};
    if (reader->state == DOUBTFUL) {
        fg_perf_parse_header(fg_buffer_span(&reader->doubtful_header), &header);
        reader->has_headers = true;
    } else if (!reader->has_headers && reader->blank_line_number == reader->line_number - 1) {
        /* With no fields but the frames', the header is an empty line. */
        reader->header_line_number = reader->line_number;
    } else {
        reader->state = SKIPPING;
        return skip_line(reader, reader->line_number, "a call chain with no header above it");
    }
    open_sample(reader, &header);
    if (reader->state == HEADED)
        add_frame(reader, find_frame(reader, &reader->cache, line, FG_PERF_BARE_FRAME));
    return true;
}

/* Whether a line that parses as a header could not as well be a banner or a warning. */
static bool is_certain(const struct reader *reader, const struct fg_perf_header *header)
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

static bool read_header(struct reader *reader, const struct fg_perf_header *header)
{
    if (!close_sample(reader))
        return false;
    reader->header_line_number = reader->line_number;
    if (header->record.length > 0) {
        fg_perf_recording_record(&reader->recording, header->record);
        reader->state = SKIPPING;
        return true;
    }
    reader->has_headers = true;
    reader->has_times |= header->has_time;
    open_sample(reader, header);
    return true;
}

/* Reads a line that is no frame and no certain header. `header` is NULL if it cannot be one. */
static bool read_doubtful_line(struct reader *reader, struct fg_span line,
                               const struct fg_perf_header *header)
{
    bool is_like_others =
        header && (!reader->has_times || (header->event.length && header->thread.tid.length));
    /* A warning can land within a call chain, which goes on after it. */
    if (!is_like_others || reader->state == CHAINED)
        return skip_line(reader, reader->line_number, unknown_line);
    if (!close_sample(reader))
        return false;
    reader->state = DOUBTFUL;
    reader->header_line_number = reader->line_number;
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

static bool read_comment(struct reader *reader, struct fg_span line)
{
    bool is_divider = fg_span_starts_with(line, FG_STREAM_MARK) ||
                      fg_span_starts_with(line, "# ====") ||
                      fg_span_starts_with(line, "# captured on");
    if (is_divider && !interrupt_sample(reader))
        return false;
    return fg_perf_recording_comment(&reader->recording, line, reader->error);
}

/* Reads any line but a tabbed frame of an open sample. `raw` has its line end. */
static bool read_other_line(struct reader *reader, struct fg_span raw)
{
    struct fg_span line = without_line_end(raw);
    if (reader->last_frame && fg_perf_is_source_row(line)) {
        add_source_row(reader, line);
        return true;
    }
    if (fg_span_trim(line).length == 0 || fg_perf_is_trailer(line)) {
        reader->blank_line_number = reader->line_number;
        return close_sample(reader);
    }
    if (reader->state == SKIPPING && (line.bytes[0] == '\t' || fg_perf_is_source_row(line)))
        return true;

    struct fg_perf_header header;
    bool is_header = fg_perf_parse_header(line, &header);
    if (is_comment(line, &header))
        return read_comment(reader, line);
    if (is_header && (header.record.length > 0 || (header.has_time && is_certain(reader, &header))))
        return read_header(reader, &header);

    struct fg_frame_text frame;
    bool is_frame = fg_perf_parse_frame(line, &frame) >= FG_PERF_LAID_FRAME;
    bool is_open = reader->state == HEADED || reader->state == CHAINED;
    if (is_frame && (reader->has_times || !is_header || !fg_perf_is_flat_sample(line, &header))) {
        if (is_open)
            add_frame(reader, find_frame(reader, &reader->cache, raw, FG_PERF_BARE_FRAME));
        return is_open || reader->state == SKIPPING || read_stray_frame(reader, raw);
    }
    if (is_header && is_certain(reader, &header))
        return read_header(reader, &header);
    return read_doubtful_line(reader, line, is_header ? &header : NULL);
}

static bool read_line(struct reader *reader, struct fg_span raw)
{
    reader->line_number++;
    /* Text that was pasted has spaces for tabs, and is known to be a frame only once cached. */
    struct fg_perf_line *line = NULL;
    if (raw.bytes[0] == '\t' && (reader->state == CHAINED || reader->state == HEADED))
        line = find_frame(reader, &reader->cache, raw, FG_PERF_LAID_FRAME);
    else if (raw.bytes[0] == ' ' && reader->state == CHAINED)
        line = fg_perf_cache_find(&reader->cache, raw, fg_hash_span(raw));
    if (!line)
        return read_other_line(reader, raw);
    add_frame(reader, line);
    return true;
}

/* Consumes the frames that follow one another as they did last time, and returns what is left. */
static struct fg_span read_expected_frames(struct reader *reader, struct fg_span lines)
{
    struct fg_perf_line *last = reader->last_frame;
    size_t count = reader->frames.count;
    size_t room = FG_MIN(reader->frames.capacity, FG_DEPTH_LIMIT);
    for (struct fg_perf_line *next = last->successor;
         next && count < room && next->length <= lines.length &&
         memcmp(next->bytes, lines.bytes, next->length) == 0;
         next = last->successor) {
        reader->frames.items[count++] = next->frame;
        lines = fg_span_drop(lines, next->length);
        last = next;
    }
    reader->line_number += count - reader->frames.count;
    reader->frames.count = count;
    reader->last_frame = last;
    return lines;
}

static bool read_lines(struct reader *reader, struct fg_span lines)
{
    while (lines.length > 0) {
        const char *end = memchr(lines.bytes, '\n', lines.length);
        struct fg_span line = fg_span_between(lines.bytes, end + 1);
        if (!read_line(reader, line))
            return false;
        lines = fg_span_drop(lines, line.length);
        if (reader->state == CHAINED)
            lines = read_expected_frames(reader, lines);
    }
    return true;
}

/* Whether a last line with no line end only lacks that, as an editor may leave it. */
static bool is_whole(const struct reader *reader, struct fg_span line)
{
    struct fg_frame_text frame;
    struct fg_perf_header header;
    if (reader->recording.is_own)
        return fg_span_ends_with(fg_span_trim(line), " end=1");
    if (fg_span_starts_with(line, "#") || (line.length > 2 && fg_perf_is_source_row(line)))
        return true;
    if (line.bytes[0] != '\t' && fg_perf_parse_header(line, &header) && header.has_time) {
        if (header.frame.length == 0)
            return header.record.length > 0 ||
                   (reader->state == HEADED && reader->frames.count == 0);
        line = header.frame;
    } else if (reader->state == BETWEEN && line.bytes[0] != '\t' && !fg_span_find(line, ":")) {
        /* More likely a shell's prompt than the start of a header; it is reported either way. */
        return true;
    }
    return fg_perf_parse_frame(line, &frame) == FG_PERF_WHOLE_FRAME || !reader->has_modules;
}

/* Reads the lines that end an input whose last line had no line end. */
static bool read_last_lines(struct reader *reader, struct fg_span lines)
{
    const char *previous = fg_span_find_last(fg_span_take(lines, lines.length - 1), '\n');
    size_t start = previous ? (size_t)(previous + 1 - lines.bytes) : 0;
    struct fg_span last = fg_span_drop(lines, start);
    if (!read_lines(reader, fg_span_take(lines, start)))
        return false;
    return is_whole(reader, without_line_end(last)) ? read_lines(reader, last)
                                                    : close_cut_sample(reader);
}

static bool read_input(struct reader *reader, struct fg_input *input)
{
    struct fg_span lines;
    enum fg_read status;
    while ((status = fg_input_lines(input, &lines, reader->error)) == FG_READ_MORE) {
        bool is_last = fg_input_is_unterminated(input) && !fg_input_is_cut(input);
        if (!(is_last ? read_last_lines(reader, lines) : read_lines(reader, lines)))
            return false;
        fg_input_set_line_number(input, reader->line_number);
    }
    if (status == FG_READ_FAILED)
        return false;

    /* perf's text has no mark for its end, so after an interrupt nothing shows that it is whole. */
    bool is_cut = fg_input_is_cut(input) || fg_was_interrupted();
    return (is_cut ? close_cut_sample(reader) : interrupt_sample(reader)) &&
           fg_perf_recording_end(&reader->recording, reader->error);
}

bool fg_perf_read(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.sink = sink, .error = error, .blank_line_number = UINT64_MAX};
    fg_perf_recording_init(&reader.recording, sink, fg_input_name(input));
    bool is_done = read_input(&reader, input);
    if (sink->why_empty.count == 0)
        fg_buffer_add_text(&sink->why_empty,
                           "the recording has no samples; the program may have been idle or "
                           "brief, so record for longer or at a higher rate");

    fg_perf_recording_deinit(&reader.recording);
    fg_perf_cache_deinit(&reader.cache);
    fg_perf_cache_deinit(&reader.others);
    fg_buffer_deinit(&reader.scratch);
    fg_buffer_deinit(&reader.doubtful_header);
    FG_ARRAY_FREE(&reader.frames);
    return is_done;
}
