/* Finds call paths by sorting stacks, one frame at a time, into groups with the same names. Only
 * the groups that hold much pruned weight are followed, so most stacks are visited once. */
#include "fg/analyze/paths.h"

/* A path is listed if at least one part in the first number of the whole was pruned from it, and
 * is extended if one in the second was, which is a tenth of a pixel in a picture of usual width. */
#define LISTED_PARTS 60000
#define EXTENDED_PARTS 12000

/* Past either limit, no further path is extended. */
#define MOST_EXTENSIONS 60000
#define MOST_STEPS 20000000

/* The stacks that pass through `origin`, or end there, and the frame by which they are sorted. */
struct cursor {
    fg_node origin;
    fg_node frame;
    fg_name name; /* the frame's, read while its node is in the cache */
};

/* The stacks of a path that is still to be extended. */
struct group {
    FG_ARRAY(struct cursor) cursors;
    enum fg_path_kind kind;
    uint32_t path;
};

struct ranked_name {
    uint32_t rank;
    fg_name name;
};

struct search {
    const struct fg_profile *profile;
    const struct fg_tree *tree;
    const bool *is_kept;
    bool is_differential;
    bool *is_outermost;
    uint8_t *states;             /* by node, or NULL */
    const struct fg_wait *waits; /* likewise */
    const fg_weight *vanished;   /* likewise */
    fg_weight whole;
    size_t column_count; /* up to the last that is used, so that more tallies fit the cache */

    struct fg_paths paths;
    FG_ARRAY(struct group) groups;
    size_t extensions;
    size_t steps;

    /* For the group being extended. The first two are by name, and are zero between groups. */
    fg_weight *tallies; /* the pruned weight of both sides, and then the columns */
    uint32_t *next_groups;
    FG_ARRAY(fg_name) names;
    FG_ARRAY(struct ranked_name) listed;
};

/* Where a node's stacks start a path; at the root if they start none. */
static fg_node first_frame(const struct search *search, enum fg_path_kind kind, fg_node node)
{
    if (kind == FG_PATHS_FROM_LEAVES)
        return search->is_differential || fg_profile_self(search->profile, node, FG_AFTER) > 0
                   ? node
                   : FG_ROOT;
    fg_node frame = kind == FG_PATHS_TO_CALLERS ? node : fg_profile_parent(search->profile, node);
    return search->is_outermost[frame] ? frame : FG_ROOT;
}

static void add_ending(const struct search *search, fg_node node, fg_weight *weights)
{
    fg_weight after = fg_profile_self(search->profile, node, FG_AFTER);
    weights[FG_COLUMN_AFTER] += after;
    if (search->is_differential) {
        fg_weight before = fg_profile_self(search->profile, node, FG_BEFORE);
        weights[FG_COLUMN_BEFORE] += before;
        weights[FG_COLUMN_VANISHED] += after == 0 ? before : 0;
    }
    if (search->states && fg_role_is_state(search->states[node]))
        weights[search->states[node] == FG_ROLE_BLOCKED ? FG_COLUMN_BLOCKED : FG_COLUMN_RUNNABLE] +=
            after;
}

static void add_passing(const struct search *search, fg_node node, fg_weight *weights)
{
    weights[FG_COLUMN_AFTER] += fg_tree_total(search->tree, node, FG_AFTER);
    if (search->is_differential) {
        weights[FG_COLUMN_BEFORE] += fg_tree_total(search->tree, node, FG_BEFORE);
        weights[FG_COLUMN_VANISHED] += search->vanished[node];
    }
    if (search->waits) {
        weights[FG_COLUMN_BLOCKED] += search->waits[node].blocked;
        weights[FG_COLUMN_RUNNABLE] += search->waits[node].runnable;
    }
}

static fg_weight *tally_of(const struct search *search, fg_name name)
{
    return &search->tallies[name * (1 + search->column_count)];
}

static fg_weight both_sides(const struct search *search, const fg_weight *weights)
{
    return weights[FG_COLUMN_AFTER] + (search->is_differential ? weights[FG_COLUMN_BEFORE] : 0);
}

static void count(struct search *search, enum fg_path_kind kind, struct cursor cursor)
{
    fg_weight *pruned = tally_of(search, cursor.name);
    fg_weight *weights = pruned + 1;
    fg_weight earlier = both_sides(search, weights);
    if (kind == FG_PATHS_FROM_LEAVES)
        add_ending(search, cursor.origin, weights);
    else
        add_passing(search, cursor.origin, weights);
    fg_weight added = both_sides(search, weights) - earlier;
    if (!search->is_kept[cursor.origin])
        *pruned += added;
    if (earlier == 0 && added > 0)
        FG_ARRAY_PUSH(&search->names, cursor.name);
}

static int compare_ranks(const void *a, const void *b)
{
    return FG_COMPARE(((const struct ranked_name *)a)->rank, ((const struct ranked_name *)b)->rank);
}

static bool has_lost(const struct search *search, fg_name name, unsigned parts)
{
    return *tally_of(search, name) * parts >= search->whole;
}

/* Lists the extensions of the group's path, and starts a group for those to be extended in turn. */
static void list_paths(struct search *search, const struct group *group)
{
    bool is_first = group->path < FG_PATH_KIND_COUNT;
    bool goes_to_callees = group->kind == FG_PATHS_TO_CALLEES;
    search->listed.count = 0;
    for (size_t i = 0; i < search->names.count; i++) {
        fg_name name = search->names.items[i];
        if (is_first ? !goes_to_callees || *tally_of(search, name) > 0
                     : has_lost(search, name, LISTED_PARTS))
            FG_ARRAY_PUSH(&search->listed,
                          (struct ranked_name){fg_tree_rank(search->tree, name), name});
    }
    FG_ARRAY_SORT(&search->listed, compare_ranks);
    for (size_t i = 0; i < search->listed.count; i++) {
        fg_name name = search->listed.items[i].name;
        if (has_lost(search, name, EXTENDED_PARTS) && (is_first || !goes_to_callees)) {
            search->next_groups[name] = (uint32_t)search->groups.count;
            FG_ARRAY_PUSH(&search->groups,
                          (struct group){{0}, group->kind, (uint32_t)search->paths.count});
        }
        FG_ARRAY_PUSH(&search->paths, (struct fg_path){.name = name});
        memcpy(FG_ARRAY_LAST(&search->paths).weights, tally_of(search, name) + 1,
               search->column_count * sizeof(fg_weight));
    }
    search->paths.items[group->path].longer_count = (uint32_t)search->listed.count;
    search->extensions += is_first ? 0 : search->listed.count;
}

static struct cursor cursor_at(const struct search *search, fg_node origin, fg_node frame)
{
    return (struct cursor){origin, frame, fg_profile_name(search->profile, frame)};
}

static void pass_on(struct search *search, enum fg_path_kind kind, struct cursor cursor)
{
    uint32_t next = search->next_groups[cursor.name];
    if (next == 0)
        return;
    fg_node frame = kind == FG_PATHS_TO_CALLEES ? cursor.origin
                                                : fg_profile_parent(search->profile, cursor.frame);
    if (frame != FG_ROOT)
        FG_ARRAY_PUSH(&search->groups.items[next].cursors, cursor_at(search, cursor.origin, frame));
}

/* The first groups hold all the nodes, and have no cursors of their own. */
static inline void visit_stacks(struct search *search, const struct group *group,
                                void (*visit)(struct search *, enum fg_path_kind, struct cursor))
{
    for (size_t i = 0; i < group->cursors.count; i++)
        visit(search, group->kind, group->cursors.items[i]);
    size_t node_count =
        group->path < FG_PATH_KIND_COUNT ? fg_profile_node_count(search->profile) : 0;
    for (fg_node node = FG_ROOT + 1; node < node_count; node++) {
        fg_node frame = first_frame(search, group->kind, node);
        if (frame != FG_ROOT)
            visit(search, group->kind, cursor_at(search, node, frame));
    }
}

static void extend(struct search *search, const struct group *group)
{
    size_t group_count = search->groups.count;
    visit_stacks(search, group, count);
    list_paths(search, group);
    if (search->groups.count > group_count)
        visit_stacks(search, group, pass_on);
    search->steps += group->cursors.count;
    for (; search->names.count > 0; search->names.count--) {
        fg_name name = FG_ARRAY_LAST(&search->names);
        memset(tally_of(search, name), 0, (1 + search->column_count) * sizeof(fg_weight));
        search->next_groups[name] = 0;
    }
}

struct fg_paths fg_find_paths(const struct fg_profile *profile, const struct fg_tree *tree,
                              const struct fg_wait *waits, const fg_weight *vanished,
                              const bool *is_kept)
{
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    struct search search = {
        .profile = profile,
        .tree = tree,
        .is_kept = is_kept,
        .is_differential = fg_profile_is_differential(profile),
        .is_outermost = fg_find_outermost(profile, NULL, name_count),
        .states = fg_states_of(profile, roles),
        .waits = waits,
        .vanished = vanished,
        .whole = fg_profile_total(profile, FG_AFTER) + fg_profile_total(profile, FG_BEFORE),
        .next_groups = fg_allocate(name_count, sizeof(*search.next_groups)),
    };
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    for (fg_node node = FG_ROOT; is_waker && node < fg_profile_node_count(profile); node++)
        search.is_outermost[node] &= !is_waker[node];
    search.column_count = search.states || search.is_differential ? FG_COLUMN_COUNT : 1;
    search.tallies = fg_allocate(name_count * (1 + search.column_count), sizeof(fg_weight));
    FG_ARRAY_EXTEND(&search.paths, FG_PATH_KIND_COUNT);
    for (enum fg_path_kind kind = 0; kind < FG_PATH_KIND_COUNT; kind++)
        FG_ARRAY_PUSH(&search.groups, (struct group){{0}, kind, kind});
    for (size_t i = 0; i < search.groups.count; i++) {
        struct group group = search.groups.items[i];
        if (search.extensions < MOST_EXTENSIONS && search.steps < MOST_STEPS)
            extend(&search, &group);
        FG_ARRAY_FREE(&group.cursors);
    }

    /* The stacks with no frames belong to no longer path. */
    struct fg_path *leaves = &search.paths.items[FG_PATHS_FROM_LEAVES];
    add_ending(&search, FG_ROOT, leaves->weights);
    for (size_t i = 0; i < leaves->longer_count; i++)
        for (size_t column = 0; column < FG_COLUMN_COUNT; column++)
            leaves->weights[column] += search.paths.items[FG_PATH_KIND_COUNT + i].weights[column];

    FG_ARRAY_FREE(&search.groups);
    FG_ARRAY_FREE(&search.names);
    FG_ARRAY_FREE(&search.listed);
    free(search.next_groups);
    free(search.tallies);
    free(search.states);
    free(search.is_outermost);
    return search.paths;
}
