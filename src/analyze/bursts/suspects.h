/* Picks the few activities that are worth a full scan, in one pass over all the windows. */
#ifndef FG_ANALYZE_BURSTS_SUSPECTS_H
#define FG_ANALYZE_BURSTS_SUSPECTS_H

#include "activities.h"
#include "scan.h"

struct fg_suspect {
    fg_activity activity;
    double samples;            /* in the whole profile */
    struct fg_stretch stretch; /* where it is most concentrated */
    double evidence;           /* of that, against its mean over the whole profile */
};

struct fg_suspects {
    FG_ARRAY(struct fg_suspect) list; /* most evidence first; the caller frees it */
    size_t tried;                     /* activities with enough samples for a deviation */
};

/* `least_rates` is by state: the samples a second that an activity has to reach. */
struct fg_suspects fg_suspects_of(const struct fg_activities *activities,
                                  const struct fg_scan_axis *axis, double sample_weight,
                                  const double least_rates[FG_ACTIVITY_STATES]);

#endif
