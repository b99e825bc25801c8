/* The file of --nameattr: on each line a frame's name, and then key=value fields, separated by
 * tabs. Only what cannot run script or fetch anything is kept. */
#ifndef FG_RENDER_SVG_ATTRIBUTES_H
#define FG_RENDER_SVG_ATTRIBUTES_H

#include "fg/base/log.h"
#include "fg/base/strings.h"

/* A text that is NULL is not given. */
struct fg_attributes {
    const char *title;
    const char *href;
    const char *target;
    const char *others; /* as XML: " name=\"value\"..." */
};

/* Zeroed is empty. */
struct fg_attribute_file {
    struct fg_strings names;
    FG_ARRAY(struct fg_attributes) entries; /* by the id of the name */
    struct fg_arena arena;
};

/* Warns of each field that it leaves out. */
bool fg_attribute_file_read(struct fg_attribute_file *file, const char *path,
                            const struct fg_log *log, struct fg_error *error);
void fg_attribute_file_deinit(struct fg_attribute_file *file);

/* NULL if the file has no line for `name`. */
const struct fg_attributes *fg_attributes_of(const struct fg_attribute_file *file,
                                             struct fg_span name);

#endif
