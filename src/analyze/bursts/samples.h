/* Series of sample counts. Each has the samples before each window, and after the last. */
#ifndef FG_ANALYZE_BURSTS_SAMPLES_H
#define FG_ANALYZE_BURSTS_SAMPLES_H

#include "activities.h"
#include "scan.h"

/* What one sample weighs. A wait counts as the samples that the same running time would have had.
 */
double fg_sample_weight_of(const struct fg_profile *profile, const struct fg_window *windows,
                           size_t count);

/* The series of the chosen stacks; NULL chooses those that ran. A sample that stands for missed
 * timer ticks is spread back over them, at `thread_rate` a second. The caller frees it. */
double *fg_sum_samples(const struct fg_scan_axis *axis, const struct fg_activities *activities,
                       const bool *is_chosen, double thread_rate);

/* Fills in the axis' `unplaced`. */
void fg_sum_unplaced(struct fg_scan_axis *axis, const struct fg_activities *activities);

/* Turns a series of running time into the samples that were taken of it. `ticks` cannot tell whose
 * they were in a long window, so where many are heavy, each line there counts as one at most. */
void fg_count_observations(const struct fg_scan_axis *axis, const bool *is_chosen,
                           bool are_windows_long, double *sums);

#endif
