/* Sums each node's total, and visits the nodes depth first with siblings in order. */
#include "fg/profile/tree.h"

#include "fg/base/pages.h"
#include "storage.h"

struct fg_tree {
    const struct fg_profile *profile;
    struct packed_weight *totals[FG_SIDE_COUNT]; /* by node; NULL for a side with no weight */
    uint32_t *ranks;                             /* by name: its place in bytewise order */
};

static struct packed_weight *sum_side(const struct fg_profile *profile, enum fg_side side)
{
    if (profile->tree.totals[side] == 0)
        return NULL;
    const struct call_node *nodes = profile->tree.nodes.items;
    struct packed_weight *totals = fg_allocate(profile->tree.nodes.count, sizeof(*totals));
    fg_prefer_huge_pages(totals, profile->tree.nodes.count * sizeof(*totals));
    for (fg_node node = (fg_node)profile->tree.nodes.count - 1; node != FG_ROOT; node--) {
        add_packed_weight(&totals[node], fg_profile_self(profile, node, side));
        add_packed_weight(&totals[nodes[node].parent], unpack_weight(totals[node]));
    }
    add_packed_weight(&totals[FG_ROOT], fg_profile_self(profile, FG_ROOT, side));
    return totals;
}

struct name_text {
    struct fg_span text; /* first, so that a pointer to the struct points to it */
    fg_name name;
};

static int compare_names(const void *a, const void *b)
{
    return fg_span_compare(*(const struct fg_span *)a, *(const struct fg_span *)b);
}

uint32_t *fg_rank_names(const struct fg_profile *profile,
                        int (*compare)(const void *, const void *))
{
    size_t count = fg_profile_name_count(profile);
    FG_AUTO_FREE struct name_text *names = fg_allocate(count, sizeof(*names));
    for (fg_name name = 0; name < count; name++)
        names[name] = (struct name_text){fg_profile_text(profile, name), name};
    qsort(names, count, sizeof(*names), compare);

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
    tree->ranks = fg_rank_names(profile, compare_names);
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

uint32_t fg_tree_rank(const struct fg_tree *tree, fg_name name)
{
    return tree->ranks[name];
}

struct fg_tree_iterator fg_tree_iterate(const struct fg_tree *tree)
{
    struct fg_tree_iterator iterator = {.tree = tree};
    FG_ARRAY_PUSH(&iterator.pending, (struct fg_tree_position){.node = FG_ROOT});
    return iterator;
}

void fg_tree_iterator_deinit(struct fg_tree_iterator *iterator)
{
    FG_ARRAY_FREE(&iterator->pending);
}

static int compare_backwards(const void *a, const void *b)
{
    return FG_COMPARE(((const struct fg_tree_position *)b)->rank,
                      ((const struct fg_tree_position *)a)->rank);
}

static void push_children(struct fg_tree_iterator *iterator)
{
    const struct fg_profile *profile = iterator->tree->profile;
    const struct call_node *nodes = profile->tree.nodes.items;
    size_t start = iterator->pending.count;
    for (fg_node node = nodes[iterator->current.node].first_child; node != FG_ROOT;
         node = nodes[node].next_sibling) {
        uint32_t rank = profile->is_time_ordered ? node : iterator->tree->ranks[nodes[node].name];
        FG_ARRAY_PUSH(&iterator->pending,
                      (struct fg_tree_position){node, iterator->current.depth + 1, rank});
    }
    if (iterator->pending.count - start > 1)
        qsort(iterator->pending.items + start, iterator->pending.count - start,
              sizeof(struct fg_tree_position), compare_backwards);
}

bool fg_tree_next(struct fg_tree_iterator *iterator, struct fg_tree_position *visit)
{
    if (iterator->descends)
        push_children(iterator);
    iterator->descends = iterator->pending.count > 0;
    if (!iterator->descends)
        return false;
    iterator->current = iterator->pending.items[--iterator->pending.count];
    *visit = iterator->current;
    return true;
}
