/* The rows of fg-top --by: the weight of each module, source file, thread or process. */
#ifndef FG_ANALYZE_GROUPS_H
#define FG_ANALYZE_GROUPS_H

#include "fg/analyze/top.h"
#include "fg/base/strings.h"

struct fg_groups {
    struct fg_strings names; /* by the `name` of a row */
    struct fg_top_table table;
    fg_weight unknown; /* the self weight of the frames that do not say which group they are in */
};

/* Groups by the `grouping` of the options. `groups` starts zeroed. Fails, saying how to get them,
 * if the frames have no modules, files or arguments. */
bool fg_top_groups(const struct fg_top *top, struct fg_groups *groups, struct fg_error *error);
void fg_groups_deinit(struct fg_groups *groups);

#endif
