/* The file of --cp, shared with flamegraph.pl: a line "NAME->rgb(R,G,B)" for each frame's name. */
#ifndef FG_RENDER_SVG_PALETTE_MAP_H
#define FG_RENDER_SVG_PALETTE_MAP_H

#include "fg/base/log.h"
#include "fg/base/strings.h"

/* Zeroed is empty. */
struct fg_palette_map {
    struct fg_strings names;
    FG_ARRAY(uint32_t) colours; /* by the id of the name */
};

/* A file that is not there is empty. A line that cannot be read is an error, so that writing the
 * file again loses nothing. */
bool fg_palette_map_read(struct fg_palette_map *file, const char *path, struct fg_error *error);
bool fg_palette_map_write(const struct fg_palette_map *file, const char *path,
                          struct fg_error *error);
void fg_palette_map_deinit(struct fg_palette_map *file);

bool fg_palette_map_find(const struct fg_palette_map *file, struct fg_span name, uint32_t *colour);

/* Gives `name` this colour, unless it has one. */
void fg_palette_map_add(struct fg_palette_map *file, struct fg_span name, uint32_t colour);

#endif
