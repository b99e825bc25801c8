/* The words around the graph. Each function adds plain text, not yet escaped, or nothing. */
#ifndef FG_RENDER_CAPTION_H
#define FG_RENDER_CAPTION_H

#include "layout.h"

void fg_caption_title(struct fg_buffer *text, const struct fg_profile *profile);

/* What was measured, how much of it, and how. */
void fg_caption_subtitle(struct fg_buffer *text, const struct fg_profile *profile);

/* What the profile is known to lack. */
void fg_caption_caution(struct fg_buffer *text, const struct fg_profile *profile,
                        const struct fg_tree *tree);

/* How to read the picture, and what it leaves out. */
void fg_caption_legend(struct fg_buffer *text, const struct fg_profile *profile,
                       const struct fg_layout *layout);

#endif
