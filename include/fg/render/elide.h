/* Eliding and wrapping text to a width, counted in the columns of a fixed-width font. It works on
 * the raw bytes, before escaping, and cuts only between characters. */
#ifndef FG_RENDER_ELIDE_H
#define FG_RENDER_ELIDE_H

#include "fg/profile/profile.h"

size_t fg_columns_of(struct fg_span text);

/* Adds `name`, shortened if need be: first its file and template arguments go, then its qualifiers
 * from the left, and last the end of the function's own name. A process's arguments keep
 * their end. Adds nothing if too little would be left to read. */
void fg_elide_name(struct fg_buffer *label, struct fg_span name, size_t columns);

/* Adds the stack that ends at `node`, as folded text has it. One of more than `limit` frames keeps
 * its first and its innermost ones. */
void fg_elide_stack(struct fg_buffer *text, const struct fg_profile *profile, fg_node node,
                    size_t limit);

/* Removes and returns the first line of `rest`, broken at a space if there is one. `columns` is at
 * least 2, so that something is always removed. */
struct fg_span fg_wrap_line(struct fg_span *rest, size_t columns);

#endif
