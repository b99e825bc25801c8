/* Where each frame lies. */
#ifndef FG_RENDER_LAYOUT_H
#define FG_RENDER_LAYOUT_H

#include "fg/profile/tree.h"

struct fg_box {
    fg_node node;
    uint32_t depth;
    double left; /* in pixels, from the left edge of the root */
    double width;
};

struct fg_layout {
    FG_ARRAY(struct fg_box) boxes; /* callers first, and siblings from left to right */
    uint32_t row_count;
    size_t narrow_count; /* frames with weight but no box */
};

/* Lays out FG_AFTER, which has some weight, across `width` pixels. A frame narrower than
 * `minimum_width` gets no box but keeps its room. */
struct fg_layout fg_layout_make(const struct fg_profile *profile, const struct fg_tree *tree,
                                double width, double minimum_width);
void fg_layout_deinit(struct fg_layout *layout);
#define FG_AUTO_LAYOUT FG_CLEANUP(fg_layout_deinit)

#endif
