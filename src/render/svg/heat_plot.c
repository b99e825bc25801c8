/* The geometry and the wording that a heat map's cells, axes and captions share. */
#include "heat_plot.h"

#include <math.h>

#include "fg/profile/modes.h"
#include "fg/render/elide.h"
#include "xml.h"

/* In characters. */
#define LONGEST_NAME 60

void fg_heat_add_pixels(const struct fg_heat_map *map, const char *before, double pixels)
{
    fg_buffer_add_text(map->xml, before);
    fg_xml_add_length(map->xml, fmax(pixels, 0));
}

void fg_heat_add_box(const struct fg_heat_map *map, double left, double top, double right,
                     double bottom)
{
    fg_heat_add_pixels(map, "M", left);
    fg_heat_add_pixels(map, " ", top);
    fg_heat_add_pixels(map, "H", right);
    fg_heat_add_pixels(map, "V", bottom);
    fg_heat_add_pixels(map, "H", left);
    fg_buffer_add_byte(map->xml, 'z');
}

double fg_heat_x_of(const struct fg_heat_map *map, uint64_t time)
{
    uint64_t column = (FG_MAX(time, map->heat.start) - map->heat.start) / map->heat.column_length;
    return map->left + (double)FG_MIN(column, map->heat.column_count) * map->column_width;
}

double fg_heat_y_of(const struct fg_heat_map *map, uint64_t offset)
{
    return map->bottom - map->height * (double)offset / (double)map->heat.column_length;
}

void fg_heat_add_shape(const struct fg_heat_map *map, uint64_t from, uint64_t to)
{
    uint64_t length = map->heat.column_length;
    while (from < to) {
        uint64_t offset = from % length;
        uint64_t taken = offset == 0 && to - from >= length ? to - from - (to - from) % length
                                                            : FG_MIN(to - from, length - offset);
        fg_heat_add_box(
            map, fg_heat_x_of(map, from), fg_heat_y_of(map, FG_MIN(offset + taken, length)),
            fg_heat_x_of(map, from + taken - 1) + map->column_width, fg_heat_y_of(map, offset));
        from += taken;
    }
}

void fg_heat_flush_text(struct fg_heat_map *map)
{
    fg_xml_add_text(map->xml, fg_buffer_span(&map->text));
    map->text.count = 0;
}

void fg_heat_add_label(struct fg_heat_map *map, const char *attributes, double x, double y)
{
    fg_buffer_printf(map->xml, "<text%s", attributes);
    fg_heat_add_pixels(map, " x=\"", x);
    fg_heat_add_pixels(map, "\" y=\"", y);
    fg_buffer_add_text(map->xml, "\">");
    fg_heat_flush_text(map);
    fg_buffer_add_text(map->xml, "</text>");
}

void fg_heat_add_round_time(struct fg_buffer *text, uint64_t time, uint64_t step)
{
    const struct fg_unit_info *best = fg_unit_named(fg_span_of("ms"));
    for (const struct fg_unit_info *unit = best; unit->quantity == FG_QUANTITY_TIME; unit++)
        best = step % unit->size == 0 ? unit : best;
    fg_add_grouped(text, (time + best->size / 2) / best->size);
    fg_buffer_printf(text, " %s", best->name);
}

void fg_heat_add_amount(struct fg_heat_map *map, fg_weight weight)
{
    fg_add_rounded_amount(&map->text, weight, map->graph->measure.unit);
}

void fg_heat_add_threads(struct fg_heat_map *map, const char *before, double weight, double seconds)
{
    double threads = fg_seconds_of(map->facts, weight) / seconds;
    enum fg_thread_states states = fg_timed_mode_of(map->facts)->states;
    if (threads > 0 && states != FG_STATES_UNKNOWN)
        fg_buffer_printf(&map->text, "%s%.2f %s", before, threads,
                         states == FG_STATES_RUNNING || map->heat.is_running_only ? "CPUs"
                                                                                  : "threads");
}

void fg_heat_add_name(struct fg_heat_map *map, fg_name name)
{
    fg_elide_name(&map->text, fg_graph_label(map->graph, name), LONGEST_NAME);
}

void fg_heat_end_tooltip_line(struct fg_heat_map *map)
{
    fg_heat_flush_text(map);
    fg_buffer_add_byte(map->xml, '\n');
}

const char *fg_heat_idle_text(const struct fg_heat_map *map)
{
    if (map->heat.is_running_only)
        return "nothing ran";
    return map->graph->is_off_cpu ? "nothing waited" : "no samples";
}

size_t fg_heat_shade_at(const struct fg_heat_map *map, size_t step)
{
    return (step * FG_HEAT_SHADE_COUNT - 1) / map->shade_count - (map->shade_count < 4);
}
