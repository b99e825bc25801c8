/* Writes a grid as aligned text; `width` is as in a style. */
#ifndef FG_RENDER_GRID_TEXT_H
#define FG_RENDER_GRID_TEXT_H

#include "cells.h"

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output);

#endif
