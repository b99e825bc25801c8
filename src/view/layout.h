/* Where the frames of a flame graph fall in a grid of cells.
 *
 * A frame that is at least one cell wide gets a box, each edge of which is rounded to the nearest
 * cell. A narrower frame never gets a cell to itself: it is counted in the cell that holds its
 * middle. Unless the order is time, the narrow ones come after their wider siblings. */
#ifndef FG_VIEW_LAYOUT_H
#define FG_VIEW_LAYOUT_H

#include "fg/analyze/matches.h"

#define FG_MOST_MAGNIFICATION 20

enum fg_tile_kind {
    FG_TILE_FRAME,
    FG_TILE_ANCESTOR, /* between the root and the zoom, and so wider than the screen */
    FG_TILE_CROWD,    /* a cell that narrow frames fill at least half of */
    FG_TILE_TRACE,    /* a cell that they fill less of, which may belong to a box too */
};

struct fg_tile {
    struct fg_flame_frame *frame; /* of several, the widest */
    size_t start;
    size_t end;
    enum fg_tile_kind kind;
    bool hides_match;    /* one of its narrow frames leads to a match */
    bool shares_last;    /* its last cell has a trace */
    bool continues_left; /* beyond the screen */
    bool continues_right;
};

struct fg_layout {
    /* Set by the caller. The selection is on the way to the zoom, or beyond it. */
    struct fg_flame *flame;
    const struct fg_matches *matches;
    struct fg_flame_frame *zoom;
    struct fg_flame_frame *selection;
    size_t width;
    unsigned magnification; /* the zoom is as wide as the screen times 2 to this power */
    bool centres_selection; /* otherwise the screen pans only as the selection leaves it */

    uint64_t left;                  /* how many cells of the zoom lie to the left of the screen */
    FG_ARRAY(struct fg_tile) tiles; /* those of a row's boxes from left to right */
    int32_t first_row;              /* the rows include that of the selection */
    int32_t last_row;
    size_t selection_column; /* of the narrow frame that is or holds the selection, if any */
};

void fg_lay_out_tiles(struct fg_layout *layout);
void fg_layout_deinit(struct fg_layout *layout);

bool fg_layout_is_narrow(const struct fg_layout *layout, const struct fg_flame_frame *frame);

/* The frame to the right or left: a sibling, or else the nearest box of the row. NULL if none. */
struct fg_flame_frame *fg_layout_neighbour(const struct fg_layout *layout,
                                           struct fg_flame_frame *frame, bool is_rightwards,
                                           bool skips_narrow);

/* NULL if the cell is blank. */
struct fg_flame_frame *fg_layout_frame_at(const struct fg_layout *layout, int32_t row,
                                          size_t column);

#endif
