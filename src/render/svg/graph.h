/* The flame graph being drawn, and the parts of the renderer that read it. */
#ifndef FG_RENDER_SVG_GRAPH_H
#define FG_RENDER_SVG_GRAPH_H

#include "attributes.h"
#include "fg/analyze/chart.h"
#include "fg/analyze/functions.h"
#include "fg/render/summary.h"
#include "fg/render/svg.h"
#include "palette.h"

/* Around the picture, in pixels. */
#define FG_MARGIN 16

/* Labels are in a fixed-width font because its width is known without the font file: the common
 * ones advance by 0.55 to 0.602 of their size. */
#define FG_FIXED_FONTS "'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace"
#define FG_FIXED_FONT_WIDTH 0.603

/* The parts of a picture, side by side. */
enum fg_pane_kind {
    FG_PANE_MAIN,
    FG_PANE_VANISHED, /* of a differential: the stacks through frames that have no weight after */
    FG_PANE_COUNT,
};

struct fg_pane {
    fg_weight span; /* what its whole width stands for; 0 if there is no such pane */
    double left;    /* in pixels, from the picture's margin */
    double width;
    bool is_enlarged; /* it would be too narrow to see at the main pane's scale */
};

struct fg_box {
    fg_weight start; /* from the pane's left edge */
    fg_weight size;
    fg_node node;
    uint32_t depth;
    enum fg_pane_kind pane;
};

/* Pane by pane; callers first, siblings from left to right. */
struct fg_boxes {
    struct fg_box *items;
    size_t count;
    size_t capacity;
};

/* A tower that goes past the last row that is drawn. */
struct fg_cut {
    struct fg_box box;  /* in that row */
    fg_weight weight;   /* of its callees */
    uint32_t row_count; /* that are left out */
};

struct fg_swatch {
    uint32_t colour;
    struct fg_span meaning;
};

/* A flame chart's time axis, along the main pane. Any other picture has no segments. */
struct fg_axis {
    struct fg_time_segments segments;
    char *caption;  /* "CPU time, from 0 in each tower" */
    double seconds; /* that a weight of 1, before --factor, stands for; 0 if it is not time */
};

struct fg_graph {
    /* These three have the same name ids, and may be the same profile. */
    const struct fg_profile *profile;       /* as it is drawn: reversed, or rearranged as a chart */
    const struct fg_profile *original;      /* the input */
    const struct fg_profile *callers_first; /* `profile`, turned back if it is reversed */
    FG_ARRAY(struct fg_profile *) copies;   /* the profiles that the graph owns */

    struct fg_axis axis;
    fg_weight moved_weight; /* of a chart's stacks that are drawn out of time order */
    bool is_reversed; /* the leaves are drawn first, whether the input or the options say so */
    bool is_off_cpu;
    const struct fg_svg_options *options;
    struct fg_tree *tree;
    struct fg_tree *callers_tree; /* of `callers_first`; `tree` itself unless that is reversed */
    struct fg_wait *waits;        /* by node; NULL if no time was spent waiting */
    bool *is_waker; /* by node: it is "--" or on the waker's side of that; NULL if none is */
    struct fg_measure measure;
    struct fg_span *utf8_names; /* by name; NULL if the names are in UTF-8 already */
    struct fg_arena arena;      /* holds their bytes */
    struct fg_attribute_file attributes;

    /* Set by fg_lay_out. */
    double width;         /* of all the panes, in pixels */
    double minimum_width; /* of a box */
    fg_weight *vanished;  /* by node: the weight before of its stacks that are gone; or NULL */
    struct fg_pane panes[FG_PANE_COUNT];
    struct fg_boxes boxes; /* all that are wide enough, even past a cut */
    uint32_t row_count;    /* that are drawn; fg_cut_towers lowers it */
    uint64_t row_height;   /* as drawn, which may be lower than the options' */
    FG_ARRAY(struct fg_cut) cuts;
    size_t frame_count; /* with weight, whether or not they have a box */

    /* Set by fg_choose_colours. */
    bool colours_by_state;
    struct fg_palette palette;
    struct fg_palette_map kept_colours;
    bool *matches; /* by name; NULL if nothing is highlighted */
    struct fg_buffer match_text;
    const char *colour_summary; /* what colour means */
    FG_ARRAY(struct fg_swatch) swatches;
};

/* The profile has some weight, on one side at least. A frame narrower than the minimum, unless a
 * root, gets no box but keeps its room. */
void fg_lay_out(struct fg_graph *graph);

/* The number of rows, less those that only a few hairlines reach if that saves much. Call it before
 * any cut. */
uint32_t fg_rows_worth_drawing(const struct fg_graph *graph);

/* Draws only that many rows, which is at least 1. It replaces any earlier cut. */
void fg_cut_towers(struct fg_graph *graph, uint32_t row_count);

/* Adds a clause that counts the towers that are cut, if there are any. */
void fg_describe_cuts(struct fg_buffer *text, const struct fg_graph *graph);

/* The room that the marks of the cuts need, past the last row, in pixels. */
#define FG_CUT_HEIGHT 8

/* Writes the group "cuts", for a graph whose rows start at `top`. */
void fg_cuts_write(const struct fg_graph *graph, uint64_t top, struct fg_output *output);

/* The length in pixels of `weight` in a pane. */
static inline double fg_pane_pixels(const struct fg_pane *pane, fg_weight weight)
{
    return (double)weight / (double)pane->span * pane->width;
}

static inline bool fg_graph_is_waker(const struct fg_graph *graph, fg_node node)
{
    return graph->is_waker && graph->is_waker[node];
}

/* The name in UTF-8. */
struct fg_span fg_graph_text(const struct fg_graph *graph, fg_name name);

/* The same, with no annotation such as "_[k]". */
struct fg_span fg_graph_label(const struct fg_graph *graph, fg_name name);

/* The label of `node`, which for the root is "all". */
struct fg_span fg_graph_name(const struct fg_graph *graph, fg_node node);

/* As fg_graph_label, but "all" for the root's name. */
struct fg_span fg_graph_title(const struct fg_graph *graph, fg_name name);

/* What --nameattr gives for `name`, already checked to be safe; or NULL. */
const struct fg_attributes *fg_graph_attributes(const struct fg_graph *graph, fg_name name);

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

/* Call it after fg_lay_out. */
bool fg_choose_colours(struct fg_graph *graph, const struct fg_log *log, struct fg_error *error);

/* For any box of the graph's profile, drawn or not. */
struct fg_paint fg_paint_box(const struct fg_graph *graph, const struct fg_box *box);

/* For a bar that stands for some of a function's weight, of which `wait` was off the CPU. */
struct fg_paint fg_paint_function(const struct fg_graph *graph, fg_name name,
                                  const fg_weight weights[FG_SIDE_COUNT], struct fg_wait wait);

struct fg_rectangle {
    double left;
    double width;
    uint64_t top;
    uint64_t height;
};

/* Adds the rectangles that make up a box of that paint. */
void fg_add_bands(struct fg_buffer *xml, const struct fg_paint *paint,
                  struct fg_rectangle rectangle);

/* Adds a line of a tooltip: the label, and the weight with its share or its change. */
void fg_add_tooltip_line(struct fg_buffer *xml, const struct fg_graph *graph, const char *label,
                         const fg_weight weights[FG_SIDE_COUNT]);

/* Writes the group "frames", whose top edge is at `top`, with one child for each box that is drawn.
 */
void fg_boxes_write(const struct fg_graph *graph, uint64_t top, struct fg_output *output);

/* Adds a clause on the stacks of a flame chart that were moved, if any were. */
void fg_describe_moves(struct fg_buffer *text, const struct fg_graph *graph);

/* Sets the caption and the scale of a flame chart's axis, which has its segments already. */
void fg_describe_axis(struct fg_graph *graph);

/* The title, as plain text. */
void fg_describe_title(struct fg_buffer *text, const struct fg_graph *graph);

/* The next five add SVG text below `height`, in pixels, and increase it by what they add. In the
 * heading and the legend, each paragraph is a group whose aria-label is its unwrapped text. */

/* The title, what was measured, and any cautions. */
void fg_add_heading(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* The functions with the most self weight, or the greatest changes in it. */
void fg_add_hottest(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* How to read the picture, and what it leaves out. */
void fg_add_legend(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* A flame chart's axis, which goes directly beside the root; nothing for any other picture. */
void fg_add_axis(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t *height);

/* Over a differential's vanished pane, if there is one: its caption, and the background of a graph
 * that will start at the new height. */
void fg_add_pane_caption(struct fg_buffer *xml, const struct fg_graph *graph, uint64_t graph_height,
                         uint64_t *height);

/* Writes the script, style and data that make the picture interactive. They go before the boxes,
 * so that a browser can inflate the data while it reads those, and need not draw them. */
void fg_viewer_write(const struct fg_graph *graph, struct fg_output *output);

#endif
