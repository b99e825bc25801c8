/* The marks of a heat map's bursts and gaps, their list, and the key to its colours. */
#include <math.h>

#include "fg/render/elide.h"
#include "heat_plot.h"
#include "xml.h"

/* In pixels. */
#define MARKER_RADIUS 7
#define SWATCH_WIDTH 16
#define SWATCH_HEIGHT 10

static void add_marker(struct fg_heat_map *map, size_t group, double x, double y)
{
    fg_buffer_printf(map->xml, "<circle class=\"g%zu\" r=\"%d\"", group, MARKER_RADIUS - 1);
    fg_heat_add_pixels(map, " cx=\"", x);
    fg_heat_add_pixels(map, "\" cy=\"", y);
    fg_buffer_add_text(map->xml, "\"/>");
    fg_buffer_printf(&map->text, "%zu", group + 1);
    fg_heat_add_label(map, " class=\"number\"", x, y + 3.5);
}

static void open_episode(const struct fg_heat_map *map, const char *class,
                         const struct fg_episode *episode)
{
    fg_buffer_printf(map->xml, "<g class=\"%s\" data-first=\"%zu\" data-end=\"%zu\">", class,
                     episode->first, episode->end);
}

static void describe_group(struct fg_heat_map *map, const struct fg_burst *group)
{
    struct fg_buffer *text = &map->text;
    fg_buffer_add_text(text, fg_burst_is_gap(group) ? "Gap" : "Burst");
    if (group->risen.node != FG_ROOT) {
        fg_buffer_add_text(text, group->risen.state == FG_ROLE_BLOCKED ? ", blocked in "
                                 : group->risen.state == FG_ROLE_RUNNABLE
                                     ? ", waiting for a CPU in "
                                     : ", in ");
        if (group->risen.branch != group->risen.node) {
            fg_heat_add_name(map, fg_profile_name(map->profile, group->risen.branch));
            fg_buffer_add_text(text, " \u203a ");
        }
        fg_heat_add_name(map, fg_profile_name(map->profile, group->risen.node));
    }
}

static void add_outline(const struct fg_heat_map *map, const char *class,
                        const struct fg_episode *episode)
{
    fg_buffer_printf(map->xml, "<path class=\"edge %s\" d=\"", class);
    fg_heat_add_shape(map, (uint64_t)round(episode->from * FG_SECOND),
                      (uint64_t)round(episode->to * FG_SECOND));
    fg_buffer_add_text(map->xml, "\"/>");
}

/* Numbers an episode above its column, if there is room. `is_taken` is by pixel of the picture. */
static void number_episode(struct fg_heat_map *map, size_t group, const struct fg_episode *episode,
                           char *is_taken)
{
    double left = fg_heat_x_of(map, (uint64_t)round(episode->from * FG_SECOND));
    size_t x = (size_t)(left + fmin(map->column_width / 2, MARKER_RADIUS));
    while (is_taken[x] && (double)(x + MARKER_RADIUS) < left + map->column_width)
        x++;
    if (is_taken[x])
        return;
    memset(is_taken + x - 2 * MARKER_RADIUS, true, 4 * MARKER_RADIUS);
    add_marker(map, group, (double)x, map->bottom - map->height - MARKER_RADIUS - 3);
}

static void add_episodes(struct fg_heat_map *map, size_t index, char *is_taken)
{
    const struct fg_burst *group = &map->bursts.groups.items[index];
    FG_AUTO_FREE char *class = fg_format("g%zu", index);
    for (size_t i = 0; i < group->episodes.count; i++) {
        const struct fg_episode *episode = &group->episodes.items[i];
        if (episode->to <= episode->from)
            continue;
        open_episode(map, "episode", episode);
        fg_buffer_add_text(map->xml, "<title>");
        describe_group(map, group);
        fg_heat_end_tooltip_line(map);
        fg_add_episode_range(map->xml, map->profile, episode);
        fg_buffer_add_text(map->xml, "</title>");
        add_outline(map, "halo", episode);
        add_outline(map, class, episode);
        number_episode(map, index, episode, is_taken);
        fg_buffer_add_text(map->xml, "</g>\n");
    }
}

/* The rarest group comes first, so that frequent ones leave room for its numbers. */
void fg_heat_add_groups(struct fg_heat_map *map)
{
    const struct fg_burst *groups = map->bursts.groups.items;
    FG_AUTO_FREE char *is_taken = fg_allocate(
        map->graph->options->width + 2 * (size_t)map->column_width + 4 * MARKER_RADIUS, 1);
    bool is_added[FG_BURST_LIMIT] = {0};
    fg_buffer_add_text(map->xml, "<g id=\"episodes\">\n");
    for (size_t turn = 0; turn < map->bursts.groups.count; turn++) {
        size_t rarest = 0;
        for (size_t i = 0; i < map->bursts.groups.count; i++)
            if (!is_added[i] &&
                (is_added[rarest] || groups[i].episodes.count < groups[rarest].episodes.count))
                rarest = i;
        is_added[rarest] = true;
        add_episodes(map, rarest, is_taken);
    }
    fg_buffer_add_text(map->xml, "</g>\n");
}

/* Adds `text` as wrapped lines from `left`, below `height`. */
static void add_lines(struct fg_heat_map *map, double left, uint64_t *height)
{
    FG_AUTO_BUFFER struct fg_buffer whole = map->text;
    map->text = (struct fg_buffer){0};
    size_t columns = (size_t)((map->graph->width + FG_MARGIN - left) / FG_HEAT_CHARACTER_WIDTH);
    for (struct fg_span rest = fg_buffer_span(&whole); rest.length > 0;) {
        *height += FG_HEAT_LINE_HEIGHT;
        fg_buffer_add(&map->text, fg_wrap_line(&rest, columns));
        fg_heat_add_label(map, "", left, (double)*height - 4);
    }
}

void fg_heat_add_findings(struct fg_heat_map *map, uint64_t *height)
{
    struct fg_buffer *text = &map->text;
    fg_buffer_add_text(map->xml, "<g id=\"findings\">\n");
    for (size_t i = 0; i < map->bursts.groups.count; i++) {
        const struct fg_burst *group = &map->bursts.groups.items[i];
        const struct fg_episode *strongest = &group->episodes.items[group->strongest];
        open_episode(map, "finding", strongest);
        add_marker(map, i, FG_MARGIN + MARKER_RADIUS, (double)*height + FG_HEAT_LINE_HEIGHT - 7.5);
        describe_group(map, group);
        fg_add_clause(text, "%s", "");
        if (group->episodes.count > 1) {
            fg_add_grouped(text, group->episodes.count);
            fg_buffer_add_text(text, " times, ");
        }
        bool is_coarse =
            group->seconds < 2.5 * map->bursts.window_seconds * (double)group->episodes.count;
        fg_buffer_add_text(text, is_coarse ? "within " : "about ");
        fg_add_rough_time(text, group->seconds / (double)group->episodes.count);
        fg_buffer_add_text(text, group->episodes.count > 1 ? " each" : "");
        if (group->period > 0) {
            fg_buffer_add_text(text, ", every ");
            fg_add_rough_time(text, group->period);
        }
        fg_add_clause(text, "%s", group->episodes.count > 1 ? "the strongest: " : "");
        fg_add_episode_range(text, map->profile, strongest);
        add_lines(map, FG_MARGIN + 2 * MARKER_RADIUS + 6, height);
        fg_buffer_add_text(map->xml, "</g>\n");
    }
    if (map->bursts.omitted > 0)
        fg_buffer_printf(text, "%zu lesser %s not marked", map->bursts.omitted,
                         map->bursts.omitted == 1 ? "kind is" : "kinds are");
    else if (map->bursts.groups.count == 0 && map->bursts.is_searched)
        fg_buffer_add_text(
            text, "No burst or gap stands out from sampling noise and the work's own unevenness");
    add_lines(map, FG_MARGIN, height);
    fg_buffer_add_text(map->xml, "</g>\n");
}

/* Where the next item of the key goes. */
struct key_cursor {
    double x;
    uint64_t *height;
};

/* Makes room for `text` and `swatch_count` swatches, on a new line if need be. */
static void reserve(const struct fg_heat_map *map, struct key_cursor *cursor, size_t swatch_count)
{
    double width = (double)swatch_count * SWATCH_WIDTH +
                   FG_HEAT_CHARACTER_WIDTH * (double)fg_columns_of(fg_buffer_span(&map->text));
    if (cursor->x > FG_MARGIN && cursor->x + width > FG_MARGIN + map->graph->width) {
        cursor->x = FG_MARGIN;
        *cursor->height += FG_HEAT_LINE_HEIGHT;
    }
}

static void add_swatch(const struct fg_heat_map *map, struct key_cursor *cursor, const char *class)
{
    double bottom = (double)*cursor->height - 3;
    fg_buffer_printf(map->xml, "<path class=\"%s\" d=\"", class);
    fg_heat_add_box(map, cursor->x, bottom - SWATCH_HEIGHT, cursor->x + SWATCH_WIDTH, bottom);
    fg_buffer_add_text(map->xml, "\"/>");
    cursor->x += SWATCH_WIDTH;
}

static void add_meaning(struct fg_heat_map *map, struct key_cursor *cursor, const char *attributes)
{
    double width = FG_HEAT_CHARACTER_WIDTH * (double)fg_columns_of(fg_buffer_span(&map->text));
    reserve(map, cursor, 0);
    fg_heat_add_label(map, attributes, *attributes ? cursor->x + width : cursor->x + 5,
                      (double)*cursor->height - 4);
    cursor->x += width + (*attributes ? 5 : 16);
}

static void add_level(struct fg_heat_map *map, double level)
{
    fg_heat_add_amount(map,
                       fg_nearest_weight(level >= 10 ? round(level) : round(level * 100) / 100));
    fg_heat_add_threads(map, " = ", level, (double)map->heat.cell_length / FG_SECOND);
}

void fg_heat_add_key(struct fg_heat_map *map, uint64_t *height)
{
    const struct fg_heat *heat = &map->heat;
    struct fg_buffer *text = &map->text;
    bool has_kind[FG_CELL_PAUSE + 1] = {0};
    for (size_t i = 0; i < heat->cells.count; i++)
        has_kind[heat->cells.items[i].kind] = true;
    fg_buffer_add_text(map->xml, "<g id=\"heat-key\">\n");
    *height += FG_HEAT_LINE_HEIGHT;
    struct key_cursor cursor = {FG_MARGIN, height};
    if (has_kind[FG_CELL_BUSY]) {
        if (map->shade_count < FG_HEAT_SHADE_COUNT)
            fg_buffer_add_text(text, map->shade_count > 1 ? "1" : "");
        else if (heat->lowest > 0)
            add_level(map, heat->lowest);
        else
            fg_buffer_add_text(text, "above 0");
        add_meaning(map, &cursor, " text-anchor=\"end\"");
        add_level(map, heat->highest);
        fg_buffer_add_text(text, heat->is_clipped ? " or more" : "");
        for (size_t step = 1; step <= map->shade_count; step++) {
            FG_AUTO_FREE char *class = fg_format("h%zu", fg_heat_shade_at(map, step));
            add_swatch(map, &cursor, class);
        }
        add_meaning(map, &cursor, "");
    }
    if (has_kind[FG_CELL_IDLE]) {
        fg_buffer_add_text(text, fg_heat_idle_text(map));
        reserve(map, &cursor, 1);
        add_swatch(map, &cursor, "idle");
        add_meaning(map, &cursor, "");
    }
    if (has_kind[FG_CELL_PAUSE] || has_kind[FG_CELL_LOST]) {
        fg_buffer_add_text(text, has_kind[FG_CELL_PAUSE] ? "not recorded" : "");
        fg_buffer_add_text(text, has_kind[FG_CELL_PAUSE] && has_kind[FG_CELL_LOST] ? ", or " : "");
        fg_buffer_add_text(text, has_kind[FG_CELL_LOST] ? "perhaps lost or unsampled" : "");
        reserve(map, &cursor, 1);
        add_swatch(map, &cursor, "unknown");
        add_meaning(map, &cursor, "");
    }

    fg_add_clause(text, "Colour is the %s in each ",
                  heat->is_running_only    ? "time on a CPU"
                  : map->graph->is_off_cpu ? "time that threads waited"
                                           : "amount");
    fg_heat_add_round_time(text, heat->cell_length, heat->cell_length);
    fg_add_clause(text, "a column is ");
    fg_heat_add_round_time(text, heat->column_length, heat->column_length);
    fg_buffer_add_text(text, ", from its foot up");
    fg_add_clause(text, "time counts from the first sample");
    if (heat->before_first > fg_nearest_weight(heat->highest)) {
        fg_add_clause(text, "%s", "");
        fg_heat_add_amount(map, heat->before_first);
        fg_buffer_add_text(text, " before that is not drawn");
    }
    if (heat->has_seams)
        fg_add_clause(text, "the recordings are added up, so the colour also changes where some "
                            "begin or end");
    if (heat->unplaced > 0) {
        fg_add_clause(text, "not drawn, since its time is not known: ");
        fg_heat_add_amount(map, heat->unplaced);
        fg_buffer_add_text(text, " [unsampled]");
    }
    add_lines(map, FG_MARGIN, height);
    fg_buffer_add_text(map->xml, "\n</g>\n");
}
