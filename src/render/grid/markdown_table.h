/* Writes a grid in GitHub Flavored Markdown. */
#ifndef FG_RENDER_GRID_MARKDOWN_TABLE_H
#define FG_RENDER_GRID_MARKDOWN_TABLE_H

#include "cells.h"

void fg_grid_write_markdown(const struct fg_grid *grid, struct fg_output *output);

#endif
