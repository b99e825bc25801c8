/* Lays out the zoom and what lies beyond it, breadth first. Positions are exact weights until they
 * become cells, so a box always lies within its parent's. Only frames with a box are expanded. */
#include "layout.h"

struct placed {
    struct fg_flame_frame *frame;
    fg_weight start; /* from the start of the zoom */
    size_t first_column;
    size_t end_column;
};

struct placer {
    struct fg_layout *layout;
    FG_ARRAY(struct placed) queue;
    size_t *owners; /* by column: one more than the index of the box among the present siblings */
    const struct fg_flame_frame *narrow_selection; /* the first narrow frame on the way to it */
};

static fg_weight cell_count(const struct fg_layout *layout)
{
    return (fg_weight)layout->width << layout->magnification;
}

static fg_weight weight_of(const struct fg_layout *layout, const struct fg_flame_frame *frame)
{
    return fg_flame_weight(layout->flame, frame);
}

bool fg_layout_is_narrow(const struct fg_layout *layout, const struct fg_flame_frame *frame)
{
    return weight_of(layout, frame) * cell_count(layout) < weight_of(layout, layout->zoom);
}

static bool is_timed(const struct fg_layout *layout)
{
    return layout->flame->shape.order == FG_FLAME_BY_TIME;
}

/* These two count cells from the left of the screen. */
static int64_t nearest_edge(const struct fg_layout *layout, fg_weight position)
{
    fg_weight span = weight_of(layout, layout->zoom);
    return (int64_t)((2 * position * cell_count(layout) + span) / (2 * span)) -
           (int64_t)layout->left;
}

static int64_t middle_cell(const struct fg_layout *layout, fg_weight start, fg_weight weight)
{
    return (int64_t)((2 * start + weight) * cell_count(layout) /
                     (2 * weight_of(layout, layout->zoom))) -
           (int64_t)layout->left;
}

static size_t clamp(int64_t column, size_t first, size_t last)
{
    return column < (int64_t)first ? first : FG_MIN((size_t)column, last);
}

/* Whether `a` lies to the left of its sibling `b`. */
static bool is_left_of(const struct fg_layout *layout, const struct fg_flame_frame *a,
                       const struct fg_flame_frame *b)
{
    if (is_timed(layout) || fg_layout_is_narrow(layout, a) == fg_layout_is_narrow(layout, b))
        return a < b;
    return fg_layout_is_narrow(layout, b);
}

/* The frame is the zoom, or lies beyond it. */
static fg_weight start_of(const struct fg_layout *layout, const struct fg_flame_frame *frame)
{
    fg_weight start = 0;
    for (; frame != layout->zoom; frame = frame->parent) {
        const struct fg_flame_frame *owner = fg_flame_owner(layout->flame, frame);
        if (is_timed(layout))
            start += fg_flame_delay(layout->flame, frame);
        for (size_t i = 0; !is_timed(layout) && i < owner->child_count; i++)
            if (is_left_of(layout, &owner->children[i], frame))
                start += weight_of(layout, &owner->children[i]);
    }
    return start;
}

static void pan(struct fg_layout *layout)
{
    int64_t width = (int64_t)layout->width;
    int64_t left = (int64_t)layout->left;
    if (layout->magnification > 0 && fg_flame_holds(layout->zoom, layout->selection)) {
        fg_weight start = start_of(layout, layout->selection);
        int64_t first = nearest_edge(layout, start);
        int64_t end = nearest_edge(layout, start + weight_of(layout, layout->selection));
        bool is_seen = end - first >= width ? first < width && end > 0
                                            : first >= 0 && FG_MAX(end, first + 1) <= width;
        if (layout->centres_selection || !is_seen)
            left += (first + end) / 2 - width / 2;
    }
    layout->centres_selection = false;
    layout->left = clamp(left, 0, (size_t)cell_count(layout) - layout->width);
}

static void add_tile(struct fg_layout *layout, struct fg_tile tile)
{
    FG_ARRAY_PUSH(&layout->tiles, tile);
    layout->first_row = FG_MIN(layout->first_row, tile.frame->row);
    layout->last_row = FG_MAX(layout->last_row, tile.frame->row);
}

static void place_box(struct placer *placer, struct fg_flame_frame *frame, fg_weight start)
{
    struct fg_layout *layout = placer->layout;
    int64_t first = nearest_edge(layout, start);
    int64_t end = nearest_edge(layout, start + weight_of(layout, frame));
    struct fg_tile tile = {frame, clamp(first, 0, layout->width), clamp(end, 0, layout->width),
                           .continues_left =
                               first<0, .continues_right = end>(int64_t) layout->width};
    if (tile.start == tile.end)
        return;
    add_tile(layout, tile);
    for (size_t column = tile.start; column < tile.end; column++)
        placer->owners[column] = layout->tiles.count;
    FG_ARRAY_PUSH(&placer->queue, (struct placed){frame, start, tile.start, tile.end});
}

/* The narrow frames of one cell. */
struct crowd {
    struct fg_tile tile;
    fg_weight weight;
};

static void finish_crowd(struct placer *placer, struct crowd *crowd)
{
    struct fg_layout *layout = placer->layout;
    if (crowd->weight == 0)
        return;
    size_t owner = placer->owners[crowd->tile.start];
    bool is_full = 2 * crowd->weight * cell_count(layout) >= weight_of(layout, layout->zoom);
    crowd->tile.kind = is_full && !owner ? FG_TILE_CROWD : FG_TILE_TRACE;
    if (owner && layout->tiles.items[owner - 1].end == crowd->tile.end)
        layout->tiles.items[owner - 1].shares_last = true;
    add_tile(layout, crowd->tile);
    *crowd = (struct crowd){0};
}

static void place_narrow(struct placer *placer, struct crowd *crowd, const struct placed *parent,
                         struct fg_flame_frame *frame, fg_weight start)
{
    struct fg_layout *layout = placer->layout;
    fg_weight weight = weight_of(layout, frame);
    int64_t middle = middle_cell(layout, start, weight);
    if (middle < 0 || middle >= (int64_t)layout->width)
        return;
    size_t column = clamp(middle, parent->first_column, parent->end_column - 1);
    if (column != crowd->tile.start)
        finish_crowd(placer, crowd);
    if (crowd->weight == 0)
        crowd->tile = (struct fg_tile){frame, column, column + 1};
    if (weight > weight_of(layout, crowd->tile.frame))
        crowd->tile.frame = frame;
    crowd->weight += weight;
    crowd->tile.hides_match =
        crowd->tile.hides_match || fg_leads_to_match(layout->matches, layout->flame, frame);
    if (frame == placer->narrow_selection)
        layout->selection_column = column;
}

static void place_children(struct placer *placer, struct placed parent)
{
    struct fg_layout *layout = placer->layout;
    fg_flame_expand(layout->flame, parent.frame);
    memset(placer->owners + parent.first_column, 0,
           (parent.end_column - parent.first_column) * sizeof(*placer->owners));
    fg_weight start = parent.start;
    struct crowd crowd = {0};
    for (int takes_narrow = 0; takes_narrow <= 1; takes_narrow++) {
        for (size_t i = 0; i < parent.frame->child_count; i++) {
            struct fg_flame_frame *child = &parent.frame->children[i];
            if (fg_layout_is_narrow(layout, child) != takes_narrow)
                continue;
            if (is_timed(layout))
                start = parent.start + fg_flame_delay(layout->flame, child);
            if (takes_narrow)
                place_narrow(placer, &crowd, &parent, child, start);
            else
                place_box(placer, child, start);
            start += weight_of(layout, child);
        }
    }
    finish_crowd(placer, &crowd);
}

void fg_lay_out_tiles(struct fg_layout *layout)
{
    layout->tiles.count = 0;
    layout->first_row = FG_MIN(layout->selection->row, 0);
    layout->last_row = FG_MAX(layout->selection->row, 0);
    layout->selection_column = layout->width - 1;
    if (weight_of(layout, layout->zoom) == 0)
        return;
    pan(layout);
    for (struct fg_flame_frame *frame = layout->zoom->parent; frame; frame = frame->parent)
        add_tile(layout, (struct fg_tile){frame, 0, layout->width, FG_TILE_ANCESTOR});

    struct placer placer = {layout, .owners = fg_allocate(layout->width, sizeof(size_t))};
    for (struct fg_flame_frame *frame = layout->selection; fg_layout_is_narrow(layout, frame);
         frame = frame->parent)
        placer.narrow_selection = frame;
    place_box(&placer, layout->zoom, 0);
    if (!layout->zoom->parent)
        FG_ARRAY_PUSH(&placer.queue, (struct placed){&layout->flame->callers, 0, 0, layout->width});
    for (size_t i = 0; i < placer.queue.count; i++)
        place_children(&placer, placer.queue.items[i]);
    FG_ARRAY_FREE(&placer.queue);
    free(placer.owners);
}

void fg_layout_deinit(struct fg_layout *layout)
{
    FG_ARRAY_FREE(&layout->tiles);
}

static struct fg_flame_frame *next_sibling(const struct fg_layout *layout,
                                           struct fg_flame_frame *frame, bool is_rightwards,
                                           bool skips_narrow)
{
    struct fg_flame_frame *owner = fg_flame_owner(layout->flame, frame);
    struct fg_flame_frame *nearest = NULL;
    for (size_t i = 0; i < owner->child_count; i++) {
        struct fg_flame_frame *sibling = &owner->children[i];
        if (sibling == frame || (skips_narrow && fg_layout_is_narrow(layout, sibling)) ||
            is_left_of(layout, frame, sibling) != is_rightwards)
            continue;
        if (!nearest || is_left_of(layout, sibling, nearest) == is_rightwards)
            nearest = sibling;
    }
    return nearest;
}

struct fg_flame_frame *fg_layout_neighbour(const struct fg_layout *layout,
                                           struct fg_flame_frame *frame, bool is_rightwards,
                                           bool skips_narrow)
{
    if (abs(frame->row) <= abs(layout->zoom->row))
        return NULL;
    struct fg_flame_frame *found = next_sibling(layout, frame, is_rightwards, skips_narrow);
    if (found)
        return found;
    size_t column = fg_layout_is_narrow(layout, frame)
                        ? layout->selection_column
                        : clamp(nearest_edge(layout, start_of(layout, frame)), 0, layout->width);
    for (size_t i = 0; i < layout->tiles.count; i++) {
        const struct fg_tile *tile = &layout->tiles.items[i];
        if (tile->kind != FG_TILE_FRAME || tile->frame->row != frame->row ||
            tile->frame->parent == frame->parent || (tile->start > column) != is_rightwards)
            continue;
        found = tile->frame;
        if (is_rightwards)
            break;
    }
    return found;
}

struct fg_flame_frame *fg_layout_frame_at(const struct fg_layout *layout, int32_t row,
                                          size_t column)
{
    for (size_t i = 0; i < layout->tiles.count; i++) {
        const struct fg_tile *tile = &layout->tiles.items[i];
        if (tile->frame->row == row && tile->start <= column && column < tile->end)
            return tile->frame;
    }
    return NULL;
}
