/* Runs a cumulative sum (CUSUM) for every activity at once. An activity's sum is brought up to date
 * only when it occurs, so the time is in proportion to the frames of the input. */
#include "suspects.h"

#include <math.h>

/* The sum rises while an activity is above this many times its mean, and this part of its least
 * rate. */
#define MEAN_FACTOR 2.5
#define LEAST_FACTOR 0.7

struct cusum {
    struct fg_suspect best;
    double rate; /* that the sum falls at; 0 if the activity has too few samples to matter */
    double gain;
    double samples;
    size_t end; /* of the windows that are counted */
    double peak;
    double peak_samples;
    struct fg_stretch peak_stretch;
};

static void restart(struct cusum *sum, const struct fg_scan_axis *axis, size_t window)
{
    double part = fg_stretch_sum(axis->seconds, sum->peak_stretch) / axis->seconds[axis->count];
    if (sum->peak > 0 && sum->peak_samples >= FG_LEAST_EXCESS && part <= FG_LONGEST_PART) {
        double expected = sum->best.samples * part;
        double evidence = sum->peak_samples * (log(sum->peak_samples / expected) - 1) + expected;
        if (evidence > sum->best.evidence) {
            sum->best.evidence = evidence;
            sum->best.stretch = sum->peak_stretch;
        }
    }
    sum->gain = sum->samples = sum->peak = 0;
    sum->peak_stretch = (struct fg_stretch){window, window};
}

static void add_samples(struct cusum *sum, const struct fg_scan_axis *axis, size_t window,
                        double samples)
{
    if (sum->end <= window) {
        sum->gain -= sum->rate * (axis->seconds[window] - axis->seconds[sum->end]);
        if (sum->gain <= 0 || sum->gain < sum->peak - fmax(FG_LEAST_EXCESS, sum->rate / 10))
            restart(sum, axis, window);
        sum->gain -= sum->rate * (axis->seconds[window + 1] - axis->seconds[window]);
        sum->end = window + 1;
    }
    sum->gain += samples;
    sum->samples += samples;
    if (sum->gain > sum->peak) {
        sum->peak = sum->gain;
        sum->peak_samples = sum->samples;
        sum->peak_stretch.end = sum->end;
    }
}

static int compare_suspects(const void *left, const void *right)
{
    const struct fg_suspect *a = left;
    const struct fg_suspect *b = right;
    return a->evidence != b->evidence ? FG_COMPARE(b->evidence, a->evidence)
                                      : FG_COMPARE(a->activity, b->activity);
}

static void add_window(struct cusum *sums, const struct fg_activities *activities,
                       const struct fg_scan_axis *axis, size_t index, double sample_weight)
{
    const struct fg_window *window = &axis->windows[index];
    for (size_t i = 0; i < window->run_count; i++) {
        fg_node stack = window->runs[i].node;
        double samples = fg_weight_to_double(window->runs[i].weights[FG_AFTER]) / sample_weight;
        if (activities->nodes[stack].state == FG_ACTIVITY_RUNNING)
            samples *= fg_observed_in(axis, (struct fg_stretch){index, index + 1});
        FG_FOR_EACH_CODE_FRAME (frame, activities, stack) {
            struct cusum *sum = &sums[fg_activity_at(activities, frame, stack)];
            if (sum->rate > 0 && activities->nodes[frame].is_outermost)
                add_samples(sum, axis, index, samples);
        }
    }
}

struct fg_suspects fg_suspects_of(const struct fg_activities *activities,
                                  const struct fg_scan_axis *axis, double sample_weight,
                                  const double least_rates[FG_ACTIVITY_STATES])
{
    FG_CLEANUP(fg_activity_totals_deinit) struct fg_activity_totals whole;
    fg_activity_totals_init(&whole, activities);
    for (size_t i = 0; i < axis->count; i++)
        fg_activity_totals_add(&whole, activities, &axis->windows[i]);
    fg_activity_totals_finish(&whole, activities);

    struct fg_suspects suspects = {0};
    FG_AUTO_FREE struct cusum *sums = fg_allocate(activities->count, sizeof(*sums));
    for (fg_activity activity = 0; activity < activities->count; activity++) {
        double samples = whole.by_activity[activity] / sample_weight;
        if (samples < FG_LEAST_EXCESS)
            continue;
        sums[activity].best = (struct fg_suspect){activity, samples};
        sums[activity].rate = fmax(MEAN_FACTOR * samples / whole.seconds,
                                   LEAST_FACTOR * least_rates[activity % FG_ACTIVITY_STATES]);
        suspects.tried++;
    }
    for (size_t i = 0; i < axis->count; i++)
        add_window(sums, activities, axis, i, sample_weight);

    for (fg_activity activity = 0; activity < activities->count; activity++) {
        if (sums[activity].rate == 0)
            continue;
        restart(&sums[activity], axis, 0);
        if (sums[activity].best.evidence >= log((double)axis->count))
            FG_ARRAY_PUSH(&suspects.list, sums[activity].best);
    }
    FG_ARRAY_SORT(&suspects.list, compare_suspects);
    return suspects;
}
