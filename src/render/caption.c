#include "caption.h"

#include "fg/base/number.h"
#include "paint.h"

/* Fewer stacks than this may be in the order of their names by chance. */
#define SUSPICIOUSLY_SORTED 8

void fg_caption_title(struct fg_buffer *text, const struct fg_scene *scene)
{
    if (scene->options->title) {
        fg_buffer_add_text(text, scene->options->title);
        return;
    }
    const struct fg_profile *profile = scene->profile;
    const char *kind = fg_time_kind(profile);
    size_t start = text->count;
    if (fg_profile_is_differential(profile))
        fg_buffer_add_text(text, "differential ");
    if (scene->is_reversed)
        fg_buffer_add_text(text, "reversed ");
    fg_buffer_printf(text, "%s%s%s %s", kind ? kind : "", kind ? " " : "",
                     scene->options->is_icicle ? "icicle" : "flame",
                     fg_profile_is_time_ordered(profile) ? "chart" : "graph");
    text->items[start] &= ~0x20;
    const char *command = fg_facts_get(fg_profile_facts(profile), "command");
    if (command && *command && strcmp(command, "mixed") != 0)
        fg_buffer_printf(text, " of %s", command);
}

static void set_stack_text(struct fg_buffer *text, const struct fg_profile *profile, fg_node leaf)
{
    size_t length = 0;
    for (fg_node node = leaf; node != FG_ROOT; node = fg_profile_parent(profile, node))
        length += fg_node_text(profile, node).length + 1;
    FG_ARRAY_RESERVE(text, length);
    text->count = length - (length > 0);
    for (fg_node node = leaf; node != FG_ROOT; node = fg_profile_parent(profile, node)) {
        struct fg_span name = fg_node_text(profile, node);
        text->items[--length] = ';';
        length -= name.length;
        memcpy(text->items + length, name.bytes, name.length);
    }
}

/* Folding sorts by name unless it is told not to, and nothing but the order itself shows that. */
static bool is_sorted_by_name(const struct fg_profile *profile)
{
    size_t count = 0;
    const struct fg_run *runs = fg_profile_runs(profile, &count);
    FG_AUTO_BUFFER struct fg_buffer earlier = {0};
    FG_AUTO_BUFFER struct fg_buffer later = {0};
    for (size_t i = 1; i < count; i++) {
        set_stack_text(&earlier, profile, runs[i - 1].node);
        set_stack_text(&later, profile, runs[i].node);
        if (fg_span_compare(fg_buffer_span(&earlier), fg_buffer_span(&later)) > 0)
            return false;
    }
    return count >= SUSPICIOUSLY_SORTED;
}

void fg_caption_facts(struct fg_buffer *subtitle, struct fg_buffer *cautions,
                      const struct fg_scene *scene)
{
    fg_describe_measure(subtitle, scene->profile, scene->measure);
    FG_AUTO_TREE struct fg_tree *unreversed =
        scene->reversed ? fg_tree_create(scene->original) : NULL;
    fg_describe_flaws(cautions, subtitle, scene->original, unreversed ? unreversed : scene->tree);
    if (is_sorted_by_name(scene->original))
        fg_add_clause(cautions,
                      "The input is sorted by name, so left to right is probably not time");
}

static void add_width(struct fg_buffer *text, const struct fg_scene *scene)
{
    fg_weight span = scene->layout.panes[FG_PANE_MAIN].span;
    fg_add_clause(text, "Width is share of ");
    if (span > fg_profile_total(scene->profile, FG_AFTER))
        fg_add_rounded_amount(text, fg_measure_scale(scene->measure, span), scene->measure.unit);
    else
        fg_buffer_add_text(text, "the total");
    if (fg_profile_is_differential(scene->profile))
        fg_buffer_add_text(text, span > 0 ? " after" : " before");
}

void fg_caption_legend(struct fg_buffer *text, const struct fg_scene *scene)
{
    const struct fg_svg_options *options = scene->options;
    add_width(text, scene);
    fg_add_clause(text, options->is_icicle != scene->is_reversed ? "callers are above"
                                                                 : "callers are below");
    fg_add_clause(text, fg_profile_is_time_ordered(scene->profile)
                            ? "time runs left to right in each tower"
                            : "order is by name, not time");
    fg_add_clause(text, fg_paint_key(scene)->summary);
    size_t narrow_count = scene->layout.narrow_count;
    if (narrow_count > 0) {
        fg_add_clause(text, "");
        fg_add_grouped(text, narrow_count);
        fg_buffer_printf(text, " %s too narrow to draw",
                         narrow_count == 1 ? "frame is" : "frames are");
    }
}

void fg_caption_vanished(struct fg_buffer *text, const struct fg_scene *scene)
{
    const struct fg_pane *panes = scene->layout.panes;
    fg_buffer_add_text(text, "Gone since before: ");
    fg_add_rounded_amount(text, fg_measure_scale(scene->measure, panes[FG_PANE_VANISHED].span),
                          scene->measure.unit);
    if (panes[FG_PANE_MAIN].is_enlarged || panes[FG_PANE_VANISHED].is_enlarged)
        fg_buffer_add_text(text, ", not to scale");
}
