/* Reads the input as a series of windows, or as one profile if it has none. */
#ifndef FG_VIEW_PARTS_H
#define FG_VIEW_PARTS_H

#include "fg/view/view.h"

/* As fg_folded_load_parts, in the way that the options ask for. */
bool fg_view_load_parts(struct fg_view_options *options, fg_part_taker *take, void *context,
                        struct fg_error *error);

/* The same on a thread of its own, so that the keys work while the input is silent. */
struct fg_part_reader;

/* Writes a byte to the non-blocking descriptor `wake` whenever there is something to take. */
struct fg_part_reader *fg_part_reader_start(const struct fg_view_options *options, int wake,
                                            struct fg_error *error);

/* Zeroed is empty. The taker owns the profiles, and frees the array and the buffer. */
struct fg_part_batch {
    FG_ARRAY(struct fg_folded_part) parts;
    struct fg_buffer messages; /* what would have gone to standard error, as whole lines */
    bool has_ended;
    bool has_failed;
    struct fg_error error;
};

/* What has come since the last call. The reader waits while too much is left untaken. */
struct fg_part_batch fg_part_reader_take(struct fg_part_reader *reader);

/* Does not wait for input: a thread that is still reading frees the reader when it next can. */
void fg_part_reader_stop(struct fg_part_reader *reader);

#endif
