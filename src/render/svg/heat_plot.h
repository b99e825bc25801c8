/* A heat map being drawn: where a time lies in it, and how its shapes and words are written. */
#ifndef FG_RENDER_SVG_HEAT_PLOT_H
#define FG_RENDER_SVG_HEAT_PLOT_H

#include "fg/analyze/bursts.h"
#include "fg/analyze/heat.h"
#include "graph.h"

#define FG_HEAT_SHADE_COUNT 10

/* In pixels. */
#define FG_HEAT_LINE_HEIGHT 17
#define FG_HEAT_CHARACTER_WIDTH 6.2

/* Words are gathered in `text`, and escaped as they move to `xml`. */
struct fg_heat_map {
    const struct fg_graph *graph;
    const struct fg_profile *profile;
    const struct fg_facts *facts;
    struct fg_heat heat;
    struct fg_bursts bursts;
    struct fg_buffer *xml;
    struct fg_buffer text;
    size_t shade_count; /* fewer than all if each stands for one whole sample */

    /* The plot, in pixels. */
    double left;
    double bottom;
    double column_width;
    double height;
};

/* Adds `before` and then the length. */
void fg_heat_add_pixels(const struct fg_heat_map *map, const char *before, double pixels);

void fg_heat_add_box(const struct fg_heat_map *map, double left, double top, double right,
                     double bottom);
double fg_heat_x_of(const struct fg_heat_map *map, uint64_t time);
double fg_heat_y_of(const struct fg_heat_map *map, uint64_t offset);

/* Adds the path of a stretch of time: the top of one column, whole ones, and the foot of another.
 */
void fg_heat_add_shape(const struct fg_heat_map *map, uint64_t from, uint64_t to);

/* Moves `text` into the picture. */
void fg_heat_flush_text(struct fg_heat_map *map);

void fg_heat_add_label(struct fg_heat_map *map, const char *attributes, double x, double y);

/* In the greatest unit that `step` is a whole number of. */
void fg_heat_add_round_time(struct fg_buffer *text, uint64_t time, uint64_t step);

void fg_heat_add_amount(struct fg_heat_map *map, fg_weight weight);

/* Adds `before` and the CPUs or threads that `weight` in that time keeps busy, if that is known. */
void fg_heat_add_threads(struct fg_heat_map *map, const char *before, double weight,
                         double seconds);

void fg_heat_add_name(struct fg_heat_map *map, fg_name name);
void fg_heat_end_tooltip_line(struct fg_heat_map *map);
const char *fg_heat_idle_text(const struct fg_heat_map *map);

/* `step` is from 1 to the map's `shade_count`. */
size_t fg_heat_shade_at(const struct fg_heat_map *map, size_t step);

/* These three are in heat_captions.c. The last two add text below `height`, and increase that. */

/* Outlines and numbers each burst and gap. */
void fg_heat_add_groups(struct fg_heat_map *map);
void fg_heat_add_key(struct fg_heat_map *map, uint64_t *height);
void fg_heat_add_findings(struct fg_heat_map *map, uint64_t *height);

#endif
