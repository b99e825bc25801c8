/* The frames themselves, as SVG. */
#ifndef FG_RENDER_BOXES_H
#define FG_RENDER_BOXES_H

#include "scene.h"

/* In pixels. */
uint64_t fg_boxes_height(const struct fg_scene *scene);

/* Writes the group "frames", whose top edge is at `top`, with one child for each box of the layout.
 */
void fg_boxes_write(const struct fg_scene *scene, uint64_t top, struct fg_output *output);

#endif
