/* Embeds the interactive viewer (../viewer) and the frames that its model.js reads.
 *
 * A pane is a list of records with a space between them, callers first. A record has these fields,
 * with commas between them; zero is an empty field, and empty fields at the end are left out.
 *
 *   paint     an index into the paints
 *   size      the weight that the box stands for
 *   own       the part of it that ends in this frame
 *   fall      how many rows below a callee of the previous frame it lies
 *   name      empty for the next static box, whose title has the name; otherwise an index into the
 *             static boxes and then the listed names, after "=" if this too is the next static box
 *   gap       the weight between it and its left neighbour, or its caller's edge
 *   blocked, runnable
 *   total and self before, in a differential; and then after, in the vanished pane
 *
 * Indices are in base 36. */
#include <inttypes.h>

#include "fg/base/map.h"
#include "graph.h"
#include "xml.h"

/* In bytes. Frames too thin to draw may add about a tenth to a picture, and more to a small one. */
#define BUDGET_PER_BOX 16
#define LEAST_BUDGET ((size_t)32 * 1024)
#define TYPICAL_RECORD 16

/* Each halving makes a new layout; this many reach frames thousands of times thinner, and one more
 * takes all the rest if they are few. */
#define MOST_HALVINGS 12

#define INDEX_BASE 36

struct record_writer {
    const struct fg_graph *graph;
    struct fg_buffer *xml;
    struct fg_map name_indices; /* by fg_name */
    struct fg_buffer names;
    size_t name_count; /* with one for each static box */
    struct fg_strings paints;
    struct fg_buffer paint;
    size_t next_static;
    FG_ARRAY(fg_weight) next_start; /* by depth */
    uint32_t callee_depth;
};

/* Notes the names that the script can read from the static boxes' titles. */
static void index_titles(const struct fg_graph *graph, struct fg_map *indices)
{
    for (size_t i = graph->boxes.count; i-- > 0;) {
        fg_node node = graph->boxes.items[i].node;
        if (node != FG_ROOT && !fg_graph_attributes(graph, node))
            fg_map_put(indices, fg_profile_name(graph->profile, node))->number = i;
    }
}

static bool fits_budget(const struct fg_graph *graph, const struct fg_boxes *boxes)
{
    size_t static_count = graph->boxes.count;
    size_t budget = FG_MAX(static_count * BUDGET_PER_BOX, LEAST_BUDGET);
    size_t cost = (boxes->count - static_count) * TYPICAL_RECORD;
    if (cost > budget)
        return false;
    FG_CLEANUP(fg_map_deinit) struct fg_map known = {0};
    index_titles(graph, &known);
    for (size_t i = 0; i < boxes->count; i++) {
        fg_node node = boxes->items[i].node;
        size_t known_count = known.entries.count;
        fg_map_put(&known, fg_profile_name(graph->profile, node));
        if (known.entries.count > known_count)
            cost += fg_graph_name(graph, node).length;
    }
    return cost <= budget;
}

/* The most boxes that the budget allows; none if those are the graph's own. */
static struct fg_boxes place_finer_boxes(const struct fg_graph *graph)
{
    struct fg_boxes best = {0};
    double minimum_width = graph->minimum_width;
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
        size_t narrow_count = graph->frame_count - FG_MAX(best.count, graph->boxes.count);
        if (narrow_count == 0 || (halvings == MOST_HALVINGS && narrow_count > LEAST_BUDGET))
            break;
        minimum_width = halvings < MOST_HALVINGS ? minimum_width / 2 : 0;
        struct fg_boxes finer = fg_place_boxes(graph, minimum_width);
        if (!fits_budget(graph, &finer)) {
            FG_ARRAY_FREE(&finer);
            break;
        }
        FG_ARRAY_FREE(&best);
        best = finer;
    }
    return best;
}

static void add_index(struct fg_buffer *xml, uint64_t index)
{
    uint64_t place = 1;
    while (index / place >= INDEX_BASE)
        place *= INDEX_BASE;
    for (; place > 0; place /= INDEX_BASE)
        fg_buffer_add_byte(xml, "0123456789abcdefghijklmnopqrstuvwxyz"[index / place % INDEX_BASE]);
}

static void add_weight_field(struct fg_buffer *xml, fg_weight weight)
{
    fg_buffer_add_byte(xml, ',');
    if (weight > 0)
        fg_add_weight(xml, weight);
}

/* A paint is its bands, as "rrggbb:share/hatch:share", after "?" if its label is italic; and then
 * "_k" or the like if its name has an annotation. */
static void add_paint(struct record_writer *writer, const struct fg_box *box)
{
    struct fg_paint paint = fg_paint_box(writer->graph, box);
    struct fg_buffer *text = &writer->paint;
    text->count = 0;
    fg_buffer_add_text(text, paint.is_italic ? "?" : "");
    for (size_t i = 0; i < paint.count; i++) {
        fg_buffer_add_text(text, i > 0 ? "/" : "");
        if (paint.bands[i].colour == FG_COLOUR_HATCHED)
            fg_buffer_add_text(text, "hatch");
        else
            fg_buffer_printf(text, "%06" PRIx32, paint.bands[i].colour);
        if (paint.count > 1)
            fg_buffer_printf(text, ":%.4g", paint.bands[i].share);
    }
    const struct fg_profile *profile = writer->graph->profile;
    struct fg_span name = fg_node_text(profile, box->node);
    char annotation = fg_take_annotation(&name);
    if (annotation)
        fg_buffer_printf(text, "_%c", annotation);
    add_index(writer->xml, fg_strings_intern(&writer->paints, fg_buffer_span(text)));
}

/* Whether `box` is the next of the static boxes, which is then passed. */
static bool take_static(struct record_writer *writer, const struct fg_box *box)
{
    const struct fg_boxes *boxes = &writer->graph->boxes;
    if (writer->next_static == boxes->count)
        return false;
    const struct fg_box *next = &boxes->items[writer->next_static];
    bool is_next = next->node == box->node && next->pane == box->pane;
    writer->next_static += is_next;
    return is_next;
}

static void add_name_field(struct record_writer *writer, const struct fg_box *box)
{
    const struct fg_graph *graph = writer->graph;
    fg_buffer_add_byte(writer->xml, ',');
    if (take_static(writer, box)) {
        if (!fg_graph_attributes(graph, box->node))
            return;
        fg_buffer_add_byte(writer->xml, '=');
    }
    /* The root shares the empty name with real frames, but is shown by another. */
    uint64_t key = box->node == FG_ROOT ? UINT64_MAX : fg_profile_name(graph->profile, box->node);
    struct fg_map_entry *entry = fg_map_find(&writer->name_indices, key);
    if (!entry) {
        entry = fg_map_put(&writer->name_indices, key);
        entry->number = writer->name_count++;
        fg_xml_add_text(&writer->names, fg_graph_name(graph, box->node));
        fg_buffer_add_byte(&writer->names, '\n');
    }
    add_index(writer->xml, entry->number);
}

static fg_weight own_weight(const struct fg_graph *graph, const struct fg_box *box)
{
    if (box->pane == FG_PANE_MAIN)
        return fg_profile_self(graph->profile, box->node, FG_AFTER);
    bool has_vanished = fg_tree_total(graph->tree, box->node, FG_AFTER) == 0;
    return has_vanished ? fg_profile_self(graph->profile, box->node, FG_BEFORE) : 0;
}

static void add_side_fields(struct record_writer *writer, fg_node node, enum fg_side side)
{
    add_weight_field(writer->xml, fg_tree_total(writer->graph->tree, node, side));
    add_weight_field(writer->xml, fg_profile_self(writer->graph->profile, node, side));
}

static void add_record(struct record_writer *writer, const struct fg_box *box)
{
    const struct fg_graph *graph = writer->graph;
    struct fg_buffer *xml = writer->xml;
    add_paint(writer, box);
    add_weight_field(xml, box->size);
    add_weight_field(xml, own_weight(graph, box));
    add_weight_field(xml, fg_weight_of(writer->callee_depth - box->depth));
    writer->callee_depth = box->depth + 1;
    add_name_field(writer, box);

    FG_ARRAY_EXTEND(&writer->next_start, (size_t)box->depth + 2);
    fg_weight *next_start = &writer->next_start.items[box->depth];
    add_weight_field(xml, box->start - next_start[0]);
    next_start[0] = box->start + box->size;
    next_start[1] = box->start;

    bool has_waits = graph->waits && box->pane == FG_PANE_MAIN;
    add_weight_field(xml, has_waits ? graph->waits[box->node].blocked : 0);
    add_weight_field(xml, has_waits ? graph->waits[box->node].runnable : 0);
    if (fg_profile_is_differential(graph->profile))
        add_side_fields(writer, box->node, FG_BEFORE);
    if (box->pane == FG_PANE_VANISHED)
        add_side_fields(writer, box->node, FG_AFTER);
    while (xml->items[xml->count - 1] == ',')
        xml->count--;
    fg_buffer_add_byte(xml, ' ');
}

static void write_pane(struct record_writer *writer, const struct fg_boxes *boxes,
                       enum fg_pane_kind kind, struct fg_output *output)
{
    const struct fg_pane *pane = &writer->graph->panes[kind];
    double width = writer->graph->width;
    fg_buffer_printf(writer->xml,
                     "<metadata class=\"fg-pane\"%s data-left=\"%g\" data-width=\"%g\" "
                     "data-span=\"",
                     kind == FG_PANE_VANISHED ? " data-vanished=\"\"" : "", pane->left / width,
                     pane->width / width);
    fg_add_weight(writer->xml, pane->span);
    fg_buffer_add_text(writer->xml, "\">");
    writer->next_start.count = 0;
    writer->callee_depth = 0;
    for (size_t i = 0; i < boxes->count && fg_output_advance(output); i++)
        if (boxes->items[i].pane == kind)
            add_record(writer, &boxes->items[i]);
    fg_buffer_add_text(writer->xml, "</metadata>\n");
}

static void add_tables(const struct record_writer *writer)
{
    fg_buffer_add_text(writer->xml, "<metadata id=\"fg-names\">");
    fg_buffer_add(writer->xml, fg_buffer_span(&writer->names));
    fg_buffer_add_text(writer->xml, "</metadata>\n<metadata id=\"fg-paints\">");
    for (uint32_t id = 0; id < fg_strings_count(&writer->paints); id++) {
        fg_buffer_add_text(writer->xml, id > 0 ? " " : "");
        fg_buffer_add(writer->xml, fg_strings_get(&writer->paints, id));
    }
    fg_buffer_add_text(writer->xml, "</metadata>\n");
}

/* Writes a record for each box, and for as many thinner frames as fit the budget. */
static void write_records(const struct fg_graph *graph, struct fg_output *output)
{
    struct record_writer writer = {graph, fg_output_buffer(output),
                                   .name_count = graph->boxes.count};
    index_titles(graph, &writer.name_indices);
    struct fg_boxes finer = place_finer_boxes(graph);
    for (enum fg_pane_kind kind = FG_PANE_MAIN; kind < FG_PANE_COUNT; kind++)
        if (graph->panes[kind].span > 0)
            write_pane(&writer, finer.count > 0 ? &finer : &graph->boxes, kind, output);
    add_tables(&writer);

    FG_ARRAY_FREE(&finer);
    FG_ARRAY_FREE(&writer.next_start);
    fg_buffer_deinit(&writer.paint);
    fg_strings_deinit(&writer.paints);
    fg_buffer_deinit(&writer.names);
    fg_map_deinit(&writer.name_indices);
}

/* viewer.mk makes these from the .js and .css files. */
extern const unsigned char fg_viewer_script[];
extern const unsigned char fg_viewer_style[];

static void add_text_setting(struct fg_buffer *xml, const char *name, const char *text)
{
    if (text)
        fg_xml_add_attribute(xml, name, text);
}

static void add_weight_setting(struct fg_buffer *xml, const char *name, fg_weight weight)
{
    fg_buffer_printf(xml, " %s=\"", name);
    fg_add_weight(xml, weight);
    fg_buffer_add_byte(xml, '"');
}

static void add_settings(struct fg_buffer *xml, const struct fg_graph *graph)
{
    const struct fg_svg_options *options = graph->options;
    fg_buffer_printf(
        xml, "<metadata id=\"fg-settings\" data-row-height=\"%" PRIu64 "\" data-font-size=\"%g\"",
        options->row_height, options->font_size);
    add_weight_setting(xml, "data-whole", graph->panes[FG_PANE_MAIN].span);
    if (fg_profile_is_differential(graph->profile))
        add_weight_setting(xml, "data-whole-before", fg_profile_total(graph->profile, FG_BEFORE));
    add_weight_setting(xml, "data-factor", graph->measure.factor);
    if (graph->measure.divisor > 1)
        fg_buffer_printf(xml, " data-divisor=\"%" PRIu64 "\"", graph->measure.divisor);
    add_text_setting(xml, "data-unit", graph->measure.unit);
    add_text_setting(xml, "data-name-type", options->name_type);
    add_text_setting(xml, "data-background", options->background);
    add_text_setting(xml, "data-icicle", options->is_icicle ? "" : NULL);
    add_text_setting(xml, "data-reversed", graph->is_reversed ? "" : NULL);
    fg_buffer_add_text(xml, "/>\n");
}

void fg_viewer_write(const struct fg_graph *graph, struct fg_output *output)
{
    struct fg_buffer *xml = fg_output_buffer(output);
    add_settings(xml, graph);
    write_records(graph, output);
    fg_buffer_printf(xml,
                     "<metadata id=\"fg-style\"><![CDATA[%s]]></metadata>\n"
                     "<script><![CDATA[\"use strict\";{\n%s}]]></script>\n",
                     (const char *)fg_viewer_style, (const char *)fg_viewer_script);
}
