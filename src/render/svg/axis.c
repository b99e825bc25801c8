/* A flame chart's time axis: what it measures, its round ticks, and their labels. */
#include <inttypes.h>
#include <math.h>

#include "fg/base/number.h"
#include "fg/profile/modes.h"
#include "graph.h"
#include "xml.h"

/* In pixels. */
#define LEAST_TICK_SPACING 70
#define NARROWEST_TOWER 24 /* that has an axis */
#define TICK_LENGTH 5
#define LINE_HEIGHT 15
#define LINE_OFFSET 2 /* of the axis from the root */
#define LABEL_SPACING 10
#define COLUMN_WIDTH 6.2
#define ROUNDING_ERROR 1e-6

static double factor_of(struct fg_measure measure)
{
    return fg_weight_to_double(measure.factor) / (double)measure.divisor;
}

static const struct fg_unit_info *unit_of(struct fg_measure measure)
{
    return fg_unit_named(fg_span_of(measure.unit ? measure.unit : ""));
}

static double seconds_of(const struct fg_graph *graph)
{
    const struct fg_facts *facts = fg_profile_facts(graph->original);
    const struct fg_unit_info *unit = unit_of(graph->measure);
    if (unit->quantity == FG_QUANTITY_TIME)
        return factor_of(graph->measure) * (double)unit->size / (double)FG_SECOND;
    /* Samples of an event such as page faults do not stand for time, whatever their rate. */
    bool is_clock = !fg_facts_get(facts, "event") || fg_timed_mode_of(facts)->name;
    return is_clock && graph->measure.unit && !graph->options->count_name ? fg_seconds_of(facts, 1)
                                                                          : 0;
}

void fg_describe_axis(struct fg_graph *graph)
{
    struct fg_axis *axis = &graph->axis;
    axis->seconds = seconds_of(graph);
    size_t start_count = 0;
    for (size_t i = 0; i < axis->segments.count; i++)
        start_count += axis->segments.items[i].time == 0;
    const char *restart = start_count < 2      ? ""
                          : graph->is_reversed ? ", from 0 in each thread"
                                               : ", from 0 in each tower";
    const struct fg_facts *facts = fg_profile_facts(graph->original);
    const char *time = fg_timed_mode_of(facts)->heading;
    /* The stacks that a filter dropped leave no gaps. */
    fg_weight unfiltered;
    bool is_filtered = fg_facts_get_number(facts, "of", &unfiltered) &&
                       unfiltered > fg_profile_total(graph->original, FG_AFTER);
    if (axis->seconds > 0)
        axis->caption = fg_format("%s%s%s", time ? time : "Time",
                                  is_filtered ? " of the stacks that were kept" : "", restart);
    else
        axis->caption = fg_format("Cumulative %s%s",
                                  graph->measure.unit ? graph->measure.unit : "weight", restart);
}

void fg_describe_moves(struct fg_buffer *text, const struct fg_graph *graph)
{
    if (graph->moved_weight == 0)
        return;
    fg_add_clause(text, "brief truncated or unsampled stacks (");
    fg_add_share(text, graph->moved_weight, graph->panes[FG_PANE_MAIN].span);
    fg_buffer_add_text(text, ") are moved to the right, off the axis");
}

/* The spacing of the ticks. */
struct scale {
    double step;      /* in `unit` */
    double weight;    /* of one step */
    const char *unit; /* NULL if the caption names it */
};

/* The least of 1, 2, 5, 10, 20 and so on, in both directions, that is at least `least`. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static struct scale choose_scale(const struct fg_graph *graph)
{
    const struct fg_axis *axis = &graph->axis;
    const struct fg_pane *pane = &graph->panes[FG_PANE_MAIN];
    double least = fg_weight_to_double(pane->span) * LEAST_TICK_SPACING / pane->width;
    double longest = 0;
    for (size_t i = 0; i < axis->segments.count; i++)
        longest = fmax(longest, fg_weight_to_double(axis->segments.items[i].time +
                                                    axis->segments.items[i].length));

    const struct fg_unit_info *unit =
        axis->seconds > 0 ? fg_unit_named(fg_span_of("s")) : unit_of(graph->measure);
    double amount = axis->seconds > 0 ? axis->seconds : factor_of(graph->measure);
    if (unit->size == 0) {
        /* There is no half of a sample. */
        bool is_whole = pane->span % FG_WEIGHT_ONE == 0 && pane->span > FG_WEIGHT_ONE;
        double step = round_step(fmax(least, is_whole ? 1 : 0) * amount);
        return (struct scale){step, step / amount, NULL};
    }
    amount *= (double)unit->size;
    while (unit->size > 1 && longest * amount < (double)unit->size)
        unit--;
    /* Tenths of a minute or an hour are hard to read, so those units must fit in a step. */
    double reach = unit->quantity == FG_QUANTITY_TIME ? least : longest;
    while (unit[1].quantity == unit->quantity && reach * amount >= (double)unit[1].size)
        unit++;
    amount /= (double)unit->size;
    double step = round_step(least * amount);
    return (struct scale){step, step / amount, unit->name};
}

struct axis_writer {
    struct fg_buffer *xml;
    struct fg_buffer path;
    struct scale scale;
    double right_edge;
    uint64_t line_top;
    uint64_t tick_top;
    uint64_t baseline;
    double free_from; /* the least x at which another label may start */
};

static void add_rectangle(struct fg_buffer *path, double left, uint64_t top, double width,
                          unsigned height)
{
    fg_buffer_add_byte(path, 'M');
    fg_xml_add_length(path, left);
    fg_buffer_printf(path, " %" PRIu64 "v%uh", top, height);
    fg_xml_add_length(path, width);
    fg_buffer_printf(path, "v-%uz", height);
}

static void add_tick_label(struct fg_buffer *label, struct scale scale, uint64_t index)
{
    double value = (double)index * scale.step;
    int decimals = index == 0 ? 0 : (int)fmax(0, ceil(-log10(scale.step) - 1e-9));
    if (decimals == 0 && value < 1e19)
        fg_add_grouped(label, (uint64_t)round(value));
    else
        fg_buffer_printf(label, "%.*f", decimals, value);
    if (scale.unit && index > 0)
        fg_buffer_printf(label, " %s", scale.unit);
}

/* A tick is left out if its label would touch the one before, or pass `limit`. */
static void add_tick(struct axis_writer *writer, uint64_t index, double x, double limit)
{
    FG_AUTO_BUFFER struct fg_buffer label = {0};
    add_tick_label(&label, writer->scale, index);
    double width = (double)label.count * COLUMN_WIDTH;
    double left = index == 0 ? x : x - width / 2;
    if (left < writer->free_from || left + width > limit)
        return;
    writer->free_from = left + width + LABEL_SPACING;
    add_rectangle(&writer->path, index == 0 ? x : x - 0.5, writer->tick_top, 1, TICK_LENGTH - 1);
    fg_buffer_add_text(writer->xml, "<text x=\"");
    fg_xml_add_length(writer->xml, x);
    fg_buffer_printf(writer->xml, "\" y=\"%" PRIu64 "\"%s>%s</text>\n", writer->baseline,
                     index == 0 ? "" : " text-anchor=\"middle\"", fg_buffer_text(&label));
}

/* `segments` are those of one tower, and no label passes `limit`. A tick whose moment was moved
 * away goes where it was taken out. */
static void add_tower(struct axis_writer *writer, const struct fg_pane *pane,
                      const struct fg_time_segment *segments, size_t count, double limit)
{
    uint64_t index = 0;
    fg_weight line_start = segments[0].start;
    for (size_t i = 0; i < count; i++) {
        const struct fg_time_segment *segment = &segments[i];
        for (;; index++) {
            /* A step can be less than the least weight, so times are not rounded to weights. */
            double time = (double)index * writer->scale.weight;
            double offset = (time - fg_weight_to_double(segment->time)) /
                            fg_weight_to_double(pane->span) * pane->width;
            if (offset > fg_pane_pixels(pane, segment->length) + ROUNDING_ERROR)
                break;
            add_tick(writer, index,
                     FG_MARGIN + fg_pane_pixels(pane, segment->start) + fmax(offset, 0), limit);
        }
        /* The line breaks only at a gap that can be seen. */
        fg_weight end = segment->start + segment->length;
        if (i + 1 < count && fg_pane_pixels(pane, segments[i + 1].start - end) < 1)
            continue;
        double width = fg_pane_pixels(pane, end - line_start);
        if (width >= 1)
            add_rectangle(&writer->path, FG_MARGIN + fg_pane_pixels(pane, line_start),
                          writer->line_top, width, 1);
        line_start = i + 1 < count ? segments[i + 1].start : end;
    }
}

static void add_towers(struct axis_writer *writer, const struct fg_graph *graph)
{
    const struct fg_pane *pane = &graph->panes[FG_PANE_MAIN];
    const struct fg_time_segment *segments = graph->axis.segments.items;
    size_t count = graph->axis.segments.count;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && segments[end].time > 0;)
            end++;
        /* Labels stay within their tower, so that the next always has room for its 0. */
        double limit = end < count
                           ? FG_MARGIN + fg_pane_pixels(pane, segments[end].start) - LABEL_SPACING
                           : writer->right_edge;
        fg_weight length =
            segments[end - 1].start + segments[end - 1].length - segments[first].start;
        if (fg_pane_pixels(pane, length) >= NARROWEST_TOWER)
            add_tower(writer, pane, segments + first, end - first, limit);
    }
}

void fg_add_axis(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height)
{
    if (graph->axis.segments.count == 0)
        return;
    /* Away from the root come the line, the ticks, their labels and the caption. */
    uint64_t top = *height;
    *height += LINE_OFFSET + TICK_LENGTH + 2 * LINE_HEIGHT;
    bool is_above = graph->options->is_icicle;
    uint64_t line_top = is_above ? *height - LINE_OFFSET - 2 : top + LINE_OFFSET;
    struct axis_writer writer = {
        .xml = xml,
        .scale = choose_scale(graph),
        .right_edge = graph->panes[FG_PANE_MAIN].width + 2 * FG_MARGIN,
        .line_top = line_top,
        .tick_top = is_above ? line_top - TICK_LENGTH + 1 : line_top + 1,
        .baseline = is_above ? line_top - TICK_LENGTH - 2 : line_top + TICK_LENGTH + 11,
    };
    fg_buffer_add_text(xml, "<g id=\"axis\">\n");
    add_towers(&writer, graph);
    fg_buffer_printf(xml, "<path d=\"%s\"/>\n<text class=\"axis\" x=\"%d\" y=\"%" PRIu64 "\">",
                     fg_buffer_text(&writer.path), FG_MARGIN,
                     is_above ? writer.baseline - LINE_HEIGHT : writer.baseline + LINE_HEIGHT);
    fg_xml_add_text(xml, fg_span_of(graph->axis.caption));
    fg_buffer_add_text(xml, "</text>\n</g>\n");
    fg_buffer_deinit(&writer.path);
}
