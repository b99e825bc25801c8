/* The table of functions, with the figures of fg-top, or in a differential their changes. */
#ifndef FG_VIEW_FUNCTION_TABLE_H
#define FG_VIEW_FUNCTION_TABLE_H

#include "explorer.h"
#include "fg/terminal/canvas.h"

/* Zeroed is empty. */
struct fg_function_table {
    FG_ARRAY(fg_name) names;
};

/* Lists the functions with any weight, greatest first, by self or by total; in a differential, by
 * the size of its change. A search limits them to its matches. */
void fg_function_table_fill(struct fg_function_table *table, struct fg_explorer *explorer,
                            bool is_by_total);

/* Adds a line of headings, and a line for each of `count` rows from `first` on. Names are elided
 * to the display's width. */
void fg_function_table_add_lines(struct fg_buffer *lines, const struct fg_function_table *table,
                                 struct fg_explorer *explorer, size_t first, size_t count,
                                 struct fg_display display);

#endif
