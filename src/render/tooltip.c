#include "tooltip.h"

#include "fg/analyze/units.h"
#include "xml.h"

/* Adds a line: the amount, and its share of `whole`. */
static void add_figure(struct fg_buffer *xml, const struct fg_scene *scene, const char *label,
                       fg_weight weight, fg_weight whole)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_amount(&text, weight, scene->unit);
    fg_buffer_add_text(&text, ", ");
    fg_add_share(&text, weight, whole);
    fg_buffer_printf(xml, "\n%s ", label);
    fg_xml_add_text(xml, fg_buffer_span(&text));
}

static void add_side(struct fg_buffer *xml, const struct fg_scene *scene, fg_node node,
                     enum fg_side side, const char *total_label, const char *self_label)
{
    fg_weight whole = fg_profile_total(scene->profile, side);
    add_figure(xml, scene, total_label, fg_tree_total(scene->tree, node, side), whole);
    add_figure(xml, scene, self_label, fg_profile_self(scene->profile, node, side), whole);
}

static void add_wait(struct fg_buffer *xml, const struct fg_scene *scene, const char *label,
                     fg_node node, fg_weight weight)
{
    if (weight == 0)
        return;
    add_figure(xml, scene, label, weight, fg_tree_total(scene->tree, node, FG_AFTER));
    fg_buffer_add_text(xml, " of this frame");
}

void fg_add_tooltip(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box)
{
    fg_xml_add_text(xml, fg_scene_name(scene, box->node));
    if (fg_profile_is_differential(scene->profile)) {
        add_side(xml, scene, box->node, FG_BEFORE, "before: total", "before: self");
        add_side(xml, scene, box->node, FG_AFTER, "after: total", "after: self");
    } else {
        add_side(xml, scene, box->node, FG_AFTER, "total", "self");
    }
    if (scene->waits) {
        add_wait(xml, scene, "blocked", box->node, scene->waits[box->node].blocked);
        add_wait(xml, scene, "runnable", box->node, scene->waits[box->node].runnable);
    }
}
