/* Recognises the text of perf script and of fg-record. perf script -F can leave out any field, so
 * each line is classified and the evidence is added up. */
#include "fg/profile/folded.h"
#include "syntax.h"

/* With few fields, one line is weak evidence. This many are enough, without waiting for the end. */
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

static bool is_header_comment(struct fg_span line)
{
    return fg_span_starts_with(line, FG_RECORD_PREFIX "v=") ||
           fg_span_starts_with(line, FG_RECORD_PREFIX "time=") ||
           fg_span_starts_with(line, "# event : name = ");
}

static bool has_precise_time(const struct fg_perf_header *header)
{
    struct fg_span decimals = header->time_text;
    if (header->has_time)
        fg_span_split(&decimals, '.');
    return decimals.length >= TIME_DECIMALS;
}

/* Any text can start with a hexadecimal word such as "add", but not with a 16-column address or a
 * module. */
static bool is_certain_frame(struct fg_span line, const struct fg_frame_text *frame,
                             enum fg_perf_match match)
{
    size_t width = (size_t)(frame->address.bytes - line.bytes) + frame->address.length;
    if (line.bytes[0] == '\t' && width == 1 + FG_PERF_ADDRESS_DIGITS)
        return true;
    bool has_path = fg_span_find(line, " (/") || fg_span_find(line, " ([");
    return match == FG_PERF_FRAME_WITH_MODULE && has_path &&
           frame->address.length >= FG_PERF_LEAST_ADDRESS_DIGITS;
}

/* A table can have a number in a column as wide as an address's. perf aligns a thread's name to
 * the right, and puts a name after the address. */
static bool is_certain_flat_sample(struct fg_span line, const struct fg_perf_header *header)
{
    if (!fg_perf_is_flat_sample(line, header))
        return false;
    struct fg_frame_text frame;
    if (fg_perf_parse_frame(header->frame, &frame) == FG_PERF_FRAME_WITH_MODULE)
        return true;
    bool is_aligned = header->thread.name.length == 0 || fg_is_blank(line.bytes[0]);
    return is_aligned && frame.address.length >= FG_PERF_LEAST_ADDRESS_DIGITS &&
           !(frame.symbol.length > 0 && fg_is_digit(frame.symbol.bytes[0]));
}

/* What a line could be in perf's text. */
enum line_kind {
    LINE_NEUTRAL, /* blank, a comment or a source line */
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
    if ((line.bytes[0] == '#' && !has_id_and_event) || fg_perf_is_source_line(line))
        return LINE_NEUTRAL;

    struct fg_frame_text frame;
    enum fg_perf_match match = fg_perf_parse_frame(line, &frame);
    if (match >= FG_PERF_FORMATTED_FRAME && is_certain_frame(line, &frame, match))
        return match == FG_PERF_FRAME_WITH_MODULE ? LINE_FULL_FRAME : LINE_FRAME;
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

/* One sample with the usual fields is enough. With fewer fields, most lines must look like
 * perf's. */
bool fg_perf_recognises(struct fg_head head)
{
    size_t matching = 0;
    size_t others = 0;
    enum line_kind previous = LINE_NEUTRAL;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        if (fg_folded_is_declared(line))
            return false;
        enum line_kind kind = kind_of(line, previous);
        if (is_header_comment(line) || kind == LINE_FULL_HEADER ||
            (kind == LINE_FULL_FRAME &&
             (previous == LINE_HEADER || previous == LINE_UNTIMED_HEADER)))
            return true;
        /* A header can be just a thread name, which is recognisable only by the frame below it. */
        if (kind >= LINE_FRAME && is_other(previous))
            others--;
        others += is_other(kind);
        matching += kind >= LINE_HEADER;
        if (matching >= ENOUGH_LINES && matching > 2 * others)
            return true;
        previous = kind;
    }
    return head.is_all && matching > 0 && matching >= others;
}
