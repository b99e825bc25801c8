#include "layout.h"

/* In pixels. */
#define PANE_SPACING 14
#define NARROWEST_PANE 72

/* Positions are summed as exact weights and become pixels last, so no error builds up. */
struct placer {
    FG_ARRAY(fg_weight) next_start; /* by depth */
    const struct fg_run *runs;      /* those not yet passed */
    size_t run_count;
    fg_weight elapsed;
};

/* Callees are packed to the left, and the caller's self weight is the room left over. */
static fg_weight start_by_name(struct placer *placer, uint32_t depth, fg_weight total)
{
    FG_ARRAY_EXTEND(&placer->next_start, (size_t)depth + 2);
    fg_weight start = placer->next_start.items[depth];
    placer->next_start.items[depth] = start + total;
    placer->next_start.items[depth + 1] = start;
    return start;
}

/* Ids rise with time, so a node starts with the first run that ends at it or at a later node. */
static fg_weight start_by_time(struct placer *placer, fg_node node)
{
    for (; placer->run_count > 0 && placer->runs->node < node; placer->run_count--)
        placer->elapsed += placer->runs++->weights[FG_AFTER];
    return placer->elapsed;
}

struct planner {
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    double minimum_width;
    fg_weight *vanished; /* by node: the weight before of its stacks that are gone; or NULL */
    struct fg_layout layout;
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

static fg_weight size_in(const struct planner *planner, enum fg_pane_kind pane, fg_node node)
{
    if (pane == FG_PANE_MAIN)
        return fg_tree_total(planner->tree, node, FG_AFTER);
    return planner->vanished ? planner->vanished[node] : 0;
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

static void place_boxes(struct planner *planner, enum fg_pane_kind pane)
{
    struct fg_layout *layout = &planner->layout;
    struct placer placer = {0};
    placer.runs = fg_profile_runs(planner->profile, &placer.run_count);
    bool is_timed = pane == FG_PANE_MAIN && fg_profile_is_time_ordered(planner->profile);

    FG_AUTO_TREE_ITERATOR struct fg_tree_iterator walk = fg_tree_iterate(planner->tree);
    for (struct fg_tree_position visit; fg_tree_next(&walk, &visit);) {
        fg_weight size = size_in(planner, pane, visit.node);
        fg_weight start = is_timed ? start_by_time(&placer, visit.node)
                                   : start_by_name(&placer, visit.depth, size);
        if (size == 0 || (visit.node != FG_ROOT &&
                          fg_pane_pixels(&layout->panes[pane], size) < planner->minimum_width)) {
            fg_tree_skip_children(&walk);
            continue;
        }
        FG_ARRAY_PUSH(&layout->boxes, (struct fg_box){start, size, visit.node, visit.depth, pane});
        layout->row_count = FG_MAX(layout->row_count, visit.depth + 1);
    }
    FG_ARRAY_FREE(&placer.next_start);
}

static size_t count_weighted_nodes(const struct planner *planner, enum fg_pane_kind pane)
{
    size_t node_count = fg_profile_node_count(planner->profile);
    size_t count = 0;
    for (fg_node node = FG_ROOT; node < node_count; node++)
        count += size_in(planner, pane, node) > 0;
    return count;
}

struct fg_layout fg_layout_make(const struct fg_profile *profile, const struct fg_tree *tree,
                                struct fg_layout_options options)
{
    struct planner planner = {profile, tree, options.minimum_width};
    if (fg_profile_is_differential(profile))
        planner.vanished = sum_vanished(profile, tree);
    struct fg_layout *layout = &planner.layout;
    fg_weight total = size_in(&planner, FG_PANE_MAIN, FG_ROOT);
    layout->panes[FG_PANE_MAIN].span = total > 0 ? FG_MAX(total, options.least_span) : 0;
    layout->panes[FG_PANE_VANISHED].span = size_in(&planner, FG_PANE_VANISHED, FG_ROOT);
    divide_width(layout->panes, options.width);

    for (enum fg_pane_kind pane = FG_PANE_MAIN; pane < FG_PANE_COUNT; pane++) {
        if (layout->panes[pane].span == 0)
            continue;
        place_boxes(&planner, pane);
        if (options.frame_count == 0)
            layout->narrow_count += count_weighted_nodes(&planner, pane);
    }
    layout->narrow_count += options.frame_count;
    layout->narrow_count -= layout->boxes.count;
    free(planner.vanished);
    return *layout;
}

void fg_layout_deinit(struct fg_layout *layout)
{
    FG_ARRAY_FREE(&layout->boxes);
}
