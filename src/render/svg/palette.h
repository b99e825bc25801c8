/* The palettes of --colors: each sorts names into classes, and gives each class a family of
 * colours. Colours are 0xRRGGBB, and dark text can be read on all of them. */
#ifndef FG_RENDER_SVG_PALETTE_H
#define FG_RENDER_SVG_PALETTE_H

#include "fg/base/strings.h"
#include "fg/profile/tree.h"
#include "fg/render/colour.h"

/* For what is not code: the root, and marks such as [truncated]. */
#define FG_COLOUR_NEUTRAL 0xd9d4ccU

/* A family of related colours. */
enum fg_ramp {
    FG_RAMP_WARM,
    FG_RAMP_RED,
    FG_RAMP_ORANGE,
    FG_RAMP_YELLOW,
    FG_RAMP_GREEN,
    FG_RAMP_AQUA,
    FG_RAMP_BLUE,
    FG_RAMP_PURPLE,
    FG_RAMP_PINK,
    FG_RAMP_SEA,
    FG_RAMP_SAND,
};

/* The member of the family that `hash` picks. That of 0 stands for the family in a legend. */
uint32_t fg_ramp_colour(enum fg_ramp ramp, uint32_t hash);

#define FG_CLASS_LIMIT 9

struct fg_colour_class {
    enum fg_ramp ramp;
    struct fg_span meaning; /* empty where the palette has one class, which means nothing */
};

struct fg_palette {
    struct fg_colour_class classes[FG_CLASS_LIMIT];
    uint8_t *by_name;    /* an index into `classes` */
    uint8_t *by_node;    /* takes its place where the class depends on the callers; or NULL */
    const char *summary; /* what colour means */
};

/* `name` is one of fg_palette_names. The caller frees `by_name` and `by_node`. */
void fg_palette_init(struct fg_palette *palette, const char *name, const struct fg_profile *profile,
                     const struct fg_tree *tree, const struct fg_log *log);

/* The file of --cp, shared with flamegraph.pl: a line "NAME->rgb(R,G,B)" for each frame's name. */
struct fg_palette_map {
    struct fg_strings names;
    FG_ARRAY(uint32_t) colours; /* by the id of the name */
};

/* Gives `name` this colour, unless it has one. */
void fg_palette_map_add(struct fg_palette_map *file, struct fg_span name, uint32_t colour);

/* A missing file is empty. A bad line is an error, so that writing the file again loses nothing. */
bool fg_palette_map_read(struct fg_palette_map *file, const char *path, struct fg_error *error);
bool fg_palette_map_write(const struct fg_palette_map *file, const char *path,
                          struct fg_error *error);
void fg_palette_map_deinit(struct fg_palette_map *file);

#endif
