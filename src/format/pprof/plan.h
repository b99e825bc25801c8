/* The sample types under which a profile is written. */
#ifndef FG_FORMAT_PPROF_PLAN_H
#define FG_FORMAT_PPROF_PLAN_H

#include "fg/format/pprof.h"

struct fg_pprof_column {
    const char *type;
    const char *unit;
};

/* The texts last as long as the profile's facts. */
struct fg_pprof_plan {
    struct fg_pprof_column weights;
    fg_weight step; /* the weight of a value of 1 */

    struct fg_pprof_column period_type;
    int64_t period;       /* 0 if unknown */
    bool has_time_column; /* a second value, of the period's type: the first times the period */

    int64_t start; /* nanoseconds since 1970, or 0 */
};

/* The whole number nearest to `weight`, in steps. */
static inline fg_weight fg_pprof_steps(fg_weight weight, fg_weight step)
{
    return (weight + step / 2) / step;
}

/* Fails if pprof cannot hold the profile. */
bool fg_pprof_plan(const struct fg_profile *profile, const struct fg_pprof_options *options,
                   const struct fg_log *log, struct fg_pprof_plan *plan, struct fg_error *error);

#endif
