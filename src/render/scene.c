#include "scene.h"

#include "paint.h"

static bool choose_measure(struct fg_scene *scene, struct fg_error *error)
{
    const struct fg_svg_options *options = scene->options;
    scene->measure = fg_measure_of(scene->profile);
    scene->measure.factor = options->factor;
    scene->measure.divisor = options->divisor;
    /* Once multiplied, the weights are no longer in the input's unit. */
    if (options->count_name || options->factor != (fg_weight)FG_WEIGHT_ONE * options->divisor)
        scene->measure.unit = options->count_name;

    fg_weight after = fg_profile_total(scene->profile, FG_AFTER);
    fg_weight before = fg_profile_total(scene->profile, FG_BEFORE);
    if (after == 0 && before == 0)
        return fg_fail(error, "nothing to draw: the profile has no weight");
    if (fg_measure_scale(scene->measure, FG_MAX(FG_MAX(after, before), options->total)) >
        FG_WEIGHT_LIMIT)
        return fg_fail(error, "--factor takes the total past the limit of 2^64-1");
    return true;
}

static void lay_out(struct fg_scene *scene, const struct fg_log *log)
{
    const struct fg_svg_options *options = scene->options;
    if (options->total > 0 && options->total < fg_profile_total(scene->profile, FG_AFTER))
        fg_log(log, "--total is less than the profile's own total, and is ignored");
    double width = (double)(options->width - 2 * FG_MARGIN);
    scene->layout_options = (struct fg_layout_options){
        .width = width,
        .minimum_width =
            options->minimum_width * (options->is_minimum_a_percentage ? width / 100 : 1),
        .least_span = options->total,
    };
    scene->layout = fg_layout_make(scene->profile, scene->tree, scene->layout_options);
    scene->layout_options.frame_count = scene->layout.boxes.count + scene->layout.narrow_count;
}

bool fg_scene_init(struct fg_scene *scene, const struct fg_profile *profile,
                   const struct fg_svg_options *options, const struct fg_log *log,
                   struct fg_error *error)
{
    *scene = (struct fg_scene){.profile = profile, .original = profile, .options = options};
    if (!choose_measure(scene, error) ||
        !fg_labels_init(&scene->labels, profile, options->encoding, error))
        return false;
    if (options->attributes_file &&
        !fg_attribute_file_read(&scene->attributes, options->attributes_file, log, error))
        return false;
    if (options->is_reversed) {
        scene->reversed = fg_profile_reverse(profile);
        scene->profile = scene->reversed;
    }
    scene->is_reversed = fg_profile_is_reversed(scene->profile);
    scene->tree = fg_tree_create(scene->profile);
    scene->waits = fg_waits_of(scene->profile);
    lay_out(scene, log);
    scene->painter = fg_painter_create(scene, log, error);
    return scene->painter != NULL;
}

void fg_scene_deinit(struct fg_scene *scene)
{
    fg_painter_destroy(scene->painter);
    fg_attribute_file_deinit(&scene->attributes);
    fg_labels_deinit(&scene->labels);
    fg_layout_deinit(&scene->layout);
    free(scene->waits);
    fg_tree_destroy(scene->tree);
    fg_profile_destroy(scene->reversed);
}

struct fg_span fg_scene_name(const struct fg_scene *scene, fg_node node)
{
    if (node == FG_ROOT)
        return fg_span_of("all");
    return fg_label_of(&scene->labels, fg_profile_name(scene->profile, node));
}

const struct fg_attributes *fg_scene_attributes(const struct fg_scene *scene, fg_node node)
{
    struct fg_span name = fg_node_text(scene->profile, node);
    const struct fg_attributes *attributes = fg_attributes_of(&scene->attributes, name);
    return attributes ? attributes
                      : fg_attributes_of(&scene->attributes, fg_scene_name(scene, node));
}
