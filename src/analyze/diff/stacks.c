/* Sums the weights of any subset of the stacks by function. A subset is a flag for each node, so
 * each operation is one pass over the tree. */
#include "stacks.h"

void fg_stacks_init(struct fg_stacks *stacks, const struct fg_comparison *comparison)
{
    const struct fg_diff *diff = comparison->diff;
    struct fg_profile *tree = fg_profile_create_like(comparison->names);
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        struct fg_error unused; /* past the limit of a total, the last stacks are not looked at */
        fg_diff_copy(run->profile, diff->options, fg_run_factor(diff, run), tree, run->side,
                     &unused);
    }
    size_t count = fg_profile_node_count(tree);
    *stacks = (struct fg_stacks){
        .tree = tree,
        .node_count = count,
        .part_count = 2 * fg_profile_name_count(tree),
        .roles = fg_roles_of(tree),
        .selves = fg_allocate(count, sizeof(*stacks->selves)),
        .is_outermost = fg_find_outermost(tree, NULL, fg_profile_name_count(tree)),
    };
    double whole = diff->options.compares_shares ? diff->totals[FG_AFTER] : diff->baseline;
    for (fg_node node = FG_ROOT; node < count; node++)
        stacks->selves[node] = (struct fg_weight_pair){
            fg_weight_to_double(fg_profile_self(tree, node, FG_BEFORE)) / whole,
            fg_weight_to_double(fg_profile_self(tree, node, FG_AFTER)) / whole, node};
    stacks->owners = fg_self_owners_of(tree, stacks->roles, fg_is_off_cpu(&diff->measure));
    if (stacks->owners)
        return;
    stacks->owners = fg_allocate(count, sizeof(*stacks->owners));
    for (fg_node node = FG_ROOT; node < count; node++)
        stacks->owners[node] = fg_profile_name(tree, node);
}

void fg_stacks_deinit(struct fg_stacks *stacks)
{
    free(stacks->roles);
    free(stacks->selves);
    free(stacks->owners);
    free(stacks->is_outermost);
}

bool *fg_stacks_all(const struct fg_stacks *stacks)
{
    bool *set = fg_allocate(stacks->node_count, sizeof(*set));
    memset(set, true, stacks->node_count);
    return set;
}

void fg_stacks_keep(const struct fg_stacks *stacks, bool *set, size_t part, bool belongs)
{
    fg_name name = fg_part_name(part);
    FG_AUTO_FREE bool *is_part = fg_allocate(stacks->node_count, sizeof(*is_part));
    for (fg_node node = FG_ROOT; node < stacks->node_count; node++) {
        is_part[node] = fg_part_is_self(part) ? stacks->owners[node] == name
                                              : fg_profile_name(stacks->tree, node) == name ||
                                                    is_part[fg_profile_parent(stacks->tree, node)];
        set[node] &= is_part[node] == belongs;
    }
}

static void add(struct fg_weight_pair *sum, struct fg_weight_pair amounts)
{
    sum->before += amounts.before;
    sum->after += amounts.after;
    if (amounts.before > 0 || amounts.after > 0)
        sum->node = FG_MAX(sum->node, amounts.node);
}

/* By node, the weights of the stacks in `set` that pass through it. */
static struct fg_weight_pair *weigh_nodes(const struct fg_stacks *stacks, const bool *set)
{
    struct fg_weight_pair *totals = fg_allocate(stacks->node_count, sizeof(*totals));
    for (fg_node node = (fg_node)stacks->node_count; node-- > FG_ROOT;) {
        if (set[node])
            add(&totals[node], stacks->selves[node]);
        totals[node].node = node;
        if (node != FG_ROOT)
            add(&totals[fg_profile_parent(stacks->tree, node)], totals[node]);
    }
    return totals;
}

struct fg_weight_pair *fg_stacks_weigh(const struct fg_stacks *stacks, const bool *set)
{
    FG_AUTO_FREE struct fg_weight_pair *totals = weigh_nodes(stacks, set);
    struct fg_weight_pair *parts = fg_allocate(stacks->part_count, sizeof(*parts));
    for (fg_node node = FG_ROOT; node < stacks->node_count; node++) {
        if (set[node])
            add(&parts[fg_part_of(stacks->owners[node], FG_EXTENT_SELF)], stacks->selves[node]);
        if (stacks->is_outermost[node])
            add(&parts[fg_part_of(fg_profile_name(stacks->tree, node), FG_EXTENT_TOTAL)],
                totals[node]);
    }
    return parts;
}

struct fg_weight_pair fg_stacks_find_call(const struct fg_stacks *stacks, const bool *set,
                                          fg_name name)
{
    FG_AUTO_FREE struct fg_weight_pair *totals = weigh_nodes(stacks, set);
    struct fg_weight_pair best = {0};
    for (fg_node node = FG_ROOT + 1; node < stacks->node_count; node++)
        if (stacks->is_outermost[node] && fg_profile_name(stacks->tree, node) == name &&
            totals[node].after - totals[node].before > best.after - best.before)
            best = totals[node];
    return best;
}
