/* The lines of perf script text. A sample starts with a header, whose fields are all optional but
 * keep this order:
 *
 *     thread name  pid/tid  [cpu]  misc  date clock  time:  period  event:  payload  frame
 *
 * Each frame of its call chain has a line, in which all but the address is optional, and may have a
 * source line below it:
 *
 *     <tab>address symbol+0xoffset (module)
 *       file.c:12 */
#ifndef FG_FORMAT_PERF_SYNTAX_H
#define FG_FORMAT_PERF_SYNTAX_H

#include "fg/reader/format.h"
#include "fg/reader/scan.h"

/* Starts fg-record's header and its lines of running totals. */
#define FG_RECORD_PREFIX "# fg-record "

/* The kernel's limit, in bytes. */
#define FG_PERF_THREAD_NAME_LIMIT 15

/* The spans point into the line, and are empty for fields that it lacks. */
struct fg_perf_header {
    struct fg_thread_text thread;
    bool has_time;
    uint64_t time;
    struct fg_span time_text; /* without its colon */
    bool has_period;
    uint64_t period;
    struct fg_span period_text; /* only if there is a time too */
    struct fg_span event;
    struct fg_span frame;  /* where there is no call chain, the one frame shares the line */
    struct fg_span record; /* from "PERF_RECORD_" on, if this is no sample at all */
};

/* Nearly any short text parses as a header with only a thread name, so success means little unless
 * the header has a time, a frame or a record. */
bool fg_perf_parse_header(struct fg_span line, struct fg_perf_header *header);

/* Whether `line`, which gave `header`, is laid out as a whole sample with no call chain. With few
 * fields, only the indentation tells that from a line of a call chain. */
bool fg_perf_is_flat_sample(struct fg_span line, const struct fg_perf_header *header);

/* The last sample's header. The next one usually differs only in the digits of its time and period,
 * and checking for that is several times faster than parsing it. Zeroed is empty. */
struct fg_perf_header_cache {
    struct fg_buffer line;
    struct fg_perf_header header; /* points into `line` */
};

/* Remembers `line`, a header with a time. */
void fg_perf_header_cache_set(struct fg_perf_header_cache *cache, struct fg_span line,
                              const struct fg_perf_header *header);

/* What fg_perf_parse_header would give for `line` if it differs only in those digits, and otherwise
 * NULL. The result lasts until the next call. */
const struct fg_perf_header *fg_perf_header_cache_match(struct fg_perf_header_cache *cache,
                                                        struct fg_span line);

/* perf pads an address to this many columns. */
#define FG_PERF_ADDRESS_DIGITS 16

/* A shorter hexadecimal word is as likely to be a count, English or code: "12", "add", "f". */
#define FG_PERF_LEAST_ADDRESS_DIGITS 4

enum fg_perf_match {
    FG_PERF_NO_FRAME,
    FG_PERF_BARE_FRAME,        /* an address and perhaps words, as "12 events lost" is too */
    FG_PERF_FORMATTED_FRAME,   /* the same, but indented as perf does it or with an offset */
    FG_PERF_FRAME_WITH_MODULE, /* which shows that the line is complete */
};

static inline struct fg_span fg_perf_without_line_end(struct fg_span line)
{
    while (fg_span_ends_with(line, "\n") || fg_span_ends_with(line, "\r"))
        line.length--;
    return line;
}

/* `text` points into `line`. */
enum fg_perf_match fg_perf_parse_frame(struct fg_span line, struct fg_frame_text *text);

/* If `raw` is a tab-indented frame whose module has no parentheses in it, puts in `zeroed` the same
 * line with zeros for its address and its offset. */
bool fg_perf_zero_address(struct fg_span raw, struct fg_buffer *zeroed);

/* Whether `line` starts with an address and ends in no event. Below a header, that is a frame that
 * lost its indentation. */
bool fg_perf_is_unindented_frame(struct fg_span line);

bool fg_perf_is_source_line(struct fg_span line);

/* Adds what a source line says to the frame above it. */
void fg_perf_parse_source_line(struct fg_span line, struct fg_frame_text *text);

/* Whether `line` is one that fields such as insn, iregs and srccode add after a call chain. */
bool fg_perf_is_trailer(struct fg_span line);

/* Whether the input is the text of perf script or of fg-record. */
bool fg_perf_recognises(struct fg_head head);

#endif
