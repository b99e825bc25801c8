/* Finds where one series of sample counts is far above or below the level around it. */
#ifndef FG_ANALYZE_BURSTS_SCAN_H
#define FG_ANALYZE_BURSTS_SCAN_H

#include "fg/profile/windows.h"

/* The windows that all series share. Time that was not recorded is not counted in `seconds`. A seam
 * between recordings counts as a pause. */
struct fg_scan_axis {
    const struct fg_window *windows;
    size_t count;
    double sample_weight;
    double *seconds;       /* before each window, and after the last */
    double *lost;          /* samples, likewise */
    double *unplaced;      /* [unsampled] ones, likewise; the caller fills it in */
    double *ticks;         /* the `ticks` facts, likewise */
    const double *running; /* the samples that all running time stands for; the caller sets it */
    size_t *begins;        /* by window: the first window after the pause before it */
    size_t *ends;          /* by window: one past the last window before the next pause */
    bool *is_taken;        /* by window: it belongs to an episode that was found earlier */
};

/* `count` is above 0. A sample weighs `sample_weight`. */
void fg_scan_axis_init(struct fg_scan_axis *axis, const struct fg_window *windows, size_t count,
                       double sample_weight);
void fg_scan_axis_deinit(struct fg_scan_axis *axis);

/* The windows from `first` up to `end`. */
struct fg_stretch {
    size_t first;
    size_t end;
};

static inline double fg_stretch_sum(const double *sums, struct fg_stretch stretch)
{
    return sums[stretch.end] - sums[stretch.first];
}

/* What to multiply a stretch's running samples by for the number that were taken. In wall-clock
 * time one can weigh as much as twenty. */
static inline double fg_observed_in(const struct fg_scan_axis *axis, struct fg_stretch stretch)
{
    if (axis->ticks[axis->count] == 0)
        return 1;
    double running = fg_stretch_sum(axis->running, stretch);
    return running > 0 ? fg_stretch_sum(axis->ticks, stretch) / running : 1;
}

/* Adds whole windows on both sides, until each has `reach` seconds or meets a pause. */
struct fg_stretch fg_widen(const struct fg_scan_axis *axis, struct fg_stretch stretch,
                           double reach);

/* `stretch` and the windows that it is compared with, on both sides, up to any pause. */
struct fg_stretch fg_surroundings_of(const struct fg_scan_axis *axis, struct fg_stretch stretch);

/* Adds the windows next to `gap` in which the series is still far below its `usual` samples a
 * second, for up to twice the gap's length on each side, and none that is taken. */
struct fg_stretch fg_extend_gap(const struct fg_scan_axis *axis, const double *sums,
                                struct fg_stretch gap, double usual);

struct fg_scan_question {
    bool is_weighted; /* the series is running time, and not the samples that were taken of it */
    bool seeks_gaps;
    double ratio;      /* of the higher level to the lower, at least */
    double least_rate; /* their difference in samples a second, at least */
    double risk;       /* the accepted probability of finding something in steady work */
};

struct fg_deviation {
    struct fg_stretch stretch;
    double excess;   /* in samples */
    double evidence; /* a log-likelihood ratio */
};

struct fg_deviations {
    struct fg_deviation *items;
    size_t count;
    size_t capacity;
};

/* A deviation of fewer samples is not worth a reader's time, even if it is no accident. */
#define FG_LEAST_EXCESS 6

/* A deviation is at most this part of the recording; anything longer is a phase. */
#define FG_LONGEST_PART 0.25

/* `sums` has the samples before each window, and after the last. Returns the deviations, earliest
 * first and outside the taken windows; or none, if together they could be chance. The caller frees
 * the array. */
struct fg_deviations fg_scan(const struct fg_scan_axis *axis, const double *sums,
                             const struct fg_scan_question *question);

#endif
