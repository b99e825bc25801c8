/* The file of --cp, shared with flamegraph.pl: a line "NAME->rgb(R,G,B)" for each frame's name. */
#ifndef FG_RENDER_COLOUR_FILE_H
#define FG_RENDER_COLOUR_FILE_H

#include "fg/base/log.h"
#include "fg/base/strings.h"

/* Zeroed is empty. */
struct fg_colour_file {
    struct fg_strings names;
    FG_ARRAY(uint32_t) colours; /* by the id of the name */
};

/* A file that is not there is empty. A line that cannot be read is an error, so that writing the
 * file again loses nothing. */
bool fg_colour_file_read(struct fg_colour_file *file, const char *path, struct fg_error *error);
bool fg_colour_file_write(const struct fg_colour_file *file, const char *path,
                          struct fg_error *error);
void fg_colour_file_deinit(struct fg_colour_file *file);

bool fg_colour_file_find(const struct fg_colour_file *file, struct fg_span name, uint32_t *colour);

/* Gives `name` this colour, unless it has one. */
void fg_colour_file_add(struct fg_colour_file *file, struct fg_span name, uint32_t colour);

#endif
