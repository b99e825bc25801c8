/* One slow function drags all its callers over the limit with it, and a function that is called
 * more often all its callees. This picks one for each cause. */
#ifndef FG_ANALYZE_DIFF_OFFENDERS_H
#define FG_ANALYZE_DIFF_OFFENDERS_H

#include "stacks.h"

struct fg_offender {
    const struct fg_change *change;
    fg_node call; /* where it grew the most; FG_ROOT for the whole */
    double share; /* of its growth, in that call */
};

/* `suspects` has, by part, each change that fails the gate, and otherwise NULL. Fills in at most
 * `room` offenders, until no suspect's growth outside them passes `limit`. Returns their number. */
size_t fg_find_offenders(const struct fg_stacks *stacks, const struct fg_change *const *suspects,
                         double limit, struct fg_offender *offenders, size_t room);

#endif
