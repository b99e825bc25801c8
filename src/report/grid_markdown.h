/* Writes a grid in GitHub Flavored Markdown. */
#ifndef FG_REPORT_GRID_MARKDOWN_H
#define FG_REPORT_GRID_MARKDOWN_H

#include "grid_cells.h"

void fg_grid_write_markdown(const struct fg_grid *grid, struct fg_output *output);

#endif
