/* The frames, written compactly for the script; model.js reads them. */
#ifndef FG_RENDER_VIEWER_RECORDS_H
#define FG_RENDER_VIEWER_RECORDS_H

#include "../scene.h"

/* Writes a record for each of the scene's boxes, and for as many thinner frames as fit a budget. */
void fg_records_write(const struct fg_scene *scene, struct fg_output *output);

#endif
