/* What the views of fg-top share as they fill a grid. */
#ifndef FG_RENDER_TOP_WRITER_H
#define FG_RENDER_TOP_WRITER_H

#include "fg/analyze/top.h"
#include "fg/render/grid.h"

struct fg_top_writer {
    const struct fg_top *top;
    const char *unit;
    struct fg_grid *grid;
    struct fg_buffer text; /* of the note or the cell being written */
};

/* Creates the grid, with notes on what was measured and on the profile's quality. */
void fg_top_start_grid(struct fg_top_writer *writer, const struct fg_column *columns, size_t count);

/* Adds two cells: the amount and the share. */
void fg_top_add_weight(const struct fg_top_writer *writer, fg_weight weight);

#endif
