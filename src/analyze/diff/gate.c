/* The regression gate: it passes only what it could have failed. */
#include "fg/analyze/diff.h"

/* One slow function drags all its callers over the limit with it. */
#define OFFENDERS_SHOWN 20

static const char *const subjects[] = {
    [FG_EXTENT_WHOLE] = "the whole profile",
    [FG_EXTENT_SELF] = "the self weight of ",
    [FG_EXTENT_TOTAL] = "the total of ",
};

static char *describe(const struct fg_change *change)
{
    int length = change->extent == FG_EXTENT_WHOLE ? 0 : (int)change->name.length;
    return fg_format("%s%.*s", subjects[change->extent], length, change->name.bytes);
}

static size_t name_offenders(const struct fg_comparison *comparison, double limit,
                             const struct fg_log *log)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (change->finding != FG_FINDING_GREW || change->growth <= limit || change->repeats_self ||
            change->is_mark || ++count > OFFENDERS_SHOWN)
            continue;
        FG_AUTO_FREE char *subject = describe(change);
        fg_log(log, "regression: %s grew by %.2f%% of the baseline (%.2f%% to %.2f%%)", subject,
               100 * change->growth, 100 * change->low, 100 * change->high);
    }
    if (count > OFFENDERS_SHOWN)
        fg_log(log, "and %zu more", count - OFFENDERS_SHOWN);
    if (count > 0 && comparison->has_single_runs)
        fg_log(log, "with one run a side, a busier machine looks like a regression too; "
                    "give several runs with --before and --after");
    return count;
}

static bool is_conclusive(const struct fg_comparison *comparison, double limit,
                          const struct fg_log *log)
{
    const struct fg_change *largest = comparison->changes.items;
    const struct fg_change *vaguest = largest;
    for (size_t i = 1; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (!change->is_mark && (largest->is_mark || change->growth > largest->growth))
            largest = change;
        vaguest = change->resolution > vaguest->resolution ? change : vaguest;
    }
    FG_AUTO_FREE char *subject = describe(vaguest->resolution > limit ? vaguest : largest);
    if (comparison->doubt.count > 0)
        fg_log(log, "cannot judge: %.*s", FG_SPAN_ARGUMENTS(fg_buffer_span(&comparison->doubt)));
    else if (vaguest->resolution > limit)
        fg_log(log,
               "cannot judge: too few samples or runs to see a change of %g%%, as %s is known "
               "only to within %.2f%%; record for longer, or give more runs",
               100 * limit, subject, 100 * vaguest->resolution);
    else if (largest->growth > limit)
        fg_log(log,
               "cannot judge: %s grew by %.2f%% of the baseline, but that may be noise or "
               "incomplete stacks "
               "(%.2f%% to %.2f%%); record for longer, or give more runs",
               subject, 100 * largest->growth, 100 * largest->low, 100 * largest->high);
    else if (largest->growth + comparison->hidden > limit)
        fg_log(log,
               "cannot judge: weight that was lost, not sampled, truncated, or filtered from only "
               "some "
               "runs could hide a further growth of %.2f%% of the baseline",
               100 * comparison->hidden);
    else
        return true;
    return false;
}

enum fg_verdict fg_diff_judge(const struct fg_comparison *comparison, double percent,
                              const struct fg_log *log)
{
    if (comparison->obstacle.count > 0) {
        fg_log(log, "cannot judge: %.*s", FG_SPAN_ARGUMENTS(fg_buffer_span(&comparison->obstacle)));
        return FG_VERDICT_UNDECIDED;
    }
    if (name_offenders(comparison, percent / 100, log) > 0)
        return FG_VERDICT_REGRESSED;
    return is_conclusive(comparison, percent / 100, log) ? FG_VERDICT_PASSED : FG_VERDICT_UNDECIDED;
}
