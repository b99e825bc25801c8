/* All that is known about the picture being drawn, which each part of the renderer reads. */
#ifndef FG_RENDER_SCENE_H
#define FG_RENDER_SCENE_H

#include "attributes.h"
#include "fg/analyze/describe.h"
#include "fg/analyze/waits.h"
#include "fg/render/svg.h"
#include "labels.h"
#include "layout.h"

/* Around the picture, in pixels. */
#define FG_MARGIN 16

struct fg_scene {
    const struct fg_profile *profile; /* as it is drawn: reversed, if that was asked for */
    const struct fg_profile *original;
    struct fg_profile *reversed;
    bool is_reversed; /* the leaves are drawn first, whether the input or the options say so */
    const struct fg_svg_options *options;
    struct fg_tree *tree;
    struct fg_wait *waits; /* by node; NULL if no time was spent waiting */
    struct fg_measure measure;
    struct fg_layout_options layout_options;
    struct fg_layout layout;
    struct fg_labels labels;
    struct fg_attribute_file attributes;
    struct fg_painter *painter;
};

/* `profile` and `options` outlive the scene. Deinitialise it even after a failure. */
bool fg_scene_init(struct fg_scene *scene, const struct fg_profile *profile,
                   const struct fg_svg_options *options, const struct fg_log *log,
                   struct fg_error *error);
void fg_scene_deinit(struct fg_scene *scene);

/* The name to show for `node`, with no mark such as "_[k]": any bytes. */
struct fg_span fg_scene_name(const struct fg_scene *scene, fg_node node);

/* What --nameattr gives for `node`, already checked to be safe; or NULL. */
const struct fg_attributes *fg_scene_attributes(const struct fg_scene *scene, fg_node node);

#endif
