/* Draws the cells of a heat map and their axes. As in FlameScope, time runs up each column and then
 * on to the next. A cell is drawn where its time lies, so windows need not divide a column. Colours
 * are classes, which the viewer's theme can change. */
#include "heatmap.h"

#include <inttypes.h>
#include <math.h>

#include "fg/profile/modes.h"
#include "heat_plot.h"
#include "xml.h"

/* In pixels. */
#define AXIS_WIDTH 56
#define NARROWEST_COLUMN 3
#define WIDEST_COLUMN 72
#define PLOT_HEIGHT 300
#define HIGHEST_ROW 30
#define MARKER_HEIGHT 24
#define COLUMN_TICK_SPACING 64
#define ROW_TICK_SPACING 40

/* From the least heat to the most: on a light background, and on a dark one. Lightness changes in
 * one direction, so the order survives grey printing and colour blindness. */
static const uint32_t ramps[2][FG_HEAT_SHADE_COUNT] = {
    {0xfeeebe, 0xfedf98, 0xfecb74, 0xfdb257, 0xfa9544, 0xf27536, 0xe2542c, 0xc93725, 0xa72120,
     0x7d131d},
    {0x47262b, 0x642b2e, 0x83312e, 0xa23b2b, 0xbe4c27, 0xd56424, 0xe68229, 0xf2a23b, 0xf9c45f,
     0xfde699},
};

static const uint32_t idle_colours[2] = {0xeef1f4, 0x22262b};
static const uint32_t hatch_colours[2] = {0xb4aea6, 0x6b645d};
static const uint32_t halo_colours[2] = {0xffffff, 0x14120f};
static const uint32_t group_colours[2][FG_BURST_LIMIT] = {
    {0x1257c9, 0x00795f, 0x8a2fc4, 0x1f1b16, 0x0b7f9e},
    {0x74adff, 0x45e0b0, 0xd49bff, 0xffffff, 0x55d6f5},
};

static void add_style(const struct fg_heat_map *map)
{
    fg_buffer_add_text(map->xml,
                       "<style>\n#heatmap{font-size:11px}#heatmap text{fill-opacity:.76}\n"
                       "#cells{shape-rendering:crispEdges}#cells>:hover{fill-opacity:.55}\n"
                       "#heatmap .unknown{fill:url(#unknown)}#heatmap .tick{fill-opacity:.45}\n"
                       "#heatmap .edge{fill:none;stroke-width:1.5;pointer-events:none}\n"
                       "#heatmap .edge.halo{stroke-width:3.5}\n"
                       "#heatmap text.number{font-size:10px;font-weight:700;fill-opacity:1;"
                       "text-anchor:middle}\n");
    for (size_t dark = 0; dark < 2; dark++) {
        const char *scope = dark ? ".dark " : "";
        for (size_t i = 0; i < FG_HEAT_SHADE_COUNT; i++)
            fg_buffer_printf(map->xml, "%s.h%zu{fill:#%06" PRIx32 "}", scope, i, ramps[dark][i]);
        for (size_t i = 0; i < FG_BURST_LIMIT; i++)
            fg_buffer_printf(map->xml, "%s.g%zu{stroke:#%06" PRIx32 ";fill:#%06" PRIx32 "}", scope,
                             i, group_colours[dark][i], group_colours[dark][i]);
        fg_buffer_printf(map->xml,
                         "%s.idle{fill:#%06" PRIx32 "}%s#unknown path{fill:#%06" PRIx32
                         "}%s.halo{stroke:#%06" PRIx32 "}%s.number{fill:#%06" PRIx32
                         ";stroke:none}\n",
                         scope, idle_colours[dark], scope, hatch_colours[dark], scope,
                         halo_colours[dark], scope, halo_colours[dark]);
    }
    fg_buffer_add_text(map->xml, "</style>\n");
}

/* To the millisecond, with no unit. */
static void add_seconds(struct fg_buffer *text, uint64_t time)
{
    fg_add_weight(text, (time + FG_MILLISECOND / 2) / FG_MILLISECOND * FG_MILLISECOND);
}

static void add_tooltip(struct fg_heat_map *map, const struct fg_heat_cell *cell)
{
    struct fg_buffer *text = &map->text;
    fg_buffer_add_text(map->xml, "<title>");
    add_seconds(text, cell->from);
    fg_buffer_add_text(text, " to ");
    add_seconds(text, cell->to);
    fg_buffer_add_text(text, " s");
    uint64_t date;
    size_t count;
    const struct fg_window *first = fg_profile_windows(map->profile, &count) + cell->first;
    if (cell->kind != FG_CELL_PAUSE && fg_profile_windows_date(map->profile, &date)) {
        fg_buffer_add_text(text, ", at ");
        fg_add_utc(text, date + first->start + cell->from - (uint64_t)first->elapsed);
    }
    fg_heat_end_tooltip_line(map);

    if (cell->kind == FG_CELL_BUSY) {
        fg_heat_add_amount(map, cell->amount);
        if (cell->seconds > 0)
            fg_heat_add_threads(map, ", ", fg_weight_to_double(cell->amount), cell->seconds);
    } else {
        fg_buffer_add_text(text,
                           cell->kind == FG_CELL_PAUSE ? "not recorded" : fg_heat_idle_text(map));
        fg_buffer_add_text(text, cell->kind == FG_CELL_LOST
                                     ? ", but some near this time were lost or [unsampled]"
                                     : "");
    }
    if (cell->hottest != 0) {
        fg_heat_end_tooltip_line(map);
        fg_buffer_add_text(text,
                           cell->is_hottest_a_wait ? "more waiting than usual in " : "most in ");
        fg_heat_add_name(map, cell->hottest);
    }
    if (cell->kind != FG_CELL_PAUSE) {
        fg_heat_end_tooltip_line(map);
        fg_add_window_range(text, map->profile, cell->first, cell->end);
    }
    fg_heat_flush_text(map);
    fg_buffer_add_text(map->xml, "</title>");
}

static size_t shade_of(const struct fg_heat_map *map, double level)
{
    const struct fg_heat *heat = &map->heat;
    double part = (level - heat->lowest) / (heat->highest - heat->lowest);
    double step = ceil(part * (double)map->shade_count - 0.01);
    return fg_heat_shade_at(map, (size_t)fmax(1, fmin(step, (double)map->shade_count)));
}

static void add_cells(struct fg_heat_map *map)
{
    fg_buffer_add_text(map->xml, "<g id=\"cells\">\n");
    for (size_t i = 0; i < map->heat.cells.count; i++) {
        const struct fg_heat_cell *cell = &map->heat.cells.items[i];
        if (cell->kind == FG_CELL_BUSY)
            fg_buffer_printf(map->xml, "<path class=\"h%zu\"", shade_of(map, cell->level));
        else
            fg_buffer_printf(map->xml, "<path class=\"%s\"",
                             cell->kind == FG_CELL_IDLE ? "idle" : "unknown");
        if (cell->kind != FG_CELL_PAUSE && !map->graph->options->omits_script)
            fg_buffer_printf(map->xml, " data-first=\"%zu\"", cell->first);
        fg_buffer_add_text(map->xml, " d=\"");
        fg_heat_add_shape(map, cell->from, cell->to);
        fg_buffer_add_text(map->xml, "\">");
        add_tooltip(map, cell);
        fg_buffer_add_text(map->xml, "</path>\n");
    }
    fg_buffer_add_text(map->xml, "</g>\n");
}

/* The least round time that is a multiple of `unit`, and at least `least`. */
static uint64_t tick_step(double least, uint64_t unit)
{
    static const unsigned milliseconds[] = {100,      200,      250,      500,     1000,    2000,
                                            5000,     10000,    15000,    30000,   60000,   120000,
                                            300000,   600000,   900000,   1800000, 3600000, 7200000,
                                            10800000, 21600000, 43200000, 86400000};
    for (size_t i = 0; i < FG_COUNT(milliseconds); i++)
        if ((double)(milliseconds[i] * FG_MILLISECOND) >= least &&
            milliseconds[i] * FG_MILLISECOND % unit == 0)
            return milliseconds[i] * FG_MILLISECOND;
    uint64_t step = FG_MAX(unit, milliseconds[FG_COUNT(milliseconds) - 1] * FG_MILLISECOND);
    while ((double)step < least && step < UINT64_MAX / 2)
        step *= 2;
    return step;
}

static void add_tick(const struct fg_heat_map *map, double left, double top, double width,
                     double height)
{
    fg_buffer_add_text(map->xml, "<path class=\"tick\" d=\"");
    fg_heat_add_box(map, left, top, left + width, top + height);
    fg_buffer_add_text(map->xml, "\"/>");
}

static void add_axes(struct fg_heat_map *map)
{
    const struct fg_heat *heat = &map->heat;
    double length = (double)heat->column_length;
    fg_buffer_add_text(map->xml, "<g id=\"heat-axes\">\n");
    uint64_t step = tick_step(length * ROW_TICK_SPACING / map->height, 1);
    for (uint64_t row = 0; row <= (heat->column_length - 1) / step; row++) {
        add_tick(map, map->left - 5, fg_heat_y_of(map, row * step) - 0.5, 4, 1);
        fg_buffer_add_byte(&map->text, '+');
        fg_heat_add_round_time(&map->text, row * step, step);
        fg_heat_add_label(map, " text-anchor=\"end\"", map->left - 8,
                          fg_heat_y_of(map, row * step) + 4);
    }
    step = tick_step(length * COLUMN_TICK_SPACING / map->column_width, heat->column_length);
    for (size_t column = 0; column < heat->column_count; column++) {
        uint64_t time = heat->start + column * heat->column_length;
        if (time % step != 0 && (column > 0 || heat->column_count >= step / heat->column_length))
            continue;
        add_tick(map, fg_heat_x_of(map, time), map->bottom + 1, 1, 13);
        fg_heat_add_round_time(&map->text, time, time % step == 0 ? step : heat->column_length);
        bool fits = fg_heat_x_of(map, time) + FG_HEAT_CHARACTER_WIDTH * (double)map->text.count <
                    (double)map->graph->options->width;
        map->text.count = fits ? map->text.count : 0;
        fg_heat_add_label(map, "", fg_heat_x_of(map, time) + 4, map->bottom + 14);
    }
    fg_buffer_add_text(map->xml, "\n</g>\n");
}

static void lay_out_plot(struct fg_heat_map *map, uint64_t *height)
{
    struct fg_heat *heat = &map->heat;
    const struct fg_svg_options *options = map->graph->options;
    double rows = (double)heat->column_length / (double)heat->cell_length;
    double row_height = options->cell_height > 0
                            ? (double)options->cell_height
                            : fmin(floor(PLOT_HEIGHT / round(rows)), HIGHEST_ROW);
    map->height = round(rows * row_height);
    map->left = FG_MARGIN + AXIS_WIDTH;
    map->column_width =
        fmin(floor((map->graph->width - AXIS_WIDTH) / (double)heat->column_count), WIDEST_COLUMN);
    *height += MARKER_HEIGHT + (uint64_t)map->height;
    map->bottom = (double)*height;
    *height += FG_HEAT_LINE_HEIGHT + 6;

    map->shade_count = FG_HEAT_SHADE_COUNT;
    if (fg_counts_samples(map->facts) && heat->lowest == 0 &&
        heat->highest < FG_HEAT_SHADE_COUNT - 1) {
        heat->highest = fmax(round(heat->highest), 1);
        map->shade_count = (size_t)heat->highest;
    }
}

static bool fail_without_windows(const struct fg_profile *profile, size_t count,
                                 struct fg_error *error)
{
    if (fg_profile_is_differential(profile))
        return fg_fail(error, "--heatmap: a differential has no times");
    return fg_fail(error,
                   "--heatmap needs input in windows, and this has %s; make them from the "
                   "recording: fg-fold --every 20ms RECORDING | fg-svg --heatmap",
                   fg_profile_is_time_ordered(profile) ? "the order of --flamechart instead"
                   : count == 1                        ? "only one"
                                                       : "none, or stacks outside them");
}

bool fg_add_heat_map(struct fg_buffer *xml, const struct fg_graph *graph, bool is_dark,
                     uint64_t *height, struct fg_error *error)
{
    const struct fg_profile *profile = graph->callers_first;
    size_t count;
    fg_profile_windows(profile, &count);
    struct fg_heat_map map = {graph, profile, fg_profile_facts(profile), .xml = xml};
    if (count > 1)
        map.heat = fg_heat_of(profile, (size_t)((graph->width - AXIS_WIDTH) / NARROWEST_COLUMN));
    if (map.heat.cells.count == 0)
        return fail_without_windows(profile, count, error);
    map.bursts = fg_bursts_of(profile);

    uint64_t top = *height;
    lay_out_plot(&map, height);
    add_style(&map);
    fg_buffer_printf(xml,
                     "<g id=\"heatmap\"%s data-top=\"%" PRIu64 "\" data-windows=\"%zu\" "
                     "data-column=\"%" PRIu64 "\">\n"
                     "<pattern id=\"unknown\" width=\"6\" height=\"6\" "
                     "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\">"
                     "<path d=\"M0 0h1.5v6H0z\"/></pattern>\n",
                     is_dark ? " class=\"dark\"" : "", top, count,
                     map.heat.column_length / FG_SECOND);
    add_cells(&map);
    add_axes(&map);
    fg_heat_add_groups(&map);
    if (!graph->options->omits_legend)
        fg_heat_add_key(&map, height);
    *height += 4;
    fg_heat_add_findings(&map, height);
    fg_buffer_add_text(xml, "</g>\n");

    FG_ARRAY_FREE(&map.heat.cells);
    fg_bursts_deinit(&map.bursts);
    fg_buffer_deinit(&map.text);
    return true;
}
