/* How each box is coloured, and what the colours mean. */
#ifndef FG_RENDER_PAINT_H
#define FG_RENDER_PAINT_H

#include "scene.h"

/* In place of 0xRRGGBB: the pattern that the picture defines as "#hatch", for [truncated]. */
#define FG_COLOUR_HATCHED 0x1000000U

/* A stretch of one colour, as tall as the box. */
struct fg_band {
    uint32_t colour;
    double share; /* of the box's width */
};

/* From left to right. There is at least one, none is empty, and together they fill the box. */
struct fg_paint {
    struct fg_band bands[3];
    size_t count;
    bool is_doubtful; /* it is not a named function, so its label is slanted */
};

/* Chooses the colours for a scene that lacks only its painter. */
struct fg_painter *fg_painter_create(const struct fg_scene *scene, const struct fg_log *log,
                                     struct fg_error *error);
void fg_painter_destroy(struct fg_painter *painter);

/* For any box of the scene's profile, drawn or not. */
struct fg_paint fg_paint_box(const struct fg_scene *scene, const struct fg_box *box);

struct fg_swatch {
    uint32_t colour;
    struct fg_span meaning;
};

struct fg_key {
    const char *summary; /* what colour means */
    FG_ARRAY(struct fg_swatch) swatches;
};

const struct fg_key *fg_paint_key(const struct fg_scene *scene);

#endif
