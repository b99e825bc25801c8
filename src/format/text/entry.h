/* One entry of a tracer's table: a key made of stacks and labels, and then a count. The script
 * chooses the order of the stacks, so the kernel's is told by its frames. */
#ifndef FG_FORMAT_TEXT_ENTRY_H
#define FG_FORMAT_TEXT_ENTRY_H

#include "reader.h"

/* The kernel walks at most this many frames for a BPF program, by default. */
#define FG_BPF_DEPTH_LIMIT 127

/* Starts zeroed but for its first three members. */
struct fg_entry {
    struct fg_text_reader text;

    /* The result points into `line` or `scratch`. */
    struct fg_frame_text (*parse_frame)(struct fg_entry *entry, struct fg_span line);
    size_t depth_limit; /* a stack exactly this deep was truncated; 0 if that is not known */

    struct fg_buffer scratch;
    struct fg_buffer lines; /* of the stack that is open, each with its line end */
    struct fg_buffer label;
    size_t stack_count;
    bool has_kernel_stack;
};

void fg_entry_deinit(struct fg_entry *entry);

void fg_entry_add_frame(struct fg_entry *entry, struct fg_span line);

/* Adds a part of the key that is not a stack. Together they stand in for the thread's name. */
void fg_entry_add_label(struct fg_entry *entry, struct fg_span label);

/* Ends the open stack, if any. Without `is_kernel` it is judged by its frames. */
void fg_entry_end_stack(struct fg_entry *entry, bool is_kernel);

bool fg_entry_has_frames(const struct fg_entry *entry);

/* Both leave the entry empty. The labels name the thread if `thread` is NULL. */
bool fg_entry_add(struct fg_entry *entry, const struct fg_thread_text *thread, uint64_t count);
void fg_entry_clear(struct fg_entry *entry);

/* Whether the frame is at an address, in a module or in an entry point of a kernel. */
bool fg_is_kernel_frame(const struct fg_frame_text *frame);

/* From "name+12", "name+0xc" or an address alone. */
struct fg_frame_text fg_parse_located_symbol(struct fg_span text);

#endif
