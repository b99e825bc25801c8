/* A finished profile as consumers see it: every node's total, and children in order. */
#ifndef FG_PROFILE_TREE_H
#define FG_PROFILE_TREE_H

#include "fg/profile/profile.h"

struct fg_tree;

/* `profile` outlives the tree, and does not change meanwhile. */
struct fg_tree *fg_tree_create(const struct fg_profile *profile);
void fg_tree_destroy(struct fg_tree *tree);

static inline void fg_tree_cleanup(struct fg_tree **tree)
{
    fg_tree_destroy(*tree);
}
#define FG_AUTO_TREE FG_CLEANUP(fg_tree_cleanup)

/* The weight of the stacks that pass through `node` or end there. */
fg_weight fg_tree_total(const struct fg_tree *tree, fg_node node, enum fg_side side);

/* The name's place among the profile's, in bytewise order. */
uint32_t fg_tree_rank(const struct fg_tree *tree, fg_name name);

struct fg_tree_position {
    fg_node node;
    uint32_t depth; /* 0 for the root */
    uint32_t rank;  /* rises from each sibling to the next */
};

/* Visits parents before children, and siblings in the bytewise order of their names, or earliest
 * first in a time-ordered profile. Only the children of visited nodes are ever sorted. */
struct fg_tree_iterator {
    const struct fg_tree *tree;
    FG_ARRAY(struct fg_tree_position) pending;
    struct fg_tree_position current;
    bool descends;
};

/* The first visit is to the root. */
struct fg_tree_iterator fg_tree_iterate(const struct fg_tree *tree);
void fg_tree_iterator_deinit(struct fg_tree_iterator *iterator);
#define FG_AUTO_TREE_ITERATOR FG_CLEANUP(fg_tree_iterator_deinit)

bool fg_tree_next(struct fg_tree_iterator *iterator, struct fg_tree_position *visit);

/* Skips the descendants of the node just visited. */
static inline void fg_tree_skip_children(struct fg_tree_iterator *iterator)
{
    iterator->descends = false;
}

#endif
