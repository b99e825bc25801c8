/* The text around the graph: the title, the summary, the legend, and the caption of a
 * differential's second pane. */
#include <inttypes.h>

#include "fg/base/number.h"
#include "fg/profile/modes.h"
#include "fg/render/elide.h"
#include "graph.h"
#include "xml.h"

/* Fewer stacks than this may be in the order of their names by chance. */
#define SUSPICIOUSLY_SORTED 8

void fg_describe_title(struct fg_buffer *text, const struct fg_graph *graph)
{
    if (graph->options->title) {
        fg_buffer_add_text(text, graph->options->title);
        return;
    }
    const struct fg_profile *profile = graph->profile;
    const char *kind = fg_timed_mode_of(fg_profile_facts(profile))->adjective;
    size_t start = text->count;
    if (fg_profile_is_differential(profile))
        fg_buffer_add_text(text, "differential ");
    if (graph->is_reversed && !graph->options->is_heat_map)
        fg_buffer_add_text(text, "reversed ");
    fg_buffer_printf(text, "%s%s", kind ? kind : "", kind ? " " : "");
    if (graph->options->is_heat_map)
        fg_buffer_add_text(text, "heat map");
    else
        fg_buffer_printf(text, "%s %s", graph->options->is_icicle ? "icicle" : "flame",
                         fg_profile_is_time_ordered(profile) ? "chart" : "graph");
    text->items[start] &= ~0x20;
    const char *command = fg_facts_get(fg_profile_facts(profile), "command");
    if (command && *command && strcmp(command, "mixed") != 0)
        fg_buffer_printf(text, " of %s", command);
}

/* Folding sorts by name unless it is told not to, and nothing but the order itself shows that. */
static bool is_sorted_by_name(const struct fg_profile *profile)
{
    size_t count = 0;
    const struct fg_run *runs = fg_profile_runs(profile, &count);
    FG_AUTO_BUFFER struct fg_buffer earlier = {0};
    FG_AUTO_BUFFER struct fg_buffer later = {0};
    for (size_t i = 0; i < count; i++) {
        later.count = 0;
        fg_elide_stack(&later, profile, runs[i].node, SIZE_MAX);
        if (fg_span_compare(fg_buffer_span(&earlier), fg_buffer_span(&later)) > 0)
            return false;
        earlier.count = 0;
        fg_buffer_add(&earlier, fg_buffer_span(&later));
    }
    return count >= SUSPICIOUSLY_SORTED;
}

static void describe_facts(struct fg_buffer *subtitle, struct fg_buffer *cautions,
                           const struct fg_graph *graph)
{
    fg_describe_measure(subtitle, graph->profile, graph->measure);
    fg_describe_quality(cautions, subtitle, graph->callers_first, graph->callers_tree);
    if (is_sorted_by_name(graph->original))
        fg_add_clause(cautions,
                      "The input is sorted by name, so left to right is probably not time");
}

static void describe_width(struct fg_buffer *text, const struct fg_graph *graph)
{
    fg_weight span = graph->panes[FG_PANE_MAIN].span;
    fg_add_clause(text, "Width is share of ");
    if (span > fg_profile_total(graph->profile, FG_AFTER))
        fg_add_rounded_amount(text, fg_measure_scale(graph->measure, span), graph->measure.unit);
    else
        fg_buffer_add_text(text, "the total");
    if (fg_profile_is_differential(graph->profile))
        fg_buffer_add_text(text, span > 0 ? " after" : " before");
}

static void describe_legend(struct fg_buffer *text, const struct fg_graph *graph)
{
    describe_width(text, graph);
    fg_add_clause(text, "callers are %s",
                  graph->options->is_icicle != graph->is_reversed ? "above" : "below");
    fg_add_clause(text, fg_profile_is_time_ordered(graph->profile)
                            ? "time runs left to right in each tower"
                            : "order is by name, not time");
    fg_describe_moves(text, graph);
    fg_add_clause(text, "%s", graph->colour_summary);
    if (graph->colours_by_state && graph->axis.segments.count > 0)
        fg_buffer_add_text(text, ", not in time order");
}

static void describe_omissions(struct fg_buffer *text, const struct fg_graph *graph)
{
    size_t narrow_count = graph->frame_count - graph->boxes.count;
    if (narrow_count > 0) {
        fg_add_clause(text, "%s", "");
        fg_add_grouped(text, narrow_count);
        fg_buffer_printf(text, " %s too narrow to draw",
                         narrow_count == 1 ? "frame is" : "frames are");
    }
    fg_describe_cuts(text, graph);
}

static void describe_vanished(struct fg_buffer *text, const struct fg_graph *graph)
{
    const struct fg_pane *panes = graph->panes;
    fg_buffer_add_text(text, "Gone since before: ");
    fg_add_rounded_amount(text, fg_measure_scale(graph->measure, panes[FG_PANE_VANISHED].span),
                          graph->measure.unit);
    if (panes[FG_PANE_MAIN].is_enlarged || panes[FG_PANE_VANISHED].is_enlarged)
        fg_buffer_add_text(text, ", not to scale");
}

/* In pixels. */
#define SWATCH_SIZE 10
#define SWATCH_SPACING 4
#define PANE_PADDING 4

struct text_style {
    const char *name; /* its class in the style sheet */
    unsigned line_height;
    double column_width; /* a generous mean, as the font is proportional */
};

static const struct text_style title_style = {"title", 24, 12};
static const struct text_style subtitle_style = {"subtitle", 19, 7.2};
static const struct text_style caution_style = {"caution", 19, 8};
static const struct text_style legend_style = {"legend", 16, 6};
static const struct text_style omitted_style = {"legend omitted", 16, 6};
static const struct text_style pane_style = {"pane", 20, 6};

static void add_line(struct fg_buffer *xml, const struct text_style *style, uint64_t left,
                     uint64_t bottom, struct fg_span line)
{
    fg_buffer_printf(xml, "<text class=\"%s\" x=\"%" PRIu64 "\" y=\"%" PRIu64 "\">", style->name,
                     left, bottom - style->line_height / 3);
    fg_xml_add_text(xml, line);
    fg_buffer_add_text(xml, "</text>\n");
}

static void open_paragraph(struct fg_buffer *xml, const struct text_style *style,
                           const struct fg_buffer *text)
{
    fg_buffer_printf(xml, "<g class=\"%s\" aria-label=\"", style->name);
    fg_xml_add_text(xml, fg_buffer_span(text));
    fg_buffer_add_text(xml, "\">\n");
}

/* Adds `text` as wrapped lines, if there is any, and empties it. */
static void add_paragraph(struct fg_buffer *xml, const struct fg_graph *graph,
                          const struct text_style *style, struct fg_buffer *text, uint64_t *height)
{
    if (text->count == 0)
        return;
    open_paragraph(xml, style, text);
    size_t columns = (size_t)(graph->width / style->column_width);
    for (struct fg_span rest = fg_buffer_span(text); rest.length > 0;) {
        *height += style->line_height;
        add_line(xml, style, FG_MARGIN, *height, fg_wrap_line(&rest, columns));
    }
    fg_buffer_add_text(xml, "</g>\n");
    text->count = 0;
}

void fg_add_heading(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    FG_AUTO_BUFFER struct fg_buffer cautions = {0};
    fg_buffer_add_text(xml, "<g id=\"heading\">\n");
    fg_describe_title(&text, graph);
    add_paragraph(xml, graph, &title_style, &text, height);
    if (graph->options->subtitle)
        fg_buffer_add_text(&text, graph->options->subtitle);
    add_paragraph(xml, graph, &subtitle_style, &text, height);
    describe_facts(&text, &cautions, graph);
    add_paragraph(xml, graph, &subtitle_style, &text, height);
    add_paragraph(xml, graph, &caution_style, &cautions, height);
    fg_buffer_add_text(xml, "</g>\n");
}

static uint64_t legend_width(struct fg_span text)
{
    return (uint64_t)((double)fg_columns_of(text) * legend_style.column_width);
}

/* Returns where they end, on the line that ends at `height`; 0 if there are none. */
static uint64_t add_swatches(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    uint64_t left = 0;
    for (size_t i = 0; i < graph->swatches.count; i++) {
        const struct fg_swatch *swatch = &graph->swatches.items[i];
        uint64_t width = SWATCH_SIZE + 4 * SWATCH_SPACING + legend_width(swatch->meaning);
        if (i == 0 || left + width > graph->options->width - FG_MARGIN) {
            left = FG_MARGIN;
            *height += legend_style.line_height;
        }
        fg_buffer_printf(xml,
                         "<rect class=\"swatch\" x=\"%" PRIu64 "\" y=\"%" PRIu64
                         "\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"#%06" PRIx32 "\"/>\n",
                         left, *height - SWATCH_SIZE - SWATCH_SPACING, SWATCH_SIZE, SWATCH_SIZE,
                         swatch->colour);
        add_line(xml, &legend_style, left + SWATCH_SIZE + SWATCH_SPACING, *height, swatch->meaning);
        left += width;
    }
    return left > 0 ? left + 3 * SWATCH_SPACING : 0;
}

void fg_add_legend(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    if (graph->options->omits_legend)
        return;
    fg_buffer_add_text(xml, "<g id=\"legend\">\n");
    uint64_t left = add_swatches(xml, graph, height);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    describe_legend(&text, graph);
    if (left > 0 && left + legend_width(fg_buffer_span(&text)) <= graph->options->width) {
        open_paragraph(xml, &legend_style, &text);
        add_line(xml, &legend_style, left, *height, fg_buffer_span(&text));
        fg_buffer_add_text(xml, "</g>\n");
        text.count = 0;
    }
    add_paragraph(xml, graph, &legend_style, &text, height);
    describe_omissions(&text, graph);
    add_paragraph(xml, graph, &omitted_style, &text, height);
    fg_buffer_add_text(xml, "</g>\n");
}

void fg_add_pane_caption(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t graph_height,
                         uint64_t *height)
{
    const struct fg_pane *pane = &graph->panes[FG_PANE_VANISHED];
    if (pane->span == 0)
        return;
    fg_buffer_add_text(xml, "<g id=\"panes\">\n<rect class=\"pane\" x=\"");
    fg_xml_add_length(xml, FG_MARGIN + pane->left - PANE_PADDING);
    fg_buffer_add_text(xml, "\" width=\"");
    fg_xml_add_length(xml, pane->width + 2 * PANE_PADDING);
    *height += pane_style.line_height;
    fg_buffer_printf(xml, "\" y=\"%" PRIu64 "\" height=\"%" PRIu64 "\" rx=\"4\"/>\n",
                     *height - PANE_PADDING / 2, graph_height + 2 * PANE_PADDING);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    describe_vanished(&text, graph);
    add_line(xml, &pane_style, graph->options->width - FG_MARGIN, *height, fg_buffer_span(&text));
    fg_buffer_add_text(xml, "</g>\n");
    *height += PANE_PADDING / 2;
}
