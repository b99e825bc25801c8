/* The frames that DTrace, bpftrace and bcc print: their common parts, and how to tell the kernel's
 * from a program's, which none of the three says by default. */
#ifndef FG_FORMAT_TEXT_TRACER_FRAME_H
#define FG_FORMAT_TEXT_TRACER_FRAME_H

#include "fg/format/frames.h"

enum fg_space {
    FG_SPACE_UNKNOWN,
    FG_SPACE_USER,
    FG_SPACE_KERNEL,
};

/* What the frame's address, module or name shows. An address with no name shows little: a walk of
 * user code that has no frame pointers can stray to any value. */
enum fg_space fg_frame_space(const struct fg_frame_text *frame);

/* Whether `text` is "0x" and hexadecimal digits. */
bool fg_is_prefixed_address(struct fg_span text);

/* Whether `text` ends in "+12" or "+0xc". */
bool fg_has_offset(struct fg_span text);

/* Removes a column with the frame's address from the start of `text`, and returns its digits.
 * Returns an empty span if there is none, or if nothing follows it. */
struct fg_span fg_take_address(struct fg_span *text);

/* From "name+12", "name+0xc", "[unknown]" or an address alone. */
struct fg_frame_text fg_parse_located_symbol(struct fg_span text);

/* The same, with an optional module after it between the two bytes of `brackets`. */
struct fg_frame_text fg_parse_symbol_and_module(struct fg_span text, const char *brackets);

#endif
