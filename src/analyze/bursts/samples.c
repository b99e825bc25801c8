/* Turns the weights of windows into the counts of samples that a scan needs. */
#include "samples.h"

#include <math.h>

#include "fg/profile/modes.h"

/* For waits in a profile that has no rate. */
#define DEFAULT_RATE 99

/* Few samples are heavy if there are this many for each period of running time. */
#define FEW_HEAVY 0.7

static double lightest_run(const struct fg_window *windows, size_t count)
{
    fg_weight lightest = FG_WEIGHT_LIMIT;
    for (size_t i = 0; i < count; i++)
        for (size_t run = 0; run < windows[i].run_count; run++)
            if (windows[i].runs[run].weights[FG_AFTER] > 0)
                lightest = FG_MIN(lightest, windows[i].runs[run].weights[FG_AFTER]);
    return fg_weight_to_double(lightest);
}

double fg_sample_weight_of(const struct fg_profile *profile, const struct fg_window *windows,
                           size_t count)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    if (fg_counts_samples(facts))
        return 1;
    double rate = fg_facts_get_real(facts, "rate");
    double unit_seconds = fg_seconds_of(facts, 1);
    if (unit_seconds > 0 && (rate > 0 || fg_mode_of(facts)->states & FG_STATES_WAITING))
        return 1 / (unit_seconds * (rate > 0 ? rate : DEFAULT_RATE));
    double samples = fg_facts_get_real(facts, "samples");
    return samples > 0 ? fg_weight_to_double(fg_profile_total(profile, FG_AFTER)) / samples
                       : lightest_run(windows, count);
}

double *fg_sum_samples(const struct fg_scan_axis *axis, const struct fg_activities *activities,
                       const bool *is_chosen, double thread_rate)
{
    bool counts_samples = fg_counts_samples(fg_profile_facts(activities->profile));
    double *sums = fg_allocate(axis->count + 1, sizeof(*sums));
    double earlier = 0;
    for (size_t i = axis->count; i-- > 0;) {
        const struct fg_window *window = &axis->windows[i];
        fg_weight all = 0;
        fg_weight chosen = 0;
        for (const struct fg_run *run = window->runs; run < window->runs + window->run_count;
             run++) {
            all += run->weights[FG_AFTER];
            if (is_chosen ? is_chosen[run->node]
                          : activities->nodes[run->node].state == FG_ACTIVITY_RUNNING)
                chosen += run->weights[FG_AFTER];
        }
        double samples = chosen > 0 ? fg_weight_to_double(chosen) / axis->sample_weight : 0;
        double missed = 0;
        if (counts_samples && samples > 0 && window->samples > 0)
            missed = fmax(0, fmin(samples - 1, fg_weight_to_double(all) - window->samples));
        double ticks = thread_rate * (double)window->length / FG_SECOND;
        double spread = fmin(earlier + missed, ticks);
        earlier += missed - spread;
        sums[i + 1] = samples - missed + spread;
    }
    for (size_t i = 0; i < axis->count; i++)
        sums[i + 1] += sums[i];
    return sums;
}

void fg_sum_unplaced(struct fg_scan_axis *axis, const struct fg_activities *activities)
{
    for (size_t i = 0; i < axis->count; i++) {
        const struct fg_window *window = &axis->windows[i];
        axis->unplaced[i + 1] = axis->unplaced[i];
        for (const struct fg_run *run = window->runs; run < window->runs + window->run_count; run++)
            if (activities->nodes[run->node].state == FG_ACTIVITY_UNPLACED)
                axis->unplaced[i + 1] +=
                    fg_weight_to_double(run->weights[FG_AFTER]) / axis->sample_weight;
    }
}

void fg_count_observations(const struct fg_scan_axis *axis, const bool *is_chosen,
                           bool are_windows_long, double *sums)
{
    bool counts_lines =
        are_windows_long && fg_observed_in(axis, (struct fg_stretch){0, axis->count}) < FEW_HEAVY;
    double before = 0;
    for (size_t i = 0; i < axis->count; i++) {
        double samples =
            (sums[i + 1] - before) * fg_observed_in(axis, (struct fg_stretch){i, i + 1});
        double lines = 0;
        for (size_t run = 0; counts_lines && run < axis->windows[i].run_count; run++)
            lines += is_chosen[axis->windows[i].runs[run].node];
        before = sums[i + 1];
        sums[i + 1] = sums[i] + (counts_lines ? fmin(samples, lines) : samples);
    }
}
