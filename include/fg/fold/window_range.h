/* Applies --from and --to to the windows that fg-fold --every wrote earlier. */
#ifndef FG_FOLD_WINDOW_RANGE_H
#define FG_FOLD_WINDOW_RANGE_H

#include "fg/fold/fold.h"

/* Set the bounds as for fg-fold, and zero the rest. */
struct fg_window_range {
    struct fg_time_bound from;
    struct fg_time_bound to;

    bool has_begun;
    uint64_t dates[2];     /* of the bounds that are on the clock */
    bool has_straddled[2]; /* and that has been reported */
    bool has_kept;
    bool has_timed; /* a window after the first sample has been seen, so these are set: */
    int64_t earliest;
    int64_t latest;
};

static inline bool fg_window_range_is_set(const struct fg_window_range *range)
{
    return range->from.is_set || range->to.is_set;
}

/* Sets whether any of the window with these `facts` lies in the range. Logs the days and zones that
 * were assumed, and a bound that lies inside a window. Fails if the facts are not a window's, or
 * have no date when a bound needs one. */
bool fg_window_range_holds(struct fg_window_range *range, const struct fg_facts *facts,
                           const struct fg_log *log, bool *is_inside, struct fg_error *error);

/* Logs where the windows were, if none was in the range. Returns whether it did. */
bool fg_window_range_log_miss(const struct fg_window_range *range, const struct fg_log *log);

#endif
