/* Notes which window each line of folded text belongs to, while the lines are merged. */
#ifndef FG_PROFILE_WINDOW_INDEX_H
#define FG_PROFILE_WINDOW_INDEX_H

#include "fg/profile/windows.h"

struct window_index;

/* Whether the facts are those of a window: `window` and `duration` are both numbers. */
bool fg_facts_mark_window(const struct fg_facts *facts);

/* Starts a window at a facts line, and returns the profile's index, which takes the stacks up to
 * the next such line. Returns NULL if the line does not mark a window. */
struct window_index *fg_window_index_begin(struct fg_profile *profile, const struct fg_facts *facts,
                                           struct fg_span line);
void fg_window_index_add(struct window_index *index, fg_node node, fg_weight weight);

/* `index` may be NULL in these two. */
void fg_window_index_end_file(struct window_index *index, bool is_cut_short);
void fg_window_index_destroy(struct window_index *index);

/* After the last file: places the windows in time, or drops the index if they cannot be trusted. */
void fg_window_index_finish(struct fg_profile *profile);

/* A copy of a finished index, for a profile whose stack at `nodes[n]` is this one's at n. */
struct window_index *fg_window_index_copy(const struct window_index *index, const fg_node *nodes);

#endif
