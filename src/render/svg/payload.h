/* The profile that the viewer reads, as bytes. */
#ifndef FG_RENDER_SVG_PAYLOAD_H
#define FG_RENDER_SVG_PAYLOAD_H

#include "graph.h"

/* Adds the uncompressed bytes. Names are numbered by fg_tree_rank, and each weight is a multiple of
 * the amount that is returned. */
fg_weight fg_payload_add(struct fg_buffer *bytes, const struct fg_graph *graph);

#endif
