/* Estimates a run's sampling error and unrecorded weight from its facts. */
#include <math.h>

#include "internal.h"

/* Whether the run gives no unit, and no other run gives one but samples. */
static bool may_be_counted(const struct fg_diff *diff, const struct fg_facts *facts)
{
    return !fg_facts_get(facts, "unit") &&
           (!fg_facts_get(&diff->measure, "unit") || fg_counts_samples(&diff->measure));
}

static bool is_counted(const struct fg_diff *diff, const struct fg_facts *facts)
{
    return fg_counts_samples(facts) ||
           (diff->options.assumes_counts && may_be_counted(diff, facts));
}

/* A sum of independent observations has the variance sum(w^2). A file gives only their mean weight,
 * so where weights vary they are taken to vary as waiting times do, which doubles the variance. */
static double effective_sample_weight(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    const struct fg_facts *facts = fg_profile_facts(run->profile);
    double samples = fg_run_fact(run, "samples");
    if (samples == 0) {
        /* Then some samples may weigh more than 1, and how many is not known. */
        bool may_overrun =
            fg_is_user_space_backend(facts) || fg_facts_is(facts, "backend", "mixed");
        return is_counted(diff, facts) && !may_overrun ? 1 : 0;
    }
    double mean = run->total / samples;
    if (is_counted(diff, facts))
        return fmax(2 * mean - 1, 1);
    if (mean == 1)
        return 1;
    return fg_timed_mode_of(facts)->name ? mean : 2 * mean;
}

/* What a sample of running time weighs, among waits that were timed. */
static double running_sample_weight(const struct fg_diff_run *run)
{
    double in_unit = fg_seconds_of(fg_profile_facts(run->profile), 1) * fg_run_fact(run, "rate");
    if (in_unit > 0)
        return 1 / in_unit;
    double samples = fg_run_fact(run, "samples");
    return samples > 0 ? run->total / samples : 0;
}

/* A filter that every run went through defines what is compared. Otherwise it leaves a gap. */
static double filtered_out(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    for (size_t i = 0; i < diff->runs.count; i++)
        if (fg_run_fact(&diff->runs.items[i], "of") == 0)
            return fmax(fg_run_fact(run, "of") - run->total, 0);
    return 0;
}

struct fg_noise fg_noise_of(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    const struct fg_facts *facts = fg_profile_facts(run->profile);
    bool times_waits = !is_counted(diff, facts) && (fg_mode_of(facts)->states & FG_STATES_WAITING);
    return (struct fg_noise){
        .sample_weight =
            times_waits ? running_sample_weight(run) : effective_sample_weight(diff, run),
        .missing =
            fg_run_fact(run, "lost") + fg_run_fact(run, "unsampled") + filtered_out(diff, run),
        .unsampled = diff->knows_unsampled ? fg_run_fact(run, "unsampled") : 0,
        .times_waits = times_waits,
    };
}

enum fg_untestable fg_check_testable(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    struct fg_noise noise = fg_noise_of(diff, run);
    if (fg_run_fact(run, "partial") > 0)
        return FG_UNTESTABLE_PARTIAL;
    if (fg_run_fact(run, "missing") > 0)
        return FG_UNTESTABLE_MISSING_STACKS;
    if (!diff->options.compares_shares && fg_facts_get(&diff->measure, "rate") &&
        fg_run_fact(run, "rate") == 0)
        return FG_UNTESTABLE_NO_RATE;
    if (noise.times_waits && (diff->counts[FG_BEFORE] < 2 || diff->counts[FG_AFTER] < 2))
        return FG_UNTESTABLE_TIMED_WAITS;
    if (noise.sample_weight != 0)
        return FG_TESTABLE;
    if (fg_run_fact(run, "of") > 0)
        return FG_UNTESTABLE_FILTERED;
    return may_be_counted(diff, fg_profile_facts(run->profile)) ? FG_UNTESTABLE_NO_UNIT
                                                                : FG_UNTESTABLE_NO_COUNT;
}
