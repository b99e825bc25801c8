#ifndef FG_RENDER_TOOLTIP_H
#define FG_RENDER_TOOLTIP_H

#include "scene.h"

/* Adds the box's tooltip as XML text: its name on the first line, and then its figures. */
void fg_add_tooltip(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box);

#endif
