/* The lines of a call chain in perf script text:
 *
 *     <tab>address symbol+0xoffset (module)
 *       file.c:12
 *
 * All but the address is optional. The second line is a source row. */
#ifndef FG_FORMAT_PERF_FRAME_H
#define FG_FORMAT_PERF_FRAME_H

#include "fg/format/frames.h"

/* perf pads an address to this many columns. */
#define FG_PERF_ADDRESS_DIGITS 16

/* Shorter hexadecimal words are as often a count, English or code: "12", "add", "f". */
#define FG_PERF_LEAST_ADDRESS_DIGITS 4

enum fg_perf_match {
    FG_PERF_NO_FRAME,
    FG_PERF_BARE_FRAME,  /* an address and perhaps words, as "12 events lost" is too */
    FG_PERF_LAID_FRAME,  /* the same, but indented as perf does it or with an offset */
    FG_PERF_WHOLE_FRAME, /* with a module, which shows that the line was not cut */
};

static inline struct fg_span fg_perf_without_line_end(struct fg_span line)
{
    while (fg_span_ends_with(line, "\n") || fg_span_ends_with(line, "\r"))
        line.length--;
    return line;
}

/* `text` points into `line`. */
enum fg_perf_match fg_perf_parse_frame(struct fg_span line, struct fg_frame_text *text);

/* If `raw` is a tabbed frame whose module has no parentheses in it, puts in `general` the same line
 * with zeros for its address and its offset. */
bool fg_perf_generalise_frame(struct fg_span raw, struct fg_buffer *general);

/* Whether `line` starts with an address and ends in no event. Below a header, that is a frame that
 * lost its indentation.
 */
bool fg_perf_is_unindented_frame(struct fg_span line);

bool fg_perf_is_source_row(struct fg_span line);

/* Adds what the source row `line` says to the frame above it. */
void fg_perf_parse_source_row(struct fg_span line, struct fg_frame_text *text);

/* Whether `line` is one that fields such as insn, iregs and srccode add after a call chain. */
bool fg_perf_is_trailer(struct fg_span line);

#endif
