#include "layout.h"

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

static size_t count_weighted_nodes(const struct fg_profile *profile, const struct fg_tree *tree)
{
    size_t node_count = fg_profile_node_count(profile);
    size_t count = 0;
    for (fg_node node = FG_ROOT; node < node_count; node++)
        count += fg_tree_total(tree, node, FG_AFTER) > 0;
    return count;
}

struct fg_layout fg_layout_make(const struct fg_profile *profile, const struct fg_tree *tree,
                                double width, double minimum_width)
{
    struct fg_layout layout = {0};
    struct placer placer = {0};
    placer.runs = fg_profile_runs(profile, &placer.run_count);
    bool is_time_ordered = fg_profile_is_time_ordered(profile);
    double scale = width / (double)fg_profile_total(profile, FG_AFTER);

    FG_AUTO_WALK struct fg_walk walk = fg_walk_start(tree);
    for (struct fg_visit visit; fg_walk_next(&walk, &visit);) {
        fg_weight total = fg_tree_total(tree, visit.node, FG_AFTER);
        fg_weight start = is_time_ordered ? start_by_time(&placer, visit.node)
                                          : start_by_name(&placer, visit.depth, total);
        struct fg_box box = {visit.node, visit.depth, (double)start * scale, (double)total * scale};
        if (total == 0 || box.width < minimum_width) {
            fg_walk_skip_children(&walk);
            continue;
        }
        FG_ARRAY_PUSH(&layout.boxes, box);
        layout.row_count = FG_MAX(layout.row_count, visit.depth + 1);
    }
    layout.narrow_count = count_weighted_nodes(profile, tree) - layout.boxes.count;
    FG_ARRAY_FREE(&placer.next_start);
    return layout;
}

void fg_layout_deinit(struct fg_layout *layout)
{
    FG_ARRAY_FREE(&layout->boxes);
}
