/* How each box is coloured, and what the colours mean. */
#ifndef FG_RENDER_PAINT_H
#define FG_RENDER_PAINT_H

#include "scene.h"

/* A stretch of one colour, as tall as the box. */
struct fg_band {
    uint32_t colour;
    double share; /* of the box's width */
};

/* From left to right. There is at least one, none is empty, and together they fill the box. */
struct fg_paint {
    struct fg_band bands[3];
    size_t count;
};

struct fg_paint fg_paint_box(const struct fg_scene *scene, const struct fg_box *box);

struct fg_swatch {
    uint32_t colour;
    const char *meaning;
};

/* Empty where colour only tells neighbours apart. */
struct fg_key {
    struct fg_swatch swatches[8];
    size_t count;
};

struct fg_key fg_paint_key(const struct fg_scene *scene);

#endif
