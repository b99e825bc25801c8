/* What the flame graphs of one profile share: each node's callees, and each function's figures. */
#ifndef FG_ANALYZE_CALL_INDEX_H
#define FG_ANALYZE_CALL_INDEX_H

#include "fg/analyze/functions.h"

/* As struct fg_function_weight, for both sides. */
struct fg_function_sides {
    fg_weight self[FG_SIDE_COUNT];
    fg_weight total[FG_SIDE_COUNT];
};

struct fg_call_index {
    const struct fg_profile *profile; /* with callers first */
    struct fg_profile *copy;          /* owns `profile` if the given one was reversed */
    struct fg_tree *tree;
    uint8_t *roles; /* by name */

    /* By node. FG_ROOT ends a list of callees, which is in the order of their ids. */
    fg_node *first_callees;
    fg_node *next_siblings;
    struct fg_wait *waits; /* as fg_waits_of */
    uint8_t *states;       /* as fg_states_of */
    bool *is_waker;        /* as fg_wakers_of */
    fg_weight *starts;     /* the weight of all earlier stacks; NULL unless in time order */

    fg_weight gone; /* in a differential, the weight before of the frames that have none after */
    struct fg_function_sides *functions; /* see fg_call_index_functions */
};

/* `profile` may have no stacks, and does not change while the index is used. */
void fg_call_index_init(struct fg_call_index *index, const struct fg_profile *profile);

/* Does not need the profile any more. A zeroed index may be deinitialised too. */
void fg_call_index_deinit(struct fg_call_index *index);

/* By name. They are summed at the first call, and belong to the index. */
const struct fg_function_sides *fg_call_index_functions(struct fg_call_index *index);

static inline bool fg_call_index_is_waker(const struct fg_call_index *index, fg_node node)
{
    return index->is_waker && index->is_waker[node];
}

#endif
