/* Writes each frame as a box with its tooltip and label. */
#include <inttypes.h>

#include "fg/render/elide.h"
#include "graph.h"
#include "xml.h"

/* In pixels. */
#define LABEL_INSET 3

/* A box at least this wide is drawn a little narrower, to separate it from its neighbour. */
#define SPACED_BOX_WIDTH 3.0
#define BOX_SPACING 0.6

/* Of a character, as a share of the size, in a font that was asked for: the mean of a wide one. */
#define OTHER_FONT_WIDTH 0.62

/* From the middle of a small letter down to its baseline, as a share of the font's size. */
#define BASELINE_DROP 0.33

struct box_writer {
    const struct fg_graph *graph;
    struct fg_buffer *xml;
    /* By node and side, the weight of the stacks that have only states and a waker past that node;
     * NULL if the graph is reversed or has neither. */
    fg_weight (*in_states)[FG_SIDE_COUNT];
};

static void add_amount(struct fg_buffer *text, const struct fg_graph *graph, fg_weight weight)
{
    if (weight == 0)
        fg_buffer_add_byte(text, '0');
    else
        fg_add_amount(text, fg_measure_scale(graph->measure, weight), graph->measure.unit);
}

/* Adds the text as a line of its own, and empties it. */
static void add_line(struct fg_buffer *xml, const char *label, struct fg_buffer *text)
{
    fg_buffer_printf(xml, "\n%s ", label);
    fg_xml_add_text(xml, fg_buffer_span(text));
    text->count = 0;
}

static void add_figure(struct fg_buffer *xml, const struct fg_graph *graph, const char *label,
                       fg_weight weight, fg_weight whole)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_amount(&text, graph, weight);
    if (weight > 0) {
        fg_buffer_add_text(&text, ", ");
        fg_add_share(&text, weight, whole);
    }
    add_line(xml, label, &text);
}

/* "200 → 600, +400 (+200.00%)". */
static void add_change(struct fg_buffer *xml, const struct fg_graph *graph, const char *label,
                       fg_weight before, fg_weight after)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_amount(&text, graph, before);
    fg_buffer_add_text(&text, " \u2192 ");
    add_amount(&text, graph, after);
    const char *sign = after > before ? "+" : "\u2212";
    fg_weight change = FG_MAX(before, after) - FG_MIN(before, after);
    if (change == 0) {
        fg_buffer_add_text(&text, ", no change");
    } else if (before == 0 || after == 0) {
        fg_buffer_add_text(&text, before == 0 ? ", new" : ", removed");
    } else {
        fg_buffer_printf(&text, ", %s", sign);
        fg_add_rounded_amount(&text, fg_measure_scale(graph->measure, change), graph->measure.unit);
        fg_buffer_printf(&text, " (%s", sign);
        fg_add_share(&text, change, before);
        fg_buffer_add_byte(&text, ')');
    }
    add_line(xml, label, &text);
}

void fg_add_tooltip_line(struct fg_buffer *xml, const struct fg_graph *graph, const char *label,
                         const fg_weight weights[FG_SIDE_COUNT])
{
    if (fg_profile_is_differential(graph->profile))
        add_change(xml, graph, label, weights[FG_BEFORE], weights[FG_AFTER]);
    else
        add_figure(xml, graph, label, weights[FG_AFTER], graph->panes[FG_PANE_MAIN].span);
}

static void add_wait(struct fg_buffer *xml, const struct fg_graph *graph, const char *label,
                     fg_node node, fg_weight weight)
{
    if (weight == 0)
        return;
    add_figure(xml, graph, label, weight, fg_tree_total(graph->tree, node, FG_AFTER));
    fg_buffer_add_text(xml, " of this frame");
}

static void add_kind(struct fg_buffer *xml, const struct fg_graph *graph, fg_node node)
{
    static const char *const kinds[] = {
        ['i'] = "inlined", ['j'] = "JIT or interpreted code", ['k'] = "kernel", ['w'] = "waker"};
    struct fg_span name = fg_node_text(graph->profile, node);
    char annotation = fg_take_annotation(&name);
    if (annotation != 'w' && fg_graph_is_waker(graph, node))
        fg_buffer_add_text(xml, "\nwaker");
    if (annotation)
        fg_buffer_printf(xml, "\n%s", kinds[(size_t)annotation]);
}

static bool is_state(const struct fg_graph *graph, fg_node node)
{
    return graph->waits && fg_role_is_state(fg_role_of(fg_node_text(graph->profile, node)));
}

static void weigh_states(struct box_writer *writer)
{
    const struct fg_profile *profile = writer->graph->profile;
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    size_t count = fg_profile_node_count(profile);
    writer->in_states = fg_allocate(count, sizeof(*writer->in_states));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        if (!fg_role_is_state(roles[fg_profile_name(profile, node)]) &&
            !fg_graph_is_waker(writer->graph, node))
            continue;
        for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
            writer->in_states[fg_profile_parent(profile, node)][side] +=
                fg_profile_self(profile, node, side) + writer->in_states[node][side];
    }
}

/* As in fg-top's tree, a state or a waker has no self weight, and the frame before has it. In a
 * reversed graph only a stack's first function has any, and that is its total. */
static bool has_self(const struct fg_graph *graph, fg_node node)
{
    if (is_state(graph, node) || fg_graph_is_waker(graph, node))
        return false;
    if (!graph->is_reversed)
        return true;
    fg_node parent = fg_profile_parent(graph->profile, node);
    while (is_state(graph, parent) || fg_graph_is_waker(graph, parent))
        parent = fg_profile_parent(graph->profile, parent);
    return node != FG_ROOT && parent == FG_ROOT;
}

/* The name on the first line, and then the figures. */
static void add_tooltip(const struct box_writer *writer, fg_node node)
{
    const struct fg_graph *graph = writer->graph;
    struct fg_buffer *xml = writer->xml;
    fg_weight total[FG_SIDE_COUNT];
    fg_weight self[FG_SIDE_COUNT];
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++) {
        total[side] = fg_tree_total(graph->tree, node, side);
        self[side] = fg_profile_self(graph->profile, node, side) +
                     (writer->in_states ? writer->in_states[node][side] : 0);
    }
    fg_xml_add_text(xml, fg_graph_name(graph, node));
    fg_add_tooltip_line(xml, graph, "total", total);
    if (has_self(graph, node))
        fg_add_tooltip_line(xml, graph, "self", graph->is_reversed ? total : self);
    if (graph->waits && !fg_graph_is_waker(graph, node)) {
        add_wait(xml, graph, "blocked", node, graph->waits[node].blocked);
        add_wait(xml, graph, "runnable", node, graph->waits[node].runnable);
    }
    add_kind(xml, graph, node);
}

static double column_width(const struct fg_svg_options *options)
{
    double usual = options->font ? OTHER_FONT_WIDTH : FG_FIXED_FONT_WIDTH;
    return options->font_size * (options->font_width > 0 ? options->font_width : usual);
}

static void add_label(struct fg_buffer *xml, const struct fg_graph *graph, const struct fg_box *box,
                      struct fg_rectangle rectangle, bool is_italic)
{
    double columns = (rectangle.width - 2 * LABEL_INSET) / column_width(graph->options);
    if (columns < 1 || (double)rectangle.height + 2 < graph->options->font_size)
        return;
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    fg_elide_name(&label, fg_graph_name(graph, box->node), (size_t)FG_MIN(columns, 1e9));
    if (label.count == 0)
        return;
    fg_buffer_add_text(xml, "<text x=\"");
    fg_xml_add_length(xml, rectangle.left + LABEL_INSET);
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\"%s>",
                     rectangle.top + (uint64_t)((double)rectangle.height / 2 +
                                                BASELINE_DROP * graph->options->font_size + 0.5),
                     is_italic ? " class=\"doubt\"" : "");
    fg_xml_add_text(xml, fg_buffer_span(&label));
    fg_buffer_add_text(xml, "</text>");
}

/* Each band is drawn from the box's left edge, over the next, so the first is the box's outline. */
void fg_add_bands(struct fg_buffer *xml, const struct fg_paint *paint,
                  struct fg_rectangle rectangle)
{
    bool is_spaced = rectangle.width >= SPACED_BOX_WIDTH;
    double whole = is_spaced ? rectangle.width - BOX_SPACING : rectangle.width;
    double width = whole;
    for (size_t band = paint->count; band-- > 0; width -= whole * paint->bands[band].share) {
        fg_buffer_add_text(xml, "<rect x=\"");
        fg_xml_add_length(xml, rectangle.left);
        fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" width=\"", rectangle.top);
        fg_xml_add_length(xml, FG_MAX(width, 0));
        fg_buffer_printf(xml, "\" height=\"%" PRIu64 "\" fill=\"", rectangle.height);
        if (paint->bands[band].colour == FG_COLOUR_HATCHED)
            fg_buffer_add_text(xml, "url(#hatch)");
        else
            fg_buffer_printf(xml, "#%06" PRIx32, paint->bands[band].colour);
        fg_buffer_add_text(xml, is_spaced ? "\" rx=\"2\"/>" : "\"/>");
    }
}

static void add_box(const struct box_writer *writer, const struct fg_box *box,
                    struct fg_rectangle rectangle)
{
    const struct fg_graph *graph = writer->graph;
    struct fg_buffer *xml = writer->xml;
    static const struct fg_attributes none = {.others = ""};
    const struct fg_attributes *attributes =
        fg_graph_attributes(graph, fg_profile_name(graph->profile, box->node));
    attributes = attributes ? attributes : &none;
    fg_buffer_add_text(xml, attributes->href ? "<a" : "<g");
    if (attributes->href) {
        fg_xml_add_attribute(xml, "href", attributes->href);
        /* Otherwise a link would open within the <object> that holds the picture. */
        fg_xml_add_attribute(xml, "target", attributes->target ? attributes->target : "_top");
    }
    fg_buffer_printf(xml, "%s><title>", attributes->others);
    if (attributes->title)
        fg_xml_add_text(xml, fg_span_of(attributes->title));
    else
        add_tooltip(writer, box->node);
    fg_buffer_add_text(xml, "</title>");

    struct fg_paint paint = fg_paint_box(graph, box);
    fg_add_bands(xml, &paint, rectangle);
    add_label(xml, graph, box, rectangle, paint.is_italic);
    fg_buffer_add_text(xml, attributes->href ? "</a>\n" : "</g>\n");
}

static struct fg_rectangle rectangle_of(const struct fg_graph *graph, const struct fg_box *box,
                                        uint64_t top)
{
    const struct fg_pane *pane = &graph->panes[box->pane];
    uint64_t row_height = graph->row_height;
    uint64_t row = graph->options->is_icicle ? box->depth : graph->row_count - 1 - box->depth;
    return (struct fg_rectangle){
        .left = FG_MARGIN + pane->left + fg_pane_pixels(pane, box->start),
        .width = fg_pane_pixels(pane, box->size),
        .top = top + row * row_height,
        .height = FG_MAX(row_height - 1, 1),
    };
}

void fg_boxes_write(const struct fg_graph *graph, uint64_t top, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    fg_buffer_add_text(xml, "<g id=\"frames\" font-size=\"");
    fg_xml_add_length(xml, graph->options->font_size);
    fg_buffer_add_text(xml,
                       graph->options->font ? "\">\n" : "\" font-family=\"" FG_FIXED_FONTS "\">\n");
    struct box_writer writer = {graph, xml};
    if ((graph->waits || graph->is_waker) && !graph->is_reversed)
        weigh_states(&writer);
    for (size_t i = 0; i < graph->boxes.count && fg_output_advance(output); i++) {
        const struct fg_box *box = &graph->boxes.items[i];
        if (box->depth < graph->row_count)
            add_box(&writer, box, rectangle_of(graph, box, top));
    }
    free(writer.in_states);
    fg_buffer_add_text(xml, "</g>\n");
}
