/* What the viewer needs to colour boxes of its own as the static picture does. */
#ifndef FG_RENDER_SVG_PAINT_H
#define FG_RENDER_SVG_PAINT_H

#include "graph.h"

#define FG_COLOUR_UNCHANGED 0xebe7e0U

/* A green, since states and changes have the warm colours, purple and blue. */
#define FG_COLOUR_MATCH 0x2fd6a3U

/* What chooses among the colours of a name. */
struct fg_colouring {
    const char *name; /* as viewer/colours.js knows it */
    size_t colour_count;
};

const struct fg_colouring *fg_colouring_of(const struct fg_graph *graph);

/* Before any highlighting. `variant` is below the colouring's count. */
uint32_t fg_colour_of_name(const struct fg_graph *graph, fg_name name, size_t variant);

uint32_t fg_colour_of_change(const struct fg_graph *graph, bool is_growth);

#endif
