/* The mean run of each side in one call tree, from which the stacks of a function can be set aside
 * to see what change is left. Weights are fractions, as in a comparison. */
#ifndef FG_ANALYZE_DIFF_STACKS_H
#define FG_ANALYZE_DIFF_STACKS_H

#include "internal.h"

/* A part is a function's self or its total, and has an index. The root's total is the whole. */
static inline size_t fg_part_of(fg_name name, enum fg_extent extent)
{
    return 2 * (size_t)name + (extent != FG_EXTENT_SELF);
}

static inline bool fg_part_is_self(size_t part)
{
    return part % 2 == 0;
}

static inline fg_name fg_part_name(size_t part)
{
    return (fg_name)(part / 2);
}

#define FG_WHOLE_PART 1

struct fg_weight_pair {
    double before;
    double after;
    fg_node node; /* the last that added to it; a callee's comes after its caller's */
};

struct fg_stacks {
    struct fg_profile *tree; /* with the names of the comparison */
    size_t node_count;
    size_t part_count;
    uint8_t *roles;                /* by name */
    struct fg_weight_pair *selves; /* the rest are by node */
    fg_name *owners;               /* the function whose self weight the stack is */
    bool *is_outermost;            /* no caller has the same name */
};

void fg_stacks_init(struct fg_stacks *stacks, const struct fg_comparison *comparison);

/* Frees all but `tree`, which the caller destroys. */
void fg_stacks_deinit(struct fg_stacks *stacks);

/* A set of stacks has a flag for each node. This is the set of all; the caller frees it. */
bool *fg_stacks_all(const struct fg_stacks *stacks) FG_ALLOCATOR;

/* Leaves in `set` only the stacks that belong to the part, or only those that do not. */
void fg_stacks_keep(const struct fg_stacks *stacks, bool *set, size_t part, bool belongs);

/* By part, the weights of the stacks in `set`. The caller frees them. */
struct fg_weight_pair *fg_stacks_weigh(const struct fg_stacks *stacks, const bool *set)
    FG_ALLOCATOR;

/* Of the calls of the function, the one under which the stacks in `set` grew the most. */
struct fg_weight_pair fg_stacks_find_call(const struct fg_stacks *stacks, const bool *set,
                                          fg_name name);

#endif
