#include "tooltip.h"

#include "fg/analyze/frame_name.h"
#include "xml.h"

static void add_amount(struct fg_buffer *text, const struct fg_scene *scene, fg_weight weight)
{
    if (weight == 0)
        fg_buffer_add_byte(text, '0');
    else
        fg_add_amount(text, fg_measure_scale(scene->measure, weight), scene->measure.unit);
}

/* Adds the text as a line of its own, and empties it. */
static void add_line(struct fg_buffer *xml, const char *label, struct fg_buffer *text)
{
    fg_buffer_printf(xml, "\n%s ", label);
    fg_xml_add_text(xml, fg_buffer_span(text));
    text->count = 0;
}

static void add_figure(struct fg_buffer *xml, const struct fg_scene *scene, const char *label,
                       fg_weight weight, fg_weight whole)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_amount(&text, scene, weight);
    if (weight > 0) {
        fg_buffer_add_text(&text, ", ");
        fg_add_share(&text, weight, whole);
    }
    add_line(xml, label, &text);
}

/* "200 → 600, +400 (+200.00%)". */
static void add_change(struct fg_buffer *xml, const struct fg_scene *scene, const char *label,
                       fg_weight before, fg_weight after)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_amount(&text, scene, before);
    fg_buffer_add_text(&text, " \u2192 ");
    add_amount(&text, scene, after);
    const char *sign = after > before ? "+" : "\u2212";
    fg_weight change = FG_MAX(before, after) - FG_MIN(before, after);
    if (change == 0) {
        fg_buffer_add_text(&text, ", no change");
    } else if (before == 0 || after == 0) {
        fg_buffer_add_text(&text, before == 0 ? ", new" : ", removed");
    } else {
        fg_buffer_printf(&text, ", %s", sign);
        fg_add_rounded_amount(&text, fg_measure_scale(scene->measure, change), scene->measure.unit);
        fg_buffer_printf(&text, " (%s", sign);
        fg_add_share(&text, change, before);
        fg_buffer_add_byte(&text, ')');
    }
    add_line(xml, label, &text);
}

static void add_wait(struct fg_buffer *xml, const struct fg_scene *scene, const char *label,
                     fg_node node, fg_weight weight)
{
    if (weight == 0)
        return;
    add_figure(xml, scene, label, weight, fg_tree_total(scene->tree, node, FG_AFTER));
    fg_buffer_add_text(xml, " of this frame");
}

static void add_kind(struct fg_buffer *xml, const struct fg_scene *scene, fg_node node)
{
    static const char *const kinds[] = {
        ['i'] = "inlined", ['j'] = "JIT or interpreted code", ['k'] = "kernel", ['w'] = "waker"};
    struct fg_span name = fg_node_text(scene->profile, node);
    char mark = fg_take_annotation(&name);
    if (mark)
        fg_buffer_printf(xml, "\n%s", kinds[(size_t)mark]);
}

/* Reversed, the first row is all self, and the callers beyond it have none to show. */
static fg_weight self_of(const struct fg_scene *scene, fg_node node, enum fg_side side)
{
    return scene->is_reversed ? fg_tree_total(scene->tree, node, side)
                              : fg_profile_self(scene->profile, node, side);
}

void fg_add_tooltip(struct fg_buffer *xml, const struct fg_scene *scene, const struct fg_box *box)
{
    fg_node node = box->node;
    fg_weight total = fg_tree_total(scene->tree, node, FG_AFTER);
    fg_weight self = self_of(scene, node, FG_AFTER);
    bool has_self = !scene->is_reversed || box->depth == 1;
    fg_xml_add_text(xml, fg_scene_name(scene, node));
    if (fg_profile_is_differential(scene->profile)) {
        add_change(xml, scene, "total", fg_tree_total(scene->tree, node, FG_BEFORE), total);
        if (has_self)
            add_change(xml, scene, "self", self_of(scene, node, FG_BEFORE), self);
    } else {
        add_figure(xml, scene, "total", total, scene->layout.panes[FG_PANE_MAIN].span);
        if (has_self)
            add_figure(xml, scene, "self", self, scene->layout.panes[FG_PANE_MAIN].span);
    }
    if (scene->waits) {
        add_wait(xml, scene, "blocked", node, scene->waits[node].blocked);
        add_wait(xml, scene, "runnable", node, scene->waits[node].runnable);
    }
    add_kind(xml, scene, node);
}
