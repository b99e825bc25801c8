/* The colour of a frame, as 0xRRGGBB. */
#ifndef FG_RENDER_COLOUR_H
#define FG_RENDER_COLOUR_H

#include <stdint.h>

#include "fg/base/span.h"

/* For what is not code: the root, and marks such as [truncated]. */
#define FG_COLOUR_NEUTRAL 0xd9d4ccU

/* Depends on the name alone, so a function looks the same in every picture. Dark text can be read
 * on all of them. */
uint32_t fg_colour_of(struct fg_span name);

#endif
