/* The exact weights of the call paths of which a pruned tree has lost much. They give every
 * function's total, and the callers and callees of one that is scattered over thin frames. */
#ifndef FG_ANALYZE_PATHS_H
#define FG_ANALYZE_PATHS_H

#include "fg/analyze/functions.h"
#include "fg/profile/tree.h"

/* The sides, and then parts of them. */
enum fg_column {
    FG_COLUMN_AFTER = FG_AFTER,
    FG_COLUMN_BEFORE = FG_BEFORE,
    FG_COLUMN_VANISHED,
    FG_COLUMN_BLOCKED,
    FG_COLUMN_RUNNABLE,
    FG_COLUMN_COUNT,
};

/* The first paths have no frames, and all others are one frame longer than another. Towards the
 * callees, a function has a path if any of its callees was pruned, with the weight of them all. */
enum fg_path_kind {
    FG_PATHS_FROM_LEAVES, /* any last frame of a stack, and then its callers */
    FG_PATHS_TO_CALLERS,  /* any function, and then the callers of its outermost frames */
    FG_PATHS_TO_CALLEES,  /* a function, and then one callee of its outermost frames */
    FG_PATH_KIND_COUNT,
};

struct fg_path {
    fg_weight weights[FG_COLUMN_COUNT];
    fg_name name;          /* of its last frame */
    uint32_t longer_count; /* of the paths that are one frame longer */
};

/* Breadth first, and the extensions of one path in the order of their names. */
struct fg_paths {
    struct fg_path *items;
    size_t count;
    size_t capacity;
};

/* `waits` and `vanished` are what fg_waits_of and fg_vanished_of give, and `is_kept` is by node.
 * The caller frees the items. */
struct fg_paths fg_find_paths(const struct fg_profile *profile, const struct fg_tree *tree,
                              const struct fg_wait *waits, const fg_weight *vanished,
                              const bool *is_kept);

#endif
