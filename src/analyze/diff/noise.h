/* What a run's facts say about the error of its weights. */
#ifndef FG_ANALYZE_DIFF_NOISE_H
#define FG_ANALYZE_DIFF_NOISE_H

#include "runs.h"

/* Weights here are in the run's own unit. */
struct fg_noise {
    double grain;     /* the variance of a sampled weight, over that weight; 0 if not known */
    double missing;   /* what the run did but its stacks do not show */
    double unsampled; /* the part of that which every run measured, and so adds to the whole */
    bool times_waits; /* so they have no sampling error, and say nothing of their variation */
};

struct fg_noise fg_noise_of(const struct fg_diff *diff, const struct fg_diff_run *run);

/* Adds the reason why no change can be told from noise, if there is one. */
void fg_describe_obstacle(struct fg_buffer *text, const struct fg_diff *diff);

#endif
