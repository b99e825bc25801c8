/* The text of perf script and of fg-record. */
#include "fg/format/format.h"
#include "fg/profile/folded.h"
#include "perf/frame.h"
#include "perf/reader.h"

/* With few fields, a line proves little. This many that agree do, without waiting for the end. */
#define ENOUGH_LINES 32

/* perf prints six or nine. A log's "12.345:" has fewer. */
#define TIME_DECIMALS 6

static bool ends_in_weight(struct fg_span line)
{
    line = fg_span_trim(line);
    while (line.length > 0 && fg_is_digit(line.bytes[line.length - 1]))
        line.length--;
    return line.length > 0 && fg_is_blank(line.bytes[line.length - 1]);
}

static bool is_mark(struct fg_span line)
{
    return fg_span_starts_with(line, FG_STREAM_MARK "v=") ||
           fg_span_starts_with(line, FG_STREAM_MARK "time=") ||
           fg_span_starts_with(line, "# event : name = ");
}

static bool has_precise_time(const struct fg_perf_header *header)
{
    struct fg_span decimals = header->time_text;
    if (header->has_time)
        fg_span_split(&decimals, '.');
    return decimals.length >= TIME_DECIMALS;
}

/* Text of any kind can start with a word such as "add", but has no column of 16 and no module. */
static bool is_certain_frame(struct fg_span line, const struct fg_frame_text *frame,
                             enum fg_perf_match match)
{
    size_t width = (size_t)(frame->address.bytes - line.bytes) + frame->address.length;
    if (line.bytes[0] == '\t' && width == 1 + FG_PERF_ADDRESS_DIGITS)
        return true;
    bool has_path = fg_span_find(line, " (/") || fg_span_find(line, " ([");
    return match == FG_PERF_WHOLE_FRAME && has_path &&
           frame->address.length >= FG_PERF_LEAST_ADDRESS_DIGITS;
}

/* A table can have a number in a column as wide as an address's. perf aligns a thread's name to
 * the right, and puts a name after the address. */
static bool is_certain_flat_sample(struct fg_span line, const struct fg_perf_header *header)
{
    if (!fg_perf_is_flat_sample(line, header))
        return false;
    struct fg_frame_text frame;
    if (fg_perf_parse_frame(header->frame, &frame) == FG_PERF_WHOLE_FRAME)
        return true;
    bool is_aligned = header->thread.name.length == 0 || fg_is_blank(line.bytes[0]);
    return is_aligned && frame.address.length >= FG_PERF_LEAST_ADDRESS_DIGITS &&
           !(frame.symbol.length > 0 && fg_is_digit(frame.symbol.bytes[0]));
}

/* What a line could be in perf's text. */
enum line_kind {
    LINE_NEUTRAL, /* blank, a comment or a source row */
    LINE_OTHER,
    LINE_UNTIMED_HEADER, /* a thread's id and an event, as "goroutine 1 [running]:" is too */
    LINE_HEADER,         /* with a time, or with the one frame of a sample that has no call chain */
    LINE_FULL_HEADER,    /* with an id, a time and an event */
    LINE_FRAME,
    LINE_FULL_FRAME, /* with a module */
};

static enum line_kind kind_of(struct fg_span line, enum line_kind previous)
{
    if (fg_span_trim(line).length == 0)
        return LINE_NEUTRAL;
    struct fg_perf_header header;
    bool is_header = fg_perf_parse_header(line, &header);
    bool has_id_and_event = is_header && header.thread.tid.length > 0 && header.event.length > 0;
    if (is_header && has_precise_time(&header)) {
        if (has_id_and_event)
            return LINE_FULL_HEADER;
        return header.thread.name.length <= FG_PERF_THREAD_NAME_LIMIT ? LINE_HEADER : LINE_OTHER;
    }
    /* Only a tracepoint, "subsystem:event", has more after its name. */
    has_id_and_event &=
        fg_span_ends_with(fg_span_trim(line), ":") || fg_span_find_last(header.event, ':');
    if ((line.bytes[0] == '#' && !has_id_and_event) || fg_perf_is_source_row(line))
        return LINE_NEUTRAL;

    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(line, &frame);
    if (match >= FG_PERF_LAID_FRAME && is_certain_frame(line, &frame, match))
        return match == FG_PERF_WHOLE_FRAME ? LINE_FULL_FRAME : LINE_FRAME;
    if (previous >= LINE_UNTIMED_HEADER && fg_perf_is_unindented_frame(line))
        return LINE_FRAME;
    /* An address alone can be all digits, and so can an item of a list. */
    if (ends_in_weight(line))
        return match != FG_PERF_NO_FRAME && frame.symbol.length == 0 ? LINE_NEUTRAL : LINE_OTHER;
    if (is_header && is_certain_flat_sample(line, &header))
        return LINE_HEADER;
    return has_id_and_event ? LINE_UNTIMED_HEADER : LINE_OTHER;
}

static bool is_other(enum line_kind kind)
{
    return kind == LINE_OTHER || kind == LINE_UNTIMED_HEADER;
}

/* One sample with the usual fields is proof. With fewer, most of the lines must be perf's. */
static bool recognises(struct fg_head head)
{
    size_t fitting = 0;
    size_t others = 0;
    enum line_kind previous = LINE_NEUTRAL;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        if (fg_folded_is_declared(line))
            return false;
        enum line_kind kind = kind_of(line, previous);
        if (is_mark(line) || kind == LINE_FULL_HEADER ||
            (kind == LINE_FULL_FRAME &&
             (previous == LINE_HEADER || previous == LINE_UNTIMED_HEADER)))
            return true;
        /* A header can be as little as a thread's name, which only a frame below it shows. */
        if (kind >= LINE_FRAME && is_other(previous))
            others--;
        others += is_other(kind);
        fitting += kind >= LINE_HEADER;
        if (fitting >= ENOUGH_LINES && fitting > 2 * others)
            return true;
        previous = kind;
    }
    return head.is_all && fitting > 0 && fitting >= others;
}

static void *fork_reader(const void *state, struct fg_sink *sink, struct fg_error *error)
{
    const struct fg_perf_recording *model = &((const struct fg_perf_reader *)state)->recording;
    struct fg_perf_reader *reader = FG_NEW(struct fg_perf_reader);
    fg_perf_reader_init(reader, sink, sink->origin, error);
    reader->has_headers = true;
    reader->has_times = true;

    /* Nothing else in a recording changes how a sample is read. */
    struct fg_perf_recording *recording = &reader->recording;
    recording->is_own = model->is_own;
    recording->shows_source = model->shows_source;
    recording->weights_are_samples = model->weights_are_samples;
    fg_perf_events_admit(&recording->events, model->events.kept, 0);
    recording->is_chunk = true;
    return reader;
}

static enum fg_read advance(void *state, struct fg_input *input)
{
    struct fg_perf_reader *reader = state;
    /* Only the main reader can log perf's warnings in order. */
    if (reader->recording.is_chunk && reader->warning.has_come)
        return FG_READ_FAILED;
    return fg_perf_reader_advance(reader, input);
}

static bool can_fork(const struct fg_perf_reader *reader)
{
    return reader->has_times && reader->recording.events.kept.bytes;
}

static bool can_join(const void *state, const void *forked)
{
    const struct fg_perf_reader *reader = state;
    const struct fg_perf_reader *other = forked;
    const struct fg_perf_recording *actual = &reader->recording;
    const struct fg_perf_recording *assumed = &other->recording;
    return fg_perf_reader_is_between_samples(reader) && fg_perf_reader_is_between_samples(other) &&
           can_fork(reader) && assumed->is_own == actual->is_own &&
           assumed->shows_source == actual->shows_source &&
           assumed->weights_are_samples == actual->weights_are_samples &&
           fg_span_equals(assumed->events.kept, actual->events.kept) &&
           other->sample.has_bare_frames == reader->sample.has_bare_frames;
}

static bool join(void *state, const void *forked)
{
    struct fg_perf_reader *reader = state;
    const struct fg_perf_reader *other = forked;
    reader->line_number += other->line_number;
    reader->sample.has_modules |= other->sample.has_modules;
    return fg_perf_recording_absorb(&reader->recording, &other->recording, reader->error);
}

static void destroy(void *forked)
{
    fg_perf_reader_deinit(forked);
    free(forked);
}

static bool read_all(struct fg_perf_reader *reader, struct fg_input *input)
{
    static const struct fg_chunk_operations chunks = {fork_reader, advance, can_join, join,
                                                      destroy};
    struct fg_sink *sink = reader->recording.sink;
    bool may_fork = sink->read_parallel != NULL;
    enum fg_read status;
    while ((status = fg_perf_reader_advance(reader, input)) == FG_READ_MORE) {
        if (!may_fork || !can_fork(reader))
            continue;
        may_fork = false;
        if (!sink->read_parallel(sink, input, &chunks, reader, reader->error))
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
    .selectors = FG_SELECT_EVENT,
    .recognises = recognises,
    .read = read_perf_script,
};
