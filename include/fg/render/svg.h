/* A profile drawn as a flame graph. */
#ifndef FG_RENDER_SVG_H
#define FG_RENDER_SVG_H

#include "fg/base/output.h"
#include "fg/profile/profile.h"

#define FG_SVG_DEFAULT_WIDTH 1200
#define FG_SVG_MINIMUM_WIDTH 200
#define FG_SVG_MAXIMUM_WIDTH 1000000

struct fg_svg_options {
    const char *title;    /* NULL makes one from the facts */
    const char *subtitle; /* a line above what the facts say, or NULL */
    uint64_t width;       /* in pixels, within the limits above */
};

/* Writes a complete SVG document, well-formed whatever bytes the names and options hold. Fails,
 * writing nothing, if there is no weight to draw. The caller finishes the output. */
bool fg_svg_write(const struct fg_profile *profile, const struct fg_svg_options *options,
                  struct fg_output *output, struct fg_error *error);

#endif
