#include "paint.h"

#include "fg/analyze/frame_name.h"
#include "fg/base/table.h"
#include "palette.h"

enum {
    RUNNING,
    RUNNABLE,
    BLOCKED,
    STATE_COUNT,
};

static const struct {
    enum fg_ramp ramp;
    const char *meaning;
} states[STATE_COUNT] = {
    [RUNNING] = {FG_RAMP_WARM, "on a CPU"},
    [RUNNABLE] = {FG_RAMP_PURPLE, "waiting for a CPU"},
    [BLOCKED] = {FG_RAMP_BLUE, "blocked"},
};

/* Divides the node's total among the states, and returns that total. */
static fg_weight divide(const struct fg_scene *scene, fg_node node, fg_weight parts[STATE_COUNT])
{
    fg_weight total = fg_tree_total(scene->tree, node, FG_AFTER);
    parts[RUNNABLE] = scene->waits[node].runnable;
    parts[BLOCKED] = scene->waits[node].blocked;
    /* Off the CPU, a stack that was cut short of its mark was not running either. */
    bool is_off_cpu = fg_facts_is(fg_profile_facts(scene->profile), "mode", "off-cpu");
    parts[RUNNING] = 0;
    parts[is_off_cpu ? BLOCKED : RUNNING] += total - parts[RUNNABLE] - parts[BLOCKED];
    return total;
}

static struct fg_paint paint_states(const struct fg_scene *scene, fg_node node, uint32_t hash)
{
    struct fg_paint paint = {0};
    fg_weight parts[STATE_COUNT];
    fg_weight total = divide(scene, node, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            paint.bands[paint.count++] = (struct fg_band){fg_ramp_colour(states[state].ramp, hash),
                                                          (double)parts[state] / (double)total};
    return paint;
}

struct fg_paint fg_paint_box(const struct fg_scene *scene, const struct fg_box *box)
{
    /* The name alone picks the shade, so a function looks the same in every picture. */
    struct fg_span name = fg_scene_name(scene, box->node);
    uint32_t hash = fg_hash_span(name);
    if (scene->waits)
        return paint_states(scene, box->node, hash);

    bool is_off_cpu = fg_facts_is(fg_profile_facts(scene->profile), "mode", "off-cpu");
    uint32_t colour = fg_ramp_colour(is_off_cpu ? FG_RAMP_BLUE : FG_RAMP_WARM, hash);
    if (box->node == FG_ROOT || fg_role_of(name) != FG_ROLE_FUNCTION)
        colour = FG_COLOUR_NEUTRAL;
    return (struct fg_paint){{{colour, 1}}, 1};
}

struct fg_key fg_paint_key(const struct fg_scene *scene)
{
    struct fg_key key = {0};
    fg_weight parts[STATE_COUNT] = {0};
    if (scene->waits)
        divide(scene, FG_ROOT, parts);
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (parts[state] > 0)
            key.swatches[key.count++] =
                (struct fg_swatch){fg_ramp_swatch(states[state].ramp), states[state].meaning};
    return key;
}
