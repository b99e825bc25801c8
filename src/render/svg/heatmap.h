/* The heat map of fg-svg --heatmap. */
#ifndef FG_RENDER_SVG_HEATMAP_H
#define FG_RENDER_SVG_HEATMAP_H

#include "graph.h"

/* Adds the group "heatmap" below `height`, in pixels, and increases that by what it adds. Fails,
 * adding nothing, unless the graph's profile has two windows or more. */
bool fg_add_heat_map(struct fg_buffer *xml, const struct fg_graph *graph, bool is_dark,
                     uint64_t *height, struct fg_error *error);

#endif
