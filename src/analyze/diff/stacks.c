#include "stacks.h"

#include "fg/analyze/frame_name.h"
#include "fg/analyze/functions.h"

static void find_outermost(struct fg_stacks *stacks)
{
    const struct fg_profile *tree = stacks->tree;
    FG_AUTO_FREE fg_node *order = fg_order_depth_first(tree);
    FG_AUTO_FREE uint32_t *entries = fg_allocate(fg_profile_name_count(tree), sizeof(*entries));
    for (size_t place = 0; place < stacks->node_count; place++) {
        fg_node node = order[place];
        for (fg_node left = order[place > 0 ? place - 1 : 0]; left != fg_profile_parent(tree, node);
             left = fg_profile_parent(tree, left))
            entries[fg_profile_name(tree, left)]--;
        stacks->is_outermost[node] = entries[fg_profile_name(tree, node)]++ == 0;
    }
}

/* As in fg_functions_of: a wait belongs to the last frame before the kernel. */
static void find_owners(struct fg_stacks *stacks, bool is_all_waiting)
{
    const struct fg_profile *tree = stacks->tree;
    bool has_waits = is_all_waiting;
    for (fg_name name = 0; name < fg_profile_name_count(tree); name++)
        has_waits |= fg_role_is_state(stacks->roles[name]);
    struct level {
        fg_name waiter;
        bool is_in_kernel;
        bool is_wait;
    };
    FG_AUTO_FREE struct level *levels = fg_allocate(stacks->node_count, sizeof(*levels));
    levels[FG_ROOT].is_wait = is_all_waiting;
    for (fg_node node = FG_ROOT + 1; node < stacks->node_count; node++) {
        fg_node parent = fg_profile_parent(tree, node);
        fg_name name = fg_profile_name(tree, node);
        struct fg_span text = fg_profile_text(tree, name);
        struct level level = levels[parent];
        bool is_state = fg_role_is_state(stacks->roles[name]);
        level.is_wait |= is_state;
        level.is_in_kernel |=
            has_waits && (fg_take_annotation(&text) == 'k' || fg_is_kernel_entry(text));
        if (!is_state && !level.is_in_kernel)
            level.waiter = name;
        fg_name function = is_state ? stacks->owners[parent] : name;
        stacks->owners[node] = level.is_wait && level.waiter ? level.waiter : function;
        levels[node] = level;
    }
}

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
    *stacks = (struct fg_stacks){tree,
                                 count,
                                 2 * fg_profile_name_count(tree),
                                 fg_roles_of(tree),
                                 fg_allocate(count, sizeof(*stacks->selves)),
                                 fg_allocate(count, sizeof(*stacks->owners)),
                                 fg_allocate(count, sizeof(*stacks->is_outermost))};
    double whole = diff->options.compares_shares ? diff->totals[FG_AFTER] : diff->baseline;
    for (fg_node node = FG_ROOT; node < count; node++)
        stacks->selves[node] = (struct fg_amounts){
            fg_weight_to_double(fg_profile_self(tree, node, FG_BEFORE)) / whole,
            fg_weight_to_double(fg_profile_self(tree, node, FG_AFTER)) / whole, node};
    find_outermost(stacks);
    find_owners(stacks, fg_facts_is(&diff->measure, "mode", "off-cpu"));
}

void fg_stacks_deinit(struct fg_stacks *stacks)
{
    fg_profile_destroy(stacks->tree);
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

static void add(struct fg_amounts *sum, struct fg_amounts amounts)
{
    sum->before += amounts.before;
    sum->after += amounts.after;
    if (amounts.before > 0 || amounts.after > 0)
        sum->node = FG_MAX(sum->node, amounts.node);
}

/* By node, the weights of the stacks in `set` that pass through it. */
static struct fg_amounts *weigh_nodes(const struct fg_stacks *stacks, const bool *set)
{
    struct fg_amounts *totals = fg_allocate(stacks->node_count, sizeof(*totals));
    for (fg_node node = (fg_node)stacks->node_count; node-- > FG_ROOT;) {
        if (set[node])
            add(&totals[node], stacks->selves[node]);
        totals[node].node = node;
        if (node != FG_ROOT)
            add(&totals[fg_profile_parent(stacks->tree, node)], totals[node]);
    }
    return totals;
}

struct fg_amounts *fg_stacks_weigh(const struct fg_stacks *stacks, const bool *set)
{
    FG_AUTO_FREE struct fg_amounts *totals = weigh_nodes(stacks, set);
    struct fg_amounts *parts = fg_allocate(stacks->part_count, sizeof(*parts));
    for (fg_node node = FG_ROOT; node < stacks->node_count; node++) {
        if (set[node])
            add(&parts[fg_part_of(stacks->owners[node], FG_EXTENT_SELF)], stacks->selves[node]);
        if (stacks->is_outermost[node])
            add(&parts[fg_part_of(fg_profile_name(stacks->tree, node), FG_EXTENT_TOTAL)],
                totals[node]);
    }
    return parts;
}

struct fg_amounts fg_stacks_find_call(const struct fg_stacks *stacks, const bool *set, fg_name name)
{
    FG_AUTO_FREE struct fg_amounts *totals = weigh_nodes(stacks, set);
    struct fg_amounts best = {0};
    for (fg_node node = FG_ROOT + 1; node < stacks->node_count; node++)
        if (stacks->is_outermost[node] && fg_profile_name(stacks->tree, node) == name &&
            totals[node].after - totals[node].before > best.after - best.before)
            best = totals[node];
    return best;
}
