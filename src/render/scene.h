/* All that is known about the picture being drawn, which each part of the renderer reads. */
#ifndef FG_RENDER_SCENE_H
#define FG_RENDER_SCENE_H

#include "fg/analyze/waits.h"
#include "fg/render/svg.h"
#include "layout.h"

/* Around the picture, in pixels. */
#define FG_MARGIN 16

struct fg_scene {
    const struct fg_profile *profile;
    const struct fg_svg_options *options;
    struct fg_tree *tree;
    struct fg_wait *waits; /* by node; NULL if no time was spent waiting */
    struct fg_layout layout;
    const char *unit; /* NULL if it is not known */
};

/* `profile` and `options` outlive the scene. Fails if there is nothing to draw. */
bool fg_scene_init(struct fg_scene *scene, const struct fg_profile *profile,
                   const struct fg_svg_options *options, struct fg_error *error);
void fg_scene_deinit(struct fg_scene *scene);

/* The name to show for `node`: any bytes. */
struct fg_span fg_scene_name(const struct fg_scene *scene, fg_node node);

#endif
