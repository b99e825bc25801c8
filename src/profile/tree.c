#include "fg/profile/tree.h"

#include "fg/base/pages.h"
#include "model.h"

struct fg_tree {
    const struct fg_profile *profile;
    struct packed_weight *totals[FG_SIDE_COUNT]; /* by node; NULL for a side with no weight */
    uint32_t *ranks;                             /* by name: its place in bytewise order */
};

static struct packed_weight *sum_side(const struct fg_profile *profile, enum fg_side side)
{
    if (profile->tree.totals[side] == 0)
        return NULL;
    const struct node *nodes = profile->tree.nodes.items;
    struct packed_weight *totals = fg_allocate(profile->tree.nodes.count, sizeof(*totals));
    fg_prefer_huge_pages(totals, profile->tree.nodes.count * sizeof(*totals));
    for (fg_node node = (fg_node)profile->tree.nodes.count - 1; node != FG_ROOT; node--) {
        add_packed_weight(&totals[node], fg_profile_self(profile, node, side));
        add_packed_weight(&totals[nodes[node].parent], unpack_weight(totals[node]));
    }
    add_packed_weight(&totals[FG_ROOT], fg_profile_self(profile, FG_ROOT, side));
    return totals;
}

struct named {
    struct fg_span text;
    fg_name name;
};

static int compare_names(const void *a, const void *b)
{
    return fg_span_compare(((const struct named *)a)->text, ((const struct named *)b)->text);
}

static uint32_t *rank_names(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    FG_AUTO_FREE struct named *names = fg_allocate(count, sizeof(*names));
    for (fg_name name = 0; name < count; name++)
        names[name] = (struct named){fg_profile_text(profile, name), name};
    qsort(names, count, sizeof(*names), compare_names);

    uint32_t *ranks = fg_allocate(count, sizeof(*ranks));
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[names[rank].name] = rank;
    return ranks;
}

struct fg_tree *fg_tree_create(const struct fg_profile *profile)
{
    struct fg_tree *tree = FG_NEW(struct fg_tree);
    tree->profile = profile;
    tree->totals[FG_AFTER] = sum_side(profile, FG_AFTER);
    tree->totals[FG_BEFORE] = sum_side(profile, FG_BEFORE);
    tree->ranks = rank_names(profile);
    return tree;
}

void fg_tree_destroy(struct fg_tree *tree)
{
    if (!tree)
        return;
    free(tree->totals[FG_AFTER]);
    free(tree->totals[FG_BEFORE]);
    free(tree->ranks);
    free(tree);
}

fg_weight fg_tree_total(const struct fg_tree *tree, fg_node node, enum fg_side side)
{
    return tree->totals[side] ? unpack_weight(tree->totals[side][node]) : 0;
}

struct fg_walk fg_walk_start(const struct fg_tree *tree)
{
    struct fg_walk walk = {.tree = tree};
    FG_ARRAY_PUSH(&walk.waiting, (struct fg_visit){.node = FG_ROOT});
    return walk;
}

void fg_walk_deinit(struct fg_walk *walk)
{
    FG_ARRAY_FREE(&walk->waiting);
}

static int compare_backwards(const void *a, const void *b)
{
    return FG_COMPARE(((const struct fg_visit *)b)->rank, ((const struct fg_visit *)a)->rank);
}

static void push_children(struct fg_walk *walk)
{
    const struct fg_profile *profile = walk->tree->profile;
    const struct node *nodes = profile->tree.nodes.items;
    size_t start = walk->waiting.count;
    for (fg_node node = nodes[walk->current.node].first_child; node != FG_ROOT;
         node = nodes[node].next_sibling) {
        uint32_t rank = profile->is_time_ordered ? node : walk->tree->ranks[nodes[node].name];
        FG_ARRAY_PUSH(&walk->waiting, (struct fg_visit){node, walk->current.depth + 1, rank});
    }
    if (walk->waiting.count - start > 1)
        qsort(walk->waiting.items + start, walk->waiting.count - start, sizeof(struct fg_visit),
              compare_backwards);
}

bool fg_walk_next(struct fg_walk *walk, struct fg_visit *visit)
{
    if (walk->descends)
        push_children(walk);
    walk->descends = walk->waiting.count > 0;
    if (!walk->descends)
        return false;
    walk->current = walk->waiting.items[--walk->waiting.count];
    *visit = walk->current;
    return true;
}
