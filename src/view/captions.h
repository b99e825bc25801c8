/* The words around the graph. Each function adds text that may hold any bytes. */
#ifndef FG_VIEW_CAPTIONS_H
#define FG_VIEW_CAPTIONS_H

#include "explorer.h"

/* A function's name, or what stands for an empty one. */
struct fg_span fg_shown_name(const struct fg_explorer *explorer, fg_name name);

/* The same, but "all" for the root of a whole graph. */
struct fg_span fg_frame_label(const struct fg_explorer *explorer,
                              const struct fg_flame_frame *frame);

/* Whether the frame counts towards a function's figures: it is no root, state or waker. */
bool fg_is_function_frame(const struct fg_explorer *explorer, const struct fg_flame_frame *frame);

/* What shares are of. */
fg_weight fg_whole_of(const struct fg_explorer *explorer, enum fg_side side);

/* Outside a differential, that is the weight itself. */
fg_weight fg_size_of_change(const fg_weight weights[FG_SIDE_COUNT]);

/* "+25%", "new", "gone" or "same". */
void fg_add_relative_change(struct fg_buffer *text, const fg_weight weights[FG_SIDE_COUNT]);

/* "+1.2s": one word, for a table. */
void fg_add_absolute_change(struct fg_buffer *text, const struct fg_explorer *explorer,
                            const fg_weight weights[FG_SIDE_COUNT]);

/* The rest add clauses, as summary.h has them. */

void fg_caption_title(struct fg_buffer *text, const struct fg_explorer *explorer);
void fg_caption_measure(struct fg_buffer *text, const struct fg_explorer *explorer);
void fg_caption_cautions(struct fg_buffer *text, const struct fg_explorer *explorer);

/* Which window or sum is shown, and the state of the input; nothing for a lone profile. */
void fg_caption_window(struct fg_buffer *text, const struct fg_explorer *explorer);

void fg_caption_frame(struct fg_buffer *text, struct fg_explorer *explorer,
                      const struct fg_flame_frame *frame);
void fg_caption_function(struct fg_buffer *text, struct fg_explorer *explorer, fg_name name);

/* There is a search. */
void fg_caption_matches(struct fg_buffer *text, const struct fg_explorer *explorer);

/* That --peek or --zoom has matched nothing so far; nothing if they have. */
void fg_caption_wanted(struct fg_buffer *text, const struct fg_explorer *explorer);

/* Why the graph is empty. */
void fg_caption_emptiness(struct fg_buffer *text, const struct fg_explorer *explorer);

/* Adds `text`, made printable, as lines of at most `width` cells that each end in a line feed.
 * They are broken between clauses where that leaves a line at least half full. */
void fg_add_wrapped(struct fg_buffer *lines, struct fg_span text, size_t width);

#endif
