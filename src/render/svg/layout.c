/* Positions the boxes in one depth-first pass, skipping the subtrees that are too narrow to draw.
 */
#include "layout.h"

/* In pixels. */
#define PANE_SPACING 14
#define NARROWEST_PANE 72

/* Positions are summed as exact weights and become pixels last, so no error builds up. */
struct box_cursor {
    FG_ARRAY(fg_weight) next_start; /* by depth */
    const struct fg_run *runs;      /* those not yet passed */
    size_t run_count;
    fg_weight elapsed;
};

/* Callees are packed to the left, and the caller's self weight is the room left over. */
static fg_weight start_by_name(struct box_cursor *cursor, uint32_t depth, fg_weight total)
{
    FG_ARRAY_EXTEND(&cursor->next_start, (size_t)depth + 2);
    fg_weight start = cursor->next_start.items[depth];
    cursor->next_start.items[depth] = start + total;
    cursor->next_start.items[depth + 1] = start;
    return start;
}

/* Ids rise with time, so a node starts with the first run that ends at it or at a later node. */
static fg_weight start_by_time(struct box_cursor *cursor, fg_node node)
{
    for (; cursor->run_count > 0 && cursor->runs->node < node; cursor->run_count--)
        cursor->elapsed += cursor->runs++->weights[FG_AFTER];
    return cursor->elapsed;
}

struct layout_builder {
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    double minimum_width;
    fg_weight *vanished; /* by node: the weight before of its stacks that are gone; or NULL */
    struct fg_box_layout layout;
};

static fg_weight *sum_vanished(const struct fg_profile *profile, const struct fg_tree *tree)
{
    size_t count = fg_profile_node_count(profile);
    fg_weight *vanished = fg_allocate(count, sizeof(*vanished));
    for (fg_node node = (fg_node)count; node-- > FG_ROOT;) {
        if (fg_tree_total(tree, node, FG_AFTER) == 0)
            vanished[node] = fg_tree_total(tree, node, FG_BEFORE);
        if (node != FG_ROOT)
            vanished[fg_profile_parent(profile, node)] += vanished[node];
    }
    return vanished;
}

static fg_weight size_in(const struct layout_builder *builder, enum fg_pane_kind pane, fg_node node)
{
    if (pane == FG_PANE_MAIN)
        return fg_tree_total(builder->tree, node, FG_AFTER);
    return builder->vanished ? builder->vanished[node] : 0;
}

/* Both panes have one scale, unless that would hide one of them. */
static void divide_width(struct fg_pane *panes, double width)
{
    struct fg_pane *kept = &panes[FG_PANE_MAIN];
    struct fg_pane *vanished = &panes[FG_PANE_VANISHED];
    if (kept->span == 0 || vanished->span == 0) {
        (kept->span > 0 ? kept : vanished)->width = width;
        return;
    }
    double room = width - PANE_SPACING;
    double fair = room * (double)vanished->span / (double)(kept->span + vanished->span);
    kept->is_enlarged = fair > room - NARROWEST_PANE;
    vanished->is_enlarged = fair < NARROWEST_PANE;
    vanished->width = FG_MIN(FG_MAX(fair, NARROWEST_PANE), room - NARROWEST_PANE);
    vanished->left = width - vanished->width;
    kept->width = room - vanished->width;
}

static void place_boxes(struct layout_builder *builder, enum fg_pane_kind pane)
{
    struct fg_box_layout *layout = &builder->layout;
    struct box_cursor cursor = {0};
    cursor.runs = fg_profile_runs(builder->profile, &cursor.run_count);
    bool is_timed = pane == FG_PANE_MAIN && fg_profile_is_time_ordered(builder->profile);

    FG_AUTO_TREE_ITERATOR struct fg_tree_iterator iterator = fg_tree_iterate(builder->tree);
    for (struct fg_tree_position visit; fg_tree_next(&iterator, &visit);) {
        fg_weight size = size_in(builder, pane, visit.node);
        fg_weight start = is_timed ? start_by_time(&cursor, visit.node)
                                   : start_by_name(&cursor, visit.depth, size);
        if (size == 0 || (visit.node != FG_ROOT &&
                          fg_pane_pixels(&layout->panes[pane], size) < builder->minimum_width)) {
            fg_tree_skip_children(&iterator);
            continue;
        }
        FG_ARRAY_PUSH(&layout->boxes, (struct fg_box){start, size, visit.node, visit.depth, pane});
        layout->row_count = FG_MAX(layout->row_count, visit.depth + 1);
    }
    FG_ARRAY_FREE(&cursor.next_start);
}

static size_t count_weighted_nodes(const struct layout_builder *builder, enum fg_pane_kind pane)
{
    size_t node_count = fg_profile_node_count(builder->profile);
    size_t count = 0;
    for (fg_node node = FG_ROOT; node < node_count; node++)
        count += size_in(builder, pane, node) > 0;
    return count;
}

struct fg_box_layout fg_layout_make(const struct fg_profile *profile, const struct fg_tree *tree,
                                    struct fg_layout_options options)
{
    struct layout_builder builder = {profile, tree, options.minimum_width};
    if (fg_profile_is_differential(profile))
        builder.vanished = sum_vanished(profile, tree);
    struct fg_box_layout *layout = &builder.layout;
    fg_weight total = size_in(&builder, FG_PANE_MAIN, FG_ROOT);
    layout->panes[FG_PANE_MAIN].span = total > 0 ? FG_MAX(total, options.least_span) : 0;
    layout->panes[FG_PANE_VANISHED].span = size_in(&builder, FG_PANE_VANISHED, FG_ROOT);
    divide_width(layout->panes, options.width);

    for (enum fg_pane_kind pane = FG_PANE_MAIN; pane < FG_PANE_COUNT; pane++) {
        if (layout->panes[pane].span == 0)
            continue;
        place_boxes(&builder, pane);
        if (options.frame_count == 0)
            layout->narrow_count += count_weighted_nodes(&builder, pane);
    }
    layout->narrow_count += options.frame_count;
    layout->narrow_count -= layout->boxes.count;
    free(builder.vanished);
    return *layout;
}

void fg_layout_deinit(struct fg_box_layout *layout)
{
    FG_ARRAY_FREE(&layout->boxes);
}
