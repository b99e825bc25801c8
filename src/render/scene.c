#include "scene.h"

#define MINIMUM_BOX_WIDTH 0.1

bool fg_scene_init(struct fg_scene *scene, const struct fg_profile *profile,
                   const struct fg_svg_options *options, struct fg_error *error)
{
    *scene = (struct fg_scene){profile, options};
    if (fg_profile_total(profile, FG_AFTER) == 0)
        return fg_fail(error, "nothing to draw: the profile%s has no weight",
                       fg_profile_is_differential(profile) ? " after the change" : "");
    scene->tree = fg_tree_create(profile);
    scene->waits = fg_waits_of(profile);
    scene->unit = fg_facts_get(fg_profile_facts(profile), "unit");
    scene->layout = fg_layout_make(profile, scene->tree, (double)(options->width - 2 * FG_MARGIN),
                                   MINIMUM_BOX_WIDTH);
    return true;
}

void fg_scene_deinit(struct fg_scene *scene)
{
    fg_layout_deinit(&scene->layout);
    free(scene->waits);
    fg_tree_destroy(scene->tree);
}

struct fg_span fg_scene_name(const struct fg_scene *scene, fg_node node)
{
    if (node == FG_ROOT)
        return fg_span_of("all");
    return fg_profile_text(scene->profile, fg_profile_name(scene->profile, node));
}
