/* Collects the lines of DTrace's aggregations, and finds the entries among them. */
#ifndef FG_FORMAT_DTRACE_TABLE_H
#define FG_FORMAT_DTRACE_TABLE_H

#include "../text/tracer.h"

/* Before a key that is a string. */
#define FG_DTRACE_STRING_INDENT 2

struct fg_dtrace_row;

/* Starts zeroed but for its first member. */
struct fg_dtrace_table {
    struct fg_tracer *tracer;
    bool has_stacks; /* an entry with frames has been found */

    struct fg_buffer text; /* each row, then the frames under it, all with line ends */
    FG_ARRAY(struct fg_dtrace_row) rows;
};

void fg_dtrace_table_deinit(struct fg_dtrace_table *table);

/* `line` keeps its indentation, and has no trailing blanks. */
void fg_dtrace_table_add_row(struct fg_dtrace_table *table, struct fg_span line);

/* `frame` has no blanks at either end. A callee goes before the last frame. */
void fg_dtrace_table_add_frame(struct fg_dtrace_table *table, struct fg_span frame, bool is_callee);

/* Turns the last frame, on the previous line, into a row: it was a key, indented like a string. */
void fg_dtrace_table_make_key(struct fg_dtrace_table *table);

/* Adds the entries to the profile, reports the other lines, and empties the table. A last stack
 * with no value is a bad line for `cause`, or if that is NULL marks the input as partial. */
bool fg_dtrace_table_flush(struct fg_dtrace_table *table, const char *cause);

#endif
