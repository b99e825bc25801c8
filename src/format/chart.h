/* The order of the samples, kept for a flame chart while their stacks go into a merged tree. */
#ifndef FG_FORMAT_CHART_H
#define FG_FORMAT_CHART_H

#include "fg/profile/profile.h"

struct fg_chart_sample {
    fg_weight weight;
    uint64_t time;
    size_t sequence; /* set by fg_chart_add */
    uint32_t part;   /* likewise */
    uint32_t thread;
    fg_node node;
};

/* Zeroed is empty. */
struct fg_chart {
    FG_ARRAY(struct fg_chart_sample) samples;
    uint32_t part; /* rises with each recording, since their clocks are unrelated */
};

void fg_chart_deinit(struct fg_chart *chart);
void fg_chart_add(struct fg_chart *chart, struct fg_chart_sample sample);

/* Puts `profile`, whose nodes the samples name, in time order, one thread after another. The chart
 * is left with no samples. */
void fg_chart_arrange(struct fg_chart *chart, struct fg_profile *profile);

#endif
