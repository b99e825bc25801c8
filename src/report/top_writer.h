/* What the views of fg-top share as they fill a grid. */
#ifndef FG_REPORT_TOP_WRITER_H
#define FG_REPORT_TOP_WRITER_H

#include "fg/analyze/top.h"
#include "fg/render/amount.h"
#include "fg/render/elide.h"
#include "fg/report/grid.h"

struct fg_top_writer {
    const struct fg_top *top;
    const char *unit;
    struct fg_grid *grid;
    struct fg_buffer text; /* of the note or the cell being written */
};

/* Adds notes on what was measured and on the profile's quality, each with a NUL after it. */
void fg_top_describe(const struct fg_top *top, struct fg_buffer *notes);

/* Creates the grid, with those notes. */
void fg_top_start_grid(struct fg_top_writer *writer, const struct fg_column *columns, size_t count);

/* Adds two cells: the amount and the share. */
void fg_top_add_weight(const struct fg_top_writer *writer, fg_weight weight);

/* The headings of the states are NULL for a profile that has none. */
/* clang-format off */
#define FG_WEIGHT_COLUMNS(blocked, runnable)                  \
    {"SELF", "self"}, {"SELF%", "self_percent"},              \
    {"TOTAL", "total"}, {"TOTAL%", "total_percent"},          \
    {blocked, "total_blocked"}, {runnable, "total_runnable"}, \
    {NULL, "self_blocked"}, {NULL, "self_runnable"}
/* clang-format on */

/* Adds the cells of those columns. If `weights` is NULL they are all 0, which is shown as a dot. */
void fg_top_add_weights(const struct fg_top_writer *writer,
                        const struct fg_function_weight *weights);

/* Adds a note if some of the `things` are not selected. */
void fg_top_note_omissions(const struct fg_top_writer *writer, struct fg_top_count count,
                           const char *things);

#endif
