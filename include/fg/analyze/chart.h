/* A time-ordered profile arranged as a flame chart, and the time at each place in it. */
#ifndef FG_ANALYZE_CHART_H
#define FG_ANALYZE_CHART_H

#include "fg/profile/profile.h"

/* A stretch of the chart over which time runs evenly. All three are FG_AFTER weights. */
struct fg_time_segment {
    fg_weight start; /* from the chart's left edge */
    fg_weight length;
    fg_weight time; /* at its start; 0 exactly where the axis starts or restarts */
};

/* From left to right. Time jumps from one to the next where stacks were taken out, and there is no
 * segment over the place to which they were moved. */
struct fg_time_segments {
    struct fg_time_segment *items;
    size_t count;
    size_t capacity;
};

struct fg_chart {
    struct fg_profile *rearranged; /* with the same name ids; NULL if nothing was moved */
    fg_weight moved_weight;
    struct fg_time_segments segments;
};

/* `profile` is in time order, with callers first. A brief stretch of [truncated] or [unsampled]
 * that would cut a box in two is moved to the end of the mark's caller, which is usually the
 * thread. No stack changes. Time restarts at each first frame if those are threads. The caller
 * destroys the profile and frees the segments. */
struct fg_chart fg_chart_of(const struct fg_profile *profile);

#endif
