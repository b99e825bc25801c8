/* A call tree of bounded size that stands for a profile of any size. */
#ifndef FG_ANALYZE_PRUNE_H
#define FG_ANALYZE_PRUNE_H

#include "fg/profile/tree.h"

struct fg_prune_limits {
    size_t whole; /* a profile with no more frames and stacks than this is kept whole */
    size_t kept;  /* otherwise about this many of its widest frames are kept */

    /* In any case a frame is kept if it has this weight after, or this much that vanished. */
    fg_weight after;
    fg_weight vanished;
};

struct fg_pruned {
    /* The frames that were kept, with the profile's name ids and no weights. Equal stacks are
     * merged, even in time order. Each stack that was cut goes on to one frame that stands for the
     * rest, then to its state, and to that frame again if the state was not its leaf. That frame
     * has a name id beyond the profile's. */
    struct fg_profile *frames;
    bool *is_kept; /* by the profile's node */
    fg_node *ends; /* by a node with self weight: where its stack ends in `frames` */
    bool is_whole;
};

/* `vanished` is what fg_vanished_of gives. */
struct fg_pruned fg_prune(const struct fg_profile *profile, const struct fg_tree *tree,
                          const fg_weight *vanished, struct fg_prune_limits limits);
void fg_pruned_deinit(struct fg_pruned *pruned);

#endif
