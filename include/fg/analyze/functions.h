/* Each function's weight, merged over all its callers, and the part of it spent waiting. */
#ifndef FG_ANALYZE_FUNCTIONS_H
#define FG_ANALYZE_FUNCTIONS_H

#include "fg/analyze/frame_name.h"
#include "fg/profile/tree.h"

/* Time off the CPU: the weight of the stacks that hold [blocked] or [runnable], at either end. */
struct fg_wait {
    fg_weight blocked;
    fg_weight runnable;
};

static inline fg_weight fg_wait_total(struct fg_wait wait)
{
    return wait.blocked + wait.runnable;
}

static inline void fg_wait_add(struct fg_wait *sum, struct fg_wait wait)
{
    sum->blocked += wait.blocked;
    sum->runnable += wait.runnable;
}

/* By name, fg_is_in_kernel. The caller frees the array. */
bool *fg_kernel_names_of(const struct fg_profile *profile);

/* By node, whether it is "--" or follows that, and so is part of the stack of the thread that ended
 * a wait. NULL if there is no such frame, or if the stacks are reversed. The caller frees the
 * array. */
bool *fg_wakers_of(const struct fg_profile *profile);

/* By node, the role of the innermost state on its stack; NULL if no stack has one. `roles` is by
 * name. The caller frees the array. */
uint8_t *fg_states_of(const struct fg_profile *profile, const uint8_t *roles);

/* By node, the weight before of its stacks that go through a frame with no weight after; NULL
 * unless the profile is a differential. The caller frees the array. */
fg_weight *fg_vanished_of(const struct fg_profile *profile, const struct fg_tree *tree);

/* By node, the part of its FG_AFTER total that was spent waiting; NULL if no stack has a state. The
 * caller frees the array. */
struct fg_wait *fg_waits_of(const struct fg_profile *profile);

/* [blocked] and [runnable] are states and have no weight of their own here: a stack that ends in
 * one counts as ending at the frame before. Every wait ends in the scheduler, so it counts as
 * ending at the last frame before the kernel, if there is one. A waker's frames were not waiting,
 * and have no weight either. */
struct fg_function_weight {
    fg_weight self;           /* of the stacks that end in the function */
    fg_weight total;          /* of those that hold it, however many times */
    fg_weight innermost;      /* like `self`, but with waits left in the kernel */
    struct fg_wait self_wait; /* the part of `self` that was off the CPU */
    struct fg_wait total_wait;
};

/* By fg_name, for FG_AFTER. The root's name has the stacks with no frame but a state as its self,
 * so the selves add up to the profile's total. The caller frees the array. */
struct fg_function_weight *fg_functions_of(const struct fg_profile *profile);

/* By fg_name, only the `self` of fg_functions_of, for either side and at much less cost. The caller
 * frees the array. */
fg_weight *fg_self_weights_of(const struct fg_profile *profile, enum fg_side side);

/* By node, the function whose self weight the stack that ends there is. NULL if the profile has no
 * waits and no wakers, so that it is always the node's own function. The caller frees the array. */
fg_name *fg_self_owners_of(const struct fg_profile *profile, const uint8_t *roles, bool is_off_cpu);

/* By node, whether none of its callers has the same key. Summing only these nodes' totals counts
 * recursion once. `keys` is by node, with values below `key_count`; if it is NULL, the keys are the
 * names. The caller frees the array. */
bool *fg_find_outermost(const struct fg_profile *profile, const uint32_t *keys, size_t key_count);

#endif
