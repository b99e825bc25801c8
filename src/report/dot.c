/* Draws a function as a box whose type grows with its self and whose colour deepens with its total,
 * and a call as an arrow that thickens with its weight. Nodes are numbered, so that names appear
 * only in quoted labels and tooltips. */
#include "fg/report/dot.h"

#include <math.h>

#include "fg/base/utf8.h"
#include "fg/profile/modes.h"
#include "fg/render/colour.h"
#include "fg/render/elide.h"
#include "fg/render/summary.h"
#include "top_writer.h"

enum {
    NAME_COLUMNS = 40,
    TOOLTIP_COLUMNS = 1000, /* Graphviz refuses a string of 16 KiB */
    LEGEND_COLUMNS = 110,
    SMALLEST_TYPE = 10, /* in points */
    LARGEST_TYPE = 28,
    WIDEST_ARROW = 7,
};

/* From no weight to all of it. The fills are light enough for black type. */
static const struct shades {
    uint32_t fills[2];
    uint32_t lines[2];
} running = {{0xf7f5f2, 0xf58f76}, {0x7d7770, 0xb8290a}},
  waiting = {{0xf2f5f8, 0x8db8f0}, {0x70777d, 0x1c55a8}},
  marks = {{0xf4f4f4, 0xc8c8c8}, {0x777777, 0x555555}};

struct dot_writer {
    const struct fg_top *top;
    const struct fg_call_graph *graph;
    const char *unit;
    struct fg_buffer *dot;
    struct fg_buffer text;
};

/* For the inside of a quoted string, where Graphviz expands both "\N" and "&lt;". */
static void add_escaped(struct fg_buffer *dot, struct fg_span printable)
{
    for (size_t i = 0; i < printable.length; i++) {
        char byte = printable.bytes[i];
        if (byte == '"' || byte == '\\')
            fg_buffer_add_byte(dot, '\\');
        fg_buffer_add_byte(dot, byte);
        if (byte == '&')
            fg_buffer_add_text(dot, "amp;");
    }
}

static void add_name(struct fg_buffer *dot, struct fg_span name, size_t columns)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    FG_AUTO_BUFFER struct fg_buffer shorter = {0};
    fg_add_printable(&printable, name);
    fg_elide_name(&shorter, fg_buffer_span(&printable), columns);
    add_escaped(dot, fg_buffer_span(&shorter));
}

/* "1.20 s (12.00%)". The legend gives a unit that is only a count. */
static void add_figure(struct dot_writer *writer, const char *before, fg_weight weight)
{
    fg_buffer_add_text(writer->dot, before);
    fg_add_compact_amount(writer->dot, weight, writer->unit);
    fg_buffer_add_text(writer->dot, " (");
    fg_add_share(writer->dot, weight, writer->top->whole);
    fg_buffer_add_byte(writer->dot, ')');
}

/* From 0 to 1; the root spreads out the small shares, which are most. */
static double strength_of(fg_weight weight, fg_weight most)
{
    return most > 0 ? sqrt((double)weight / (double)most) : 0;
}

static const struct shades *shades_of(const struct dot_writer *writer, uint32_t index)
{
    const struct fg_graph_function *function = &writer->graph->functions.items[index];
    if (fg_role_is_mark(fg_role_of(function->name)))
        return &marks;
    bool is_off_cpu = fg_is_off_cpu(fg_profile_facts(writer->top->profile));
    return is_off_cpu || fg_wait_total(function->wait) * 2 > function->total ? &waiting : &running;
}

static void add_colour(struct dot_writer *writer, const char *attribute, const uint32_t ends[2],
                       fg_weight weight)
{
    fg_buffer_printf(writer->dot, " %s=\"#%06x\"", attribute,
                     fg_blend(ends[0], ends[1], strength_of(weight, writer->graph->total)));
}

static void add_function(struct dot_writer *writer, uint32_t index)
{
    const struct fg_graph_function *function = &writer->graph->functions.items[index];
    struct fg_buffer *dot = writer->dot;
    fg_buffer_printf(dot, "  n%u [label=\"", index + 1);
    struct fg_span name = function->name;
    struct fg_span module = fg_take_module(&name);
    if (module.length > 0) {
        add_name(dot, module, NAME_COLUMNS);
        fg_buffer_add_text(dot, "\\n");
    }
    add_name(dot, name, NAME_COLUMNS);
    if (function->self > 0)
        add_figure(writer, "\\nself ", function->self);
    add_figure(writer, "\\ntotal ", function->total);
    if (function->wait.blocked > 0)
        add_figure(writer, "\\nblocked ", function->wait.blocked);
    if (function->wait.runnable > 0)
        add_figure(writer, "\\nrunnable ", function->wait.runnable);
    fg_buffer_add_text(dot, "\" tooltip=\"");
    add_name(dot, function->name, TOOLTIP_COLUMNS);
    double size = strength_of(function->self, writer->graph->functions.items[0].self);
    fg_buffer_printf(dot, "\" fontsize=%ld",
                     SMALLEST_TYPE + lround((LARGEST_TYPE - SMALLEST_TYPE) * size));
    add_colour(writer, "fillcolor", shades_of(writer, index)->fills, function->total);
    add_colour(writer, "color", shades_of(writer, index)->lines, function->total);
    fg_buffer_add_text(dot, function->is_match ? " peripheries=2]\n" : "]\n");
}

static void add_call(struct dot_writer *writer, const struct fg_graph_call *call)
{
    double share = (double)call->weight / (double)writer->graph->total;
    fg_buffer_printf(writer->dot, "  n%u -> n%u [label=\"  ", call->caller + 1, call->callee + 1);
    fg_add_compact_amount(writer->dot, call->weight, writer->unit);
    /* Graphviz keeps an edge with a greater weight shorter and straighter. */
    fg_buffer_printf(writer->dot, "\" weight=%ld penwidth=%.1f", 1 + lround(100 * share),
                     1 + (WIDEST_ARROW - 1) * share);
    add_colour(writer, "color", shades_of(writer, call->callee)->lines, call->weight);
    fg_buffer_add_text(writer->dot, call->is_indirect ? " style=dotted]\n" : "]\n");
}

/* Moves the text to the legend, in lines that are aligned to the left. Each is a string of its own,
 * to stay within Graphviz's limit. */
static void add_legend_text(struct dot_writer *writer)
{
    for (struct fg_span notes = fg_buffer_span(&writer->text); notes.length > 0;) {
        FG_AUTO_BUFFER struct fg_buffer printable = {0};
        fg_add_printable(&printable, fg_span_split(&notes, '\0'));
        for (struct fg_span rest = fg_buffer_span(&printable); rest.length > 0;) {
            fg_buffer_add_text(writer->dot, "\n    + \"");
            add_escaped(writer->dot, fg_wrap_line(&rest, LEGEND_COLUMNS));
            fg_buffer_add_text(writer->dot, "\\l\"");
        }
    }
    writer->text.count = 0;
}

static void describe_selection(struct dot_writer *writer)
{
    const struct fg_call_graph *graph = writer->graph;
    const struct fg_top_options *options = writer->top->options;
    struct fg_buffer *text = &writer->text;
    if (options->pattern) {
        fg_buffer_printf(text, "Only the stacks through '%s' (double outline), which are ",
                         fg_pattern_text(options->pattern));
        fg_add_share(text, graph->total, writer->top->whole);
        add_legend_text(writer);
    }
    fg_weight shown = 0;
    for (size_t i = 0; i < graph->functions.count; i++)
        shown += graph->functions.items[i].self;
    fg_buffer_printf(text, "Showing %zu of %zu functions, whose self adds up to ",
                     graph->functions.count, graph->function_count);
    fg_add_share(text, shown, writer->top->whole);
    add_legend_text(writer);

    size_t over_limit =
        graph->function_count - graph->small_function_count - graph->functions.count;
    if (graph->small_function_count + graph->small_call_count > 0)
        fg_add_clause(text, "Dropped by --min %g: %zu of the functions, %zu of the calls",
                      options->minimum, graph->small_function_count, graph->small_call_count);
    if (over_limit > 0)
        fg_add_clause(text, "Dropped by -n %zu: %zu of the functions", graph->functions.count,
                      over_limit);
    add_legend_text(writer);
}

static void add_legend(struct dot_writer *writer)
{
    fg_buffer_add_text(writer->dot, "  labelloc=t labeljust=l fontsize=16 label=\"\"");
    fg_top_describe(writer->top, &writer->text);
    add_legend_text(writer);
    describe_selection(writer);
    fg_buffer_add_text(&writer->text, "Larger type is more self, and deeper colour more total");
    if (writer->top->has_states)
        fg_add_clause(&writer->text, "Blue is mostly waiting");
    add_legend_text(writer);
    for (size_t i = 0; i < writer->graph->calls.count && writer->text.count == 0; i++)
        if (writer->graph->calls.items[i].is_indirect)
            fg_buffer_add_text(
                &writer->text,
                "Dotted calls go, at least in part, through functions that were dropped");
    add_legend_text(writer);
    fg_buffer_add_text(writer->dot, "\n    + \" \\l\"\n");
}

void fg_write_dot(const struct fg_top *top, const struct fg_call_graph *graph,
                  struct fg_output *output)
{
    struct dot_writer writer = {top, graph, fg_measure_of(top->profile).unit,
                                fg_output_buffer(output)};
    fg_buffer_add_text(writer.dot, "digraph calls {\n"
                                   "  fontname=\"sans-serif\" nodesep=0.2 ranksep=0.3\n"
                                   "  node [shape=box style=filled fontname=\"sans-serif\"]\n"
                                   "  edge [fontname=\"sans-serif\" fontsize=10]\n");
    add_legend(&writer);
    for (uint32_t i = 0; i < graph->functions.count && fg_output_advance(output); i++)
        add_function(&writer, i);
    for (size_t i = 0; i < graph->calls.count && fg_output_advance(output); i++)
        add_call(&writer, &graph->calls.items[i]);
    fg_buffer_add_text(writer.dot, "}\n");
    fg_buffer_deinit(&writer.text);
}
