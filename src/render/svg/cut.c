/* Limits the graph's height: chooses the rows to keep, and marks and describes each tower that
 * goes past them. */
#include <inttypes.h>
#include <math.h>

#include "fg/base/number.h"
#include "graph.h"
#include "xml.h"

/* A row is worth its height if its boxes cover this share of the width, or if one of them is no
 * hairline: as wide as a short label, in pixels, or as that share of a narrow picture. */
#define LEAST_COVER 0.1
#define HAIRLINE_WIDTH 24.0
#define HAIRLINE_SHARE 0.02

/* In rows. Hairlines keep some past the last row that is worth its height, so that they can be seen
 * to be towers. A low graph is left alone, as is one that would gain little. */
#define HAIRLINE_ROWS 3
#define LOW_GRAPH 24
#define LEAST_SAVING 8

/* Of a mark's triangles, in pixels. */
#define TOOTH_WIDTH 7.0
#define TOOTH_HEIGHT 6

uint32_t fg_rows_worth_drawing(const struct fg_graph *graph)
{
    FG_AUTO_FREE double *covered = fg_allocate(graph->row_count, sizeof(*covered));
    double hairline = fmin(HAIRLINE_WIDTH, HAIRLINE_SHARE * graph->width);
    uint32_t count = 0;
    for (size_t i = 0; i < graph->boxes.count; i++) {
        const struct fg_box *box = &graph->boxes.items[i];
        double width = fg_pane_pixels(&graph->panes[box->pane], box->size);
        covered[box->depth] += width;
        if (width >= hairline || covered[box->depth] >= LEAST_COVER * graph->width)
            count = FG_MAX(count, box->depth + 1);
    }
    count = FG_MAX(count + HAIRLINE_ROWS, LOW_GRAPH);
    return count + LEAST_SAVING <= graph->row_count ? count : graph->row_count;
}

/* The part of the box's width that its callees take, whether or not they are wide enough to draw.
 */
static fg_weight weight_above(const struct fg_graph *graph, const struct fg_box *box)
{
    if (box->pane == FG_PANE_MAIN)
        return box->size - fg_profile_self(graph->profile, box->node, FG_AFTER);
    bool has_vanished = fg_tree_total(graph->tree, box->node, FG_AFTER) == 0;
    return box->size - (has_vanished ? fg_profile_self(graph->profile, box->node, FG_BEFORE) : 0);
}

void fg_cut_towers(struct fg_graph *graph, uint32_t row_count)
{
    const struct fg_boxes *boxes = &graph->boxes;
    graph->row_count = row_count;
    graph->cuts.count = 0;
    for (size_t i = 0; i < boxes->count; i++) {
        const struct fg_box *box = &boxes->items[i];
        if (box->depth < row_count)
            continue;
        /* A box's first callee directly follows it. */
        if (box[-1].depth < row_count)
            FG_ARRAY_PUSH(&graph->cuts, (struct fg_cut){box[-1], weight_above(graph, &box[-1])});
        struct fg_cut *cut = &FG_ARRAY_LAST(&graph->cuts);
        cut->row_count = FG_MAX(cut->row_count, box->depth + 1 - row_count);
    }
}

static void add_weight_above(struct fg_buffer *text, const struct fg_graph *graph,
                             enum fg_pane_kind pane, fg_weight weight)
{
    fg_add_rounded_amount(text, fg_measure_scale(graph->measure, weight), graph->measure.unit);
    if (pane == FG_PANE_VANISHED) {
        fg_buffer_add_text(text, " gone since before");
        return;
    }
    fg_buffer_add_text(text, " (");
    fg_add_share(text, weight, graph->panes[pane].span);
    fg_buffer_add_byte(text, ')');
}

void fg_describe_cuts(struct fg_buffer *text, const struct fg_graph *graph)
{
    if (graph->cuts.count == 0)
        return;
    fg_weight weights[FG_PANE_COUNT] = {0};
    for (size_t i = 0; i < graph->cuts.count; i++)
        weights[graph->cuts.items[i].box.pane] += graph->cuts.items[i].weight;
    bool is_icicle = graph->options->is_icicle;
    fg_add_clause(text, "%s", "");
    fg_add_grouped(text, graph->cuts.count);
    fg_buffer_printf(text, " %s cut at %s, with ",
                     graph->cuts.count == 1 ? "tower is" : "towers are",
                     is_icicle ? "\u25bc" : "\u25b2");
    if (weights[FG_PANE_MAIN] > 0) {
        add_weight_above(text, graph, FG_PANE_MAIN, weights[FG_PANE_MAIN]);
        fg_buffer_printf(text, " %s the cut%s", is_icicle ? "below" : "above",
                         weights[FG_PANE_VANISHED] > 0 ? ", and " : "");
    }
    if (weights[FG_PANE_VANISHED] > 0)
        add_weight_above(text, graph, FG_PANE_VANISHED, weights[FG_PANE_VANISHED]);
    fg_buffer_add_text(text, "; fg-svg --maxheight=0 draws every row");
}

/* A row of triangles that point away from the root; over a hairline, one that is wider than it. */
static void add_teeth(struct fg_buffer *xml, const struct fg_graph *graph, const struct fg_box *box,
                      uint64_t base)
{
    const struct fg_pane *pane = &graph->panes[box->pane];
    double width = fg_pane_pixels(pane, box->size);
    double middle = FG_MARGIN + pane->left + fg_pane_pixels(pane, box->start) + width / 2;
    size_t count = (size_t)fmax(1, width / TOOTH_WIDTH);
    int rise = graph->options->is_icicle ? TOOTH_HEIGHT : -TOOTH_HEIGHT;
    fg_buffer_add_byte(xml, 'M');
    fg_xml_add_length(xml, middle - (double)count * TOOTH_WIDTH / 2);
    fg_buffer_printf(xml, " %" PRIu64 "l", base);
    for (size_t i = 0; i < count; i++)
        fg_buffer_printf(xml, " %g %d %g %d", TOOTH_WIDTH / 2, rise, TOOTH_WIDTH / 2, -rise);
    fg_buffer_add_byte(xml, 'z');
}

void fg_cuts_write(const struct fg_graph *graph, uint64_t top, struct fg_output *output)
{
    if (graph->cuts.count == 0)
        return;
    struct fg_buffer *xml = fg_output_buffer(output);
    uint64_t base =
        graph->options->is_icicle ? top + graph->row_count * graph->row_height : top - 1;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_add_text(xml, "<g id=\"cuts\">\n");
    for (size_t i = 0; i < graph->cuts.count && fg_output_advance(output); i++) {
        const struct fg_cut *cut = &graph->cuts.items[i];
        fg_buffer_add_text(xml, "<path d=\"");
        add_teeth(xml, graph, &cut->box, base);
        fg_buffer_add_text(xml, "\"><title>");
        text.count = 0;
        fg_buffer_add_text(&text, "Cut after ");
        fg_buffer_add(&text, fg_graph_name(graph, cut->box.node));
        fg_buffer_add_text(&text, ": ");
        fg_add_grouped(&text, cut->row_count);
        fg_buffer_printf(&text, " more %s, with ", cut->row_count == 1 ? "row" : "rows");
        add_weight_above(&text, graph, cut->box.pane, cut->weight);
        fg_xml_add_text(xml, fg_buffer_span(&text));
        fg_buffer_add_text(xml, "</title></path>\n");
    }
    fg_buffer_add_text(xml, "</g>\n");
}
