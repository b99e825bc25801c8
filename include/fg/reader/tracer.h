/* Reading the maps that DTrace, bpftrace and bcc print. Each entry is a key, made of stacks and
 * labels, and then a count. */
#ifndef FG_READER_TRACER_H
#define FG_READER_TRACER_H

#include "fg/reader/text.h"

/* The kernel walks at most this many frames for a BPF program, by default. */
#define FG_BPF_DEPTH_LIMIT 127

enum fg_address_space {
    FG_SPACE_UNKNOWN,
    FG_SPACE_USER,
    FG_SPACE_KERNEL,
};

/* What the frame's address, module or name shows. An address with no symbol is weak evidence:
 * unwinding user code that has no frame pointers can give any value. */
enum fg_address_space fg_frame_space(const struct fg_frame_text *frame);

/* Whether `text` is "0x" and hexadecimal digits. */
bool fg_is_prefixed_address(struct fg_span text);

/* Whether `text` ends in "+12" or "+0xc". */
bool fg_has_offset(struct fg_span text);

/* Removes a column with the frame's address from the start of `text`, and returns its digits.
 * Returns an empty span if there is none, or if nothing follows it. */
struct fg_span fg_take_address(struct fg_span *text);

/* From "name+12", "name+0xc", "[unknown]" or an address alone. */
struct fg_frame_text fg_parse_symbol(struct fg_span text);

/* The same, with an optional module after it between the two bytes of `brackets`. */
struct fg_frame_text fg_parse_symbol_and_module(struct fg_span text, const char *brackets);

struct fg_tracer_key {
    struct fg_buffer lines; /* a line for each frame, and an empty one after each stack */
    struct fg_buffer label;
    uint64_t count;
};

enum fg_stack_order {
    FG_ORDER_UNKNOWN,
    FG_ORDER_KERNEL_FIRST,
    FG_ORDER_USER_FIRST,
};

/* Starts zeroed but for its first three members. */
struct fg_tracer {
    struct fg_text_reader text;

    /* The result points into `line` or `scratch`. */
    struct fg_frame_text (*parse_frame)(struct fg_tracer *tracer, struct fg_span line);
    size_t depth_limit; /* a stack exactly this deep was truncated; 0 if that is not known */

    struct fg_buffer scratch;
    struct fg_tracer_key key;
    size_t frame_count;

    enum fg_stack_order order;              /* of the last entry that showed one */
    FG_ARRAY(struct fg_tracer_key) pending; /* entries that cannot be added yet */
    bool has_shown_warning;
};

void fg_tracer_deinit(struct fg_tracer *tracer);

/* Adds a caller to the open stack. `line` is not empty. */
void fg_tracer_add_frame(struct fg_tracer *tracer, struct fg_span line);

/* Adds a part of the key that is not a stack. The labels, joined, replace the thread name. */
void fg_tracer_add_label(struct fg_tracer *tracer, struct fg_span label);

/* Ends the open stack, if it has frames. */
void fg_tracer_end_stack(struct fg_tracer *tracer);

/* Add the current entry to the sink, or drop it. Both start a new one. */
bool fg_tracer_add_entry(struct fg_tracer *tracer, uint64_t count);
void fg_tracer_clear_entry(struct fg_tracer *tracer);

/* Add the pending entries to the sink, or drop them. */
bool fg_tracer_add_pending(struct fg_tracer *tracer);
void fg_tracer_drop_pending(struct fg_tracer *tracer);

/* Adds the entries whose order of stacks is still unknown, and ends the recording. */
bool fg_tracer_end_part(struct fg_tracer *tracer);

/* Removes and returns the first stack of a key's `lines`. */
struct fg_span fg_take_stack(struct fg_span *lines);

/* For a reader that knows the order: adds `lines`, one stack, as callers to the text reader. */
void fg_tracer_push_stack(struct fg_tracer *tracer, struct fg_span lines, bool is_kernel);

/* Repeats the tracer's own warning that it lost data. Only the first is shown. */
void fg_tracer_show_warning(struct fg_tracer *tracer, struct fg_span line);

#endif
