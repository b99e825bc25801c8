/* One entry of a tracer's table: a key made of stacks and labels, and then a count.
 *
 * The script chooses whether the kernel's stack or the program's comes first, and the text does not
 * say. It is told by the frames; an entry whose frames do not tell takes the order of the others.
 */
#ifndef FG_FORMAT_TEXT_ENTRY_H
#define FG_FORMAT_TEXT_ENTRY_H

#include "reader.h"
#include "tracer_frame.h"

/* The kernel walks at most this many frames for a BPF program, by default. */
#define FG_BPF_DEPTH_LIMIT 127

struct fg_entry_key {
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
struct fg_entry {
    struct fg_text_reader text;

    /* The result points into `line` or `scratch`. */
    struct fg_frame_text (*parse_frame)(struct fg_entry *entry, struct fg_span line);
    size_t depth_limit; /* a stack exactly this deep was truncated; 0 if that is not known */

    struct fg_buffer scratch;
    struct fg_entry_key key;
    size_t frame_count;
    size_t stack_count; /* of the stacks that have ended */

    enum fg_stack_order order;          /* of the last entry that showed one */
    FG_ARRAY(struct fg_entry_key) held; /* entries that wait for the order to be known */
    bool has_shown_warning;
};

void fg_entry_deinit(struct fg_entry *entry);

/* Adds a caller to the open stack. `line` is not empty. */
void fg_entry_add_frame(struct fg_entry *entry, struct fg_span line);

/* Adds a part of the key that is not a stack. Together they stand in for the thread's name. */
void fg_entry_add_label(struct fg_entry *entry, struct fg_span label);

/* Ends the open stack, if it has frames. */
void fg_entry_end_stack(struct fg_entry *entry);

/* Both leave the entry empty. */
bool fg_entry_add(struct fg_entry *entry, uint64_t count);
void fg_entry_clear(struct fg_entry *entry);

/* Adds the entries that are still held, and ends the recording. */
bool fg_entry_end_part(struct fg_entry *entry);

/* Remove and return the first stack, or the last line, of lines as a key holds them. The second
 * needs at least one line. */
struct fg_span fg_take_stack(struct fg_span *lines);
struct fg_span fg_take_last_line(struct fg_span *lines);

/* Whose stack this is, as far as its frames show. */
enum fg_space fg_entry_space_of(struct fg_entry *entry, struct fg_span stack);

/* For a reader that knows the order: adds `lines`, one stack, as callers to the text reader. */
void fg_entry_push_stack(struct fg_entry *entry, struct fg_span lines, bool is_kernel);

/* Repeats the tracer's own warning that it lost data. Only the first is shown. */
void fg_entry_show_warning(struct fg_entry *entry, struct fg_span line);

#endif
