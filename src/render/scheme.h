/* The palettes of --colors: each sorts names into classes, and gives each class a family of
 * colours. */
#ifndef FG_RENDER_SCHEME_H
#define FG_RENDER_SCHEME_H

#include "fg/profile/tree.h"
#include "palette.h"

#define FG_MOST_CLASSES 9

struct fg_class {
    enum fg_ramp ramp;
    struct fg_span meaning; /* empty where the palette has one class, which means nothing */
};

struct fg_scheme {
    struct fg_class classes[FG_MOST_CLASSES];
    uint8_t *by_name;    /* an index into `classes` */
    uint8_t *by_node;    /* takes its place where the class depends on the callers; or NULL */
    const char *summary; /* what colour means */
};

/* `name` is one of fg_palette_names. */
void fg_scheme_init(struct fg_scheme *scheme, const char *name, const struct fg_profile *profile,
                    const struct fg_tree *tree, bool is_reversed, const struct fg_log *log);
void fg_scheme_deinit(struct fg_scheme *scheme);

size_t fg_scheme_class(const struct fg_scheme *scheme, const struct fg_profile *profile,
                       fg_node node);

#endif
