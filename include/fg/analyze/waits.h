/* How much of each frame's total was spent off the CPU: the weight of its stacks that hold
 * [blocked] or [runnable], at either end. */
#ifndef FG_ANALYZE_WAITS_H
#define FG_ANALYZE_WAITS_H

#include "fg/analyze/frame_name.h"

static inline bool fg_role_is_state(uint8_t role)
{
    return role == FG_ROLE_BLOCKED || role == FG_ROLE_RUNNABLE;
}

struct fg_wait {
    fg_weight blocked;
    fg_weight runnable;
};

/* By node, for FG_AFTER; NULL if no stack has either mark. The caller frees the array. */
struct fg_wait *fg_waits_of(const struct fg_profile *profile);

#endif
