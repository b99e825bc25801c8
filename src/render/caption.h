/* What the words around the graph say. Each function adds plain text, not yet escaped. */
#ifndef FG_RENDER_CAPTION_H
#define FG_RENDER_CAPTION_H

#include "scene.h"

void fg_caption_title(struct fg_buffer *text, const struct fg_scene *scene);

/* What was measured, and the reasons not to trust it. */
void fg_caption_facts(struct fg_buffer *subtitle, struct fg_buffer *cautions,
                      const struct fg_scene *scene);

/* How to read the picture, and what it leaves out. */
void fg_caption_legend(struct fg_buffer *text, const struct fg_scene *scene);

/* What the vanished pane holds. */
void fg_caption_vanished(struct fg_buffer *text, const struct fg_scene *scene);

#endif
