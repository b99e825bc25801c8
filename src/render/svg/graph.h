/* The flame graph being drawn, and the parts of the renderer that read it. */
#ifndef FG_RENDER_SVG_GRAPH_H
#define FG_RENDER_SVG_GRAPH_H

#include "../summary.h"
#include "attributes.h"
#include "fg/analyze/functions.h"
#include "fg/render/svg.h"
#include "layout.h"

/* Around the picture, in pixels. */
#define FG_MARGIN 16

struct fg_graph {
    const struct fg_profile *profile; /* as it is drawn: reversed, if that was asked for */
    const struct fg_profile *original;
    struct fg_profile *reversed;
    bool is_reversed; /* the leaves are drawn first, whether the input or the options say so */
    bool is_off_cpu;
    const struct fg_svg_options *options;
    struct fg_tree *tree;
    struct fg_wait *waits; /* by node; NULL if no time was spent waiting */
    struct fg_measure measure;
    struct fg_layout_options layout_options;
    struct fg_box_layout layout;
    struct fg_span *utf8_names; /* by name; NULL if the names are in UTF-8 already */
    struct fg_arena arena;      /* holds their bytes */
    struct fg_attribute_file attributes;
    struct fg_painter *painter;
};

/* The name in UTF-8, with no annotation such as "_[k]". */
struct fg_span fg_graph_label(const struct fg_graph *graph, fg_name name);

/* The label of `node`, which for the root is "all". */
struct fg_span fg_graph_name(const struct fg_graph *graph, fg_node node);

/* What --nameattr gives for `node`, already checked to be safe; or NULL. */
const struct fg_attributes *fg_graph_attributes(const struct fg_graph *graph, fg_node node);

/* In place of 0xRRGGBB: the pattern that the picture defines as "#hatch", for [truncated]. */
#define FG_COLOUR_HATCHED 0x1000000U

/* A stretch of one colour, as tall as the box. */
struct fg_band {
    uint32_t colour;
    double share; /* of the box's width */
};

/* From left to right. There is at least one, none is empty, and together they fill the box. */
struct fg_paint {
    struct fg_band bands[3];
    size_t count;
    bool is_italic; /* it is not a named function */
};

/* Sets `painter`, even on failure. All other fields of the graph are set. */
bool fg_choose_colours(struct fg_graph *graph, const struct fg_log *log, struct fg_error *error);
void fg_painter_destroy(struct fg_painter *painter);

/* For any box of the graph's profile, drawn or not. */
struct fg_paint fg_paint_box(const struct fg_graph *graph, const struct fg_box *box);

struct fg_swatch {
    uint32_t colour;
    struct fg_span meaning;
};

struct fg_colour_key {
    const char *summary; /* what colour means */
    FG_ARRAY(struct fg_swatch) swatches;
};

const struct fg_colour_key *fg_paint_key(const struct fg_graph *graph);

/* In pixels. */
uint64_t fg_boxes_height(const struct fg_graph *graph);

/* Writes the group "frames", whose top edge is at `top`, with one child for each box of the layout.
 */
void fg_boxes_write(const struct fg_graph *graph, uint64_t top, struct fg_output *output);

/* The next three add SVG text below `height`, in pixels, and increase it by what they add. */

/* The title, what was measured, and any cautions. */
void fg_add_heading(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* How to read the picture, and what it leaves out. */
void fg_add_legend(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* Over a differential's vanished pane, if there is one: its caption, and the background of a graph
 * that will start at the new height. */
void fg_add_pane_caption(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t graph_height,
                         uint64_t *height);

/* Writes the script, style and data that make the picture interactive, as the root's last children.
 */
void fg_viewer_write(const struct fg_graph *graph, struct fg_output *output);

#endif
