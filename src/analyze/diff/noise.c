#include "noise.h"

#include <math.h>

#include "fg/analyze/describe.h"

static bool is_counted(const struct fg_diff *diff, const struct fg_facts *facts)
{
    return fg_facts_is(facts, "unit", "samples") ||
           (diff->options.assumes_counts && !fg_facts_get(facts, "unit") &&
            (!fg_facts_get(&diff->measure, "unit") ||
             fg_facts_is(&diff->measure, "unit", "samples")));
}

/* A sum of independent observations has the variance sum(w^2). A file gives only their mean weight,
 * so where weights vary they are taken to vary as waiting times do, which doubles the variance. */
static double sampled_grain(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    const struct fg_facts *facts = fg_profile_facts(run->profile);
    double samples = fg_run_fact(run, "samples");
    if (samples == 0) {
        /* These two make up for missed ticks with heavier samples, and how often is not known. */
        bool may_overrun = fg_facts_is(facts, "backend", "timer") ||
                           fg_facts_is(facts, "backend", "ptrace") ||
                           fg_facts_is(facts, "backend", "mixed");
        return is_counted(diff, facts) && !may_overrun ? 1 : 0;
    }
    double mean = run->total / samples;
    if (is_counted(diff, facts))
        return fmax(2 * mean - 1, 1);
    if (mean == 1)
        return 1;
    return fg_time_kind(run->profile) ? mean : 2 * mean;
}

/* What a sample of running time weighs, among waits that were timed. */
static double running_grain(const struct fg_diff_run *run)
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
    bool times_waits = !is_counted(diff, facts) && (fg_facts_is(facts, "mode", "wall") ||
                                                    fg_facts_is(facts, "mode", "off-cpu"));
    return (struct fg_noise){
        .grain = times_waits ? running_grain(run) : sampled_grain(diff, run),
        .missing =
            fg_run_fact(run, "lost") + fg_run_fact(run, "unsampled") + filtered_out(diff, run),
        .unsampled = diff->knows_unsampled ? fg_run_fact(run, "unsampled") : 0,
        .times_waits = times_waits,
    };
}

static const char *count_remedy(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    if (fg_run_fact(run, "of") > 0)
        return "a filter keeps the count only where every sample weighs 1, so compare the "
               "unfiltered profiles";
    bool may_be_counts =
        !fg_facts_get(fg_profile_facts(run->profile), "unit") &&
        (!fg_facts_get(&diff->measure, "unit") || fg_facts_is(&diff->measure, "unit", "samples"));
    return may_be_counts ? "give --counts if its weights are numbers of samples"
                         : "its facts line needs samples=N";
}

void fg_describe_obstacle(struct fg_buffer *text, const struct fg_diff *diff)
{
    bool is_repeated = diff->counts[FG_BEFORE] > 1 && diff->counts[FG_AFTER] > 1;
    bool needs_rate = !diff->options.compares_shares && fg_facts_get(&diff->measure, "rate");
    for (size_t i = 0; i < diff->runs.count && text->count == 0; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        struct fg_noise noise = fg_noise_of(diff, run);
        if (fg_run_fact(run, "partial") > 0)
            fg_buffer_printf(text, "%s was cut short; record it again", run->origin);
        else if (fg_run_fact(run, "missing") > 0)
            fg_buffer_printf(text,
                             "stacks are missing from %s, which was cut short or edited; "
                             "record it again, and drop stacks only with fg-filter",
                             run->origin);
        else if (needs_rate && fg_run_fact(run, "rate") == 0)
            fg_buffer_printf(text,
                             "the rate of %s is unknown; add rate=N to its facts line, or "
                             "compare shares with -n",
                             run->origin);
        else if (noise.times_waits && !is_repeated)
            fg_buffer_add_text(text, "waits are timed, not sampled, so one run does not show how "
                                     "they vary; give several a side with --before and --after");
        else if (noise.grain == 0)
            fg_buffer_printf(text, "the sample count of %s is unknown; %s", run->origin,
                             count_remedy(diff, run));
    }
}
