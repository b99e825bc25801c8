/* The words around the graph, as SVG. Each function adds its lines below `height`, in pixels, and
 * moves that down past them. */
#ifndef FG_RENDER_WORDS_H
#define FG_RENDER_WORDS_H

#include "scene.h"

/* The title, what was measured, and any cautions. */
void fg_add_heading(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height);

/* How to read the picture, and what it leaves out. */
void fg_add_legend(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t *height);

/* Over a differential's vanished pane, if there is one: its caption, and the ground for a graph
 * that will start at the new height. */
void fg_add_pane_caption(struct fg_buffer *xml, const struct fg_scene *scene, uint64_t graph_height,
                         uint64_t *height);

#endif
