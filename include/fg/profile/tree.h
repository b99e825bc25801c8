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

struct fg_visit {
    fg_node node;
    uint32_t depth; /* 0 for the root */
    uint32_t rank;  /* rises from each sibling to the next */
};

/* Visits parents before children, and siblings in the bytewise order of their names, or earliest
 * first in a time-ordered profile. Only the children of visited nodes are ever sorted. */
struct fg_walk {
    const struct fg_tree *tree;
    FG_ARRAY(struct fg_visit) waiting;
    struct fg_visit current;
    bool descends;
};

/* The first visit is to the root. */
struct fg_walk fg_walk_start(const struct fg_tree *tree);
void fg_walk_deinit(struct fg_walk *walk);
#define FG_AUTO_WALK FG_CLEANUP(fg_walk_deinit)

bool fg_walk_next(struct fg_walk *walk, struct fg_visit *visit);

/* Leaves out all that the node just visited calls. */
static inline void fg_walk_skip_children(struct fg_walk *walk)
{
    walk->descends = false;
}

#endif
