/* The position of each frame's box. */
#ifndef FG_RENDER_SVG_LAYOUT_H
#define FG_RENDER_SVG_LAYOUT_H

#include "fg/profile/tree.h"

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

struct fg_box_layout {
    struct fg_pane panes[FG_PANE_COUNT];
    FG_ARRAY(struct fg_box) boxes; /* pane by pane; callers first, siblings from left to right */
    uint32_t row_count;
    size_t narrow_count; /* frames with weight but no box */
};

struct fg_layout_options {
    double width;         /* of all the panes, in pixels */
    double minimum_width; /* a narrower frame, unless a root, gets no box but keeps its room */
    size_t frame_count;   /* as an earlier layout of this profile found, to save counting; or 0 */
    fg_weight least_span; /* of the main pane */
};

/* The profile has some weight, on one side at least. */
struct fg_box_layout fg_layout_make(const struct fg_profile *profile, const struct fg_tree *tree,
                                    struct fg_layout_options options);
void fg_layout_deinit(struct fg_box_layout *layout);
#define FG_AUTO_LAYOUT FG_CLEANUP(fg_layout_deinit)

/* The length in pixels of `weight` in a pane. */
static inline double fg_pane_pixels(const struct fg_pane *pane, fg_weight weight)
{
    return (double)weight / (double)pane->span * pane->width;
}

#endif
