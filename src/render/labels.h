/* The profile's names as they are shown: in UTF-8, and without their marks. */
#ifndef FG_RENDER_LABELS_H
#define FG_RENDER_LABELS_H

#include "fg/base/arena.h"
#include "fg/profile/profile.h"

struct fg_labels {
    const struct fg_profile *profile;
    struct fg_span *converted; /* by name; NULL if the names are in UTF-8 already */
    struct fg_arena arena;
};

/* `encoding` is that of the names, or NULL for UTF-8. Fails if this system does not know it. */
bool fg_labels_init(struct fg_labels *labels, const struct fg_profile *profile,
                    const char *encoding, struct fg_error *error);
void fg_labels_deinit(struct fg_labels *labels);

struct fg_span fg_label_of(const struct fg_labels *labels, fg_name name);

#endif
