/* Finds the entries among the lines of DTrace's aggregations.
 *
 * DTrace prints an entry's keys and its value one after another, and a stack as a line end followed
 * by a line for each frame. So an entry with N stacks has N + 1 rows, lines that are not frames:
 * the keys before, between and after the stacks, of which the last row ends with the value. A row
 * with no keys is blank, and a stack may have no frames. Nothing marks a number as a key or a
 * value, but all entries of one aggregation have the same layout, so the layout that fits most
 * lines is it. */
#ifndef FG_FORMAT_TEXT_DTRACE_TABLE_H
#define FG_FORMAT_TEXT_DTRACE_TABLE_H

#include "entry.h"

/* Before a key that is a string. */
#define FG_DTRACE_STRING_INDENT 2

struct fg_dtrace_row;

/* Starts zeroed but for its first member. */
struct fg_dtrace_table {
    struct fg_entry *entry;
    bool has_stacks; /* an entry with frames has been found */

    struct fg_buffer text; /* each row, then the frames under it, all with line ends */
    FG_ARRAY(struct fg_dtrace_row) rows;
};

void fg_dtrace_table_deinit(struct fg_dtrace_table *table);

/* `line` keeps its indentation, and has no trailing blanks. */
void fg_dtrace_table_add_row(struct fg_dtrace_table *table, struct fg_span line);

/* `frame` has no blanks at either end. A callee goes before the last frame. */
void fg_dtrace_table_add_frame(struct fg_dtrace_table *table, struct fg_span frame, bool is_callee);

/* Makes a row of the last frame, which stood on the previous line, indented as a string. */
void fg_dtrace_table_make_key(struct fg_dtrace_table *table);

/* Adds the entries to the profile, reports the other lines, and empties the table. A last stack
 * with no value is a bad line for `cause`, or with NULL marks the input as cut. */
bool fg_dtrace_table_flush(struct fg_dtrace_table *table, const char *cause);

/* Whether `text` is an integer, with or without a sign. */
bool fg_is_integer(struct fg_span text);

/* What follows the last blank. */
struct fg_span fg_last_word(struct fg_span line);

#endif
