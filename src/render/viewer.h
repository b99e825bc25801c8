/* The script, style and data that make the picture interactive in a browser. */
#ifndef FG_RENDER_VIEWER_H
#define FG_RENDER_VIEWER_H

#include "scene.h"

/* Writes the last children of the document's root. */
void fg_viewer_write(const struct fg_scene *scene, struct fg_output *output);

#endif
