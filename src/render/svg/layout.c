/* Positions the boxes in one depth-first pass, skipping subtrees that are too narrow to draw. */
#include "graph.h"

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

static fg_weight size_in(const struct fg_graph *graph, enum fg_pane_kind pane, fg_node node)
{
    if (pane == FG_PANE_MAIN)
        return fg_tree_total(graph->tree, node, FG_AFTER);
    return graph->vanished ? graph->vanished[node] : 0;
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

static void place_pane(struct fg_graph *graph, enum fg_pane_kind pane)
{
    struct box_cursor cursor = {0};
    cursor.runs = fg_profile_runs(graph->profile, &cursor.run_count);
    bool is_timed = pane == FG_PANE_MAIN && fg_profile_is_time_ordered(graph->profile);

    FG_AUTO_TREE_ITERATOR struct fg_tree_iterator iterator = fg_tree_iterate(graph->tree);
    for (struct fg_tree_position visit; fg_tree_next(&iterator, &visit);) {
        fg_weight size = size_in(graph, pane, visit.node);
        fg_weight start = is_timed ? start_by_time(&cursor, visit.node)
                                   : start_by_name(&cursor, visit.depth, size);
        if (size == 0 || (visit.node != FG_ROOT &&
                          fg_pane_pixels(&graph->panes[pane], size) < graph->minimum_width)) {
            fg_tree_skip_children(&iterator);
            continue;
        }
        FG_ARRAY_PUSH(&graph->boxes, (struct fg_box){start, size, visit.node, visit.depth, pane});
    }
    FG_ARRAY_FREE(&cursor.next_start);
}

void fg_lay_out(struct fg_graph *graph)
{
    const struct fg_svg_options *options = graph->options;
    graph->width = (double)(options->width - 2 * FG_MARGIN);
    graph->row_height = options->row_height;
    graph->minimum_width =
        options->minimum_width * (options->is_minimum_a_percentage ? graph->width / 100 : 1);
    graph->vanished = fg_vanished_of(graph->profile, graph->tree);
    fg_weight total = size_in(graph, FG_PANE_MAIN, FG_ROOT);
    graph->panes[FG_PANE_MAIN].span = total > 0 ? FG_MAX(total, options->total) : 0;
    graph->panes[FG_PANE_VANISHED].span = size_in(graph, FG_PANE_VANISHED, FG_ROOT);
    divide_width(graph->panes, graph->width);

    for (enum fg_pane_kind pane = FG_PANE_MAIN; pane < FG_PANE_COUNT; pane++)
        if (graph->panes[pane].span > 0)
            place_pane(graph, pane);
    for (size_t i = 0; i < graph->boxes.count; i++)
        graph->row_count = FG_MAX(graph->row_count, graph->boxes.items[i].depth + 1);
    size_t node_count = fg_profile_node_count(graph->profile);
    for (enum fg_pane_kind pane = FG_PANE_MAIN; pane < FG_PANE_COUNT; pane++)
        for (fg_node node = FG_ROOT; graph->panes[pane].span > 0 && node < node_count; node++)
            graph->frame_count += size_in(graph, pane, node) > 0;
}
