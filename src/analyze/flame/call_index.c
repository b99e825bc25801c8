/* Links each node to its callees, and sums what a flame graph needs by node and by name. */
#include "fg/analyze/call_index.h"

/* Ids rise with time, so a node starts with the first run that ends at it or at a later node. */
static fg_weight *starts_of(const struct fg_profile *profile)
{
    size_t run_count;
    const struct fg_run *runs = fg_profile_runs(profile, &run_count);
    fg_weight *starts = fg_allocate(fg_profile_node_count(profile), sizeof(*starts));
    fg_weight elapsed = 0;
    for (size_t node = 0, run = 0; node < fg_profile_node_count(profile); node++) {
        for (; run < run_count && runs[run].node < node; run++)
            elapsed += runs[run].weights[FG_AFTER];
        starts[node] = elapsed;
    }
    return starts;
}

void fg_call_index_init(struct fg_call_index *index, const struct fg_profile *profile)
{
    *index = (struct fg_call_index){0};
    if (fg_profile_is_reversed(profile)) {
        profile = index->copy = fg_profile_reverse(profile);
        fg_profile_note_reversal(index->copy);
    }
    size_t count = fg_profile_node_count(profile);
    index->profile = profile;
    index->tree = fg_tree_create(profile);
    index->roles = fg_roles_of(profile);
    index->first_callees = fg_allocate(count, sizeof(*index->first_callees));
    index->next_siblings = fg_allocate(count, sizeof(*index->next_siblings));
    for (fg_node node = (fg_node)count - 1; node != FG_ROOT; node--) {
        fg_node *first = &index->first_callees[fg_profile_parent(profile, node)];
        index->next_siblings[node] = *first;
        *first = node;
    }
    index->states = fg_states_of(profile, index->roles);
    index->waits = index->states ? fg_waits_of(profile) : NULL;
    index->is_waker = fg_wakers_of(profile);
    index->starts = fg_profile_is_time_ordered(profile) ? starts_of(profile) : NULL;
    FG_AUTO_FREE fg_weight *vanished = fg_vanished_of(profile, index->tree);
    index->gone = vanished ? vanished[FG_ROOT] : 0;
}

void fg_call_index_deinit(struct fg_call_index *index)
{
    fg_tree_destroy(index->tree);
    fg_profile_destroy(index->copy);
    free(index->roles);
    free(index->first_callees);
    free(index->next_siblings);
    free(index->waits);
    free(index->states);
    free(index->is_waker);
    free(index->starts);
    free(index->functions);
    *index = (struct fg_call_index){0};
}

const struct fg_function_sides *fg_call_index_functions(struct fg_call_index *index)
{
    if (index->functions)
        return index->functions;
    const struct fg_profile *profile = index->profile;
    size_t name_count = fg_profile_name_count(profile);
    size_t node_count = fg_profile_node_count(profile);
    struct fg_function_sides *functions = fg_allocate(name_count, sizeof(*functions));
    FG_AUTO_FREE bool *is_outermost = fg_find_outermost(profile, NULL, name_count);
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++) {
        if (fg_profile_total(profile, side) == 0)
            continue;
        FG_AUTO_FREE fg_weight *selves = fg_self_weights_of(profile, side);
        for (fg_name name = 0; name < name_count; name++)
            functions[name].self[side] = selves[name];
        for (fg_node node = FG_ROOT + 1; node < node_count; node++) {
            fg_name name = fg_profile_name(profile, node);
            if (is_outermost[node] && !fg_role_is_state(index->roles[name]) &&
                !fg_call_index_is_waker(index, node))
                functions[name].total[side] += fg_tree_total(index->tree, node, side);
        }
        fg_name nameless = fg_profile_name(profile, FG_ROOT);
        functions[nameless].total[side] = selves[nameless];
    }
    return index->functions = functions;
}
