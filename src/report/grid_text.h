/* Writes a grid as aligned text; `width` is as in a style. */
#ifndef FG_REPORT_GRID_TEXT_H
#define FG_REPORT_GRID_TEXT_H

#include "grid_cells.h"

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output);

#endif
