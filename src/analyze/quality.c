/* Measures a profile's defects, from its facts and from the marks among its frames. */
#include "fg/analyze/quality.h"

#include <math.h>

#include "fg/analyze/functions.h"

/* Sides further apart than this were probably not recorded over the same work. */
#define VERY_DIFFERENT 1.5

static bool are_far_apart(const double values[FG_SIDE_COUNT])
{
    double least = fmin(values[FG_AFTER], values[FG_BEFORE]);
    return least > 0 && fmax(values[FG_AFTER], values[FG_BEFORE]) >= VERY_DIFFERENT * least;
}

struct fg_imbalance fg_imbalance_of(const double totals[FG_SIDE_COUNT],
                                    const double durations[FG_SIDE_COUNT])
{
    if (are_far_apart(totals))
        return (struct fg_imbalance){"total", totals[FG_AFTER] / totals[FG_BEFORE]};
    if (are_far_apart(durations))
        return (struct fg_imbalance){"duration", durations[FG_AFTER] / durations[FG_BEFORE]};
    return (struct fg_imbalance){0};
}

double fg_margin_of_error(double percent, double samples)
{
    return 1.96 * sqrt(percent * (100 - percent)) / sqrt(samples);
}

double fg_running_samples(const struct fg_facts *facts, fg_weight running)
{
    double samples =
        fg_seconds_of(facts, fg_weight_to_double(running)) * fg_facts_get_real(facts, "rate");
    return samples > 0 ? fmax(round(samples), 1) : 0;
}

/* Adds each frame's total to `sums`, by role, and returns the weight that ends in unnamed code. A
 * stack holds each mark at most once. Its first frame is usually a thread's name, so it is not
 * counted as code. Wakers are left out, since their marks say nothing about the wait's stack. */
static fg_weight sum_by_role(const struct fg_profile *profile, const struct fg_tree *tree,
                             enum fg_side side, fg_weight *sums)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    fg_weight unnamed_self = 0;
    bool is_reversed = fg_profile_is_reversed(profile);
    size_t count = fg_profile_node_count(profile);
    FG_AUTO_FREE bool *is_truncated = fg_allocate(count, sizeof(*is_truncated));
    FG_AUTO_FREE bool *is_waker = fg_wakers_of(profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        if (is_waker && is_waker[node])
            continue;
        uint8_t role = roles[fg_profile_name(profile, node)];
        bool is_first = fg_profile_parent(profile, node) == FG_ROOT;
        if (role == FG_ROLE_UNNAMED && !is_reversed)
            unnamed_self += fg_profile_self(profile, node, side);
        else if (role == FG_ROLE_UNNAMED && is_first)
            unnamed_self += fg_tree_total(tree, node, side);
        /* A stack may have a gap in its middle as well as at its root, and counts once. */
        bool is_counted = is_truncated[fg_profile_parent(profile, node)];
        is_truncated[node] = is_counted || role == FG_ROLE_TRUNCATED;
        if (role == FG_ROLE_TRUNCATED && is_counted)
            continue;
        if (!fg_role_is_code(role) || !is_first)
            sums[role] += fg_tree_total(tree, node, side);
    }
    return unnamed_self;
}

static fg_weight counter(const struct fg_facts *facts, enum fg_side side, const char *name)
{
    FG_AUTO_FREE char *key = fg_format("%s%s", side == FG_BEFORE ? FG_BEFORE_PREFIX : "", name);
    fg_weight number = 0;
    return fg_facts_get_number(facts, key, &number) ? number : 0;
}

static struct fg_defect_share share(fg_weight part, fg_weight whole)
{
    return (struct fg_defect_share){part, whole, part > whole / 100};
}

/* Waits that were timed, and events that were counted one by one, have no sampling error. */
static void count_samples(struct fg_quality *quality, const struct fg_facts *facts,
                          fg_weight samples, fg_weight total, fg_weight waiting)
{
    /* Only fg-record times waits, and only it names a backend. */
    bool has_timed_waits = waiting > 0 || fg_facts_get(facts, "backend");
    bool is_counted = fg_counts_samples(facts);
    enum fg_thread_states states = fg_mode_of(facts)->states;
    bool is_wall = states == FG_STATES_ALL;
    if (samples == 0 && is_counted)
        samples = total;
    if ((is_counted || states == FG_STATES_RUNNING || (is_wall && !has_timed_waits)) &&
        samples >= FG_WEIGHT_ONE && samples < fg_weight_of(FG_FAIR_SAMPLES)) {
        quality->few_samples = samples;
        quality->has_overruns = is_counted && samples < total;
    }
    /* In a wall-clock profile the waits may be timed, but the running time is always sampled. */
    fg_weight running = total - FG_MIN(waiting, total);
    double running_samples = fg_running_samples(facts, running);
    if (is_wall && !is_counted && (has_timed_waits || samples == 0) && running > total / 100 &&
        running_samples < FG_FAIR_SAMPLES)
        quality->few_running_samples = running_samples;
}

struct fg_quality fg_quality_of(const struct fg_profile *profile, const struct fg_tree *tree,
                                enum fg_side side)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    fg_weight total = fg_profile_total(profile, side);
    fg_weight sums[FG_ROLE_RUNNABLE + 1] = {0};
    fg_weight unnamed_self = sum_by_role(profile, tree, side, sums);
    fg_weight missing = counter(facts, side, "missing");
    fg_weight lost = counter(facts, side, "lost");
    fg_weight unsampled = counter(facts, side, "unsampled");
    fg_weight stitched = counter(facts, side, "stitched");

    struct fg_quality quality = {.is_partial = counter(facts, side, "partial") > 0};
    struct fg_defect_share *defects = quality.defects;
    defects[FG_DEFECT_MISSING_LINES] = share(missing, total + missing);
    defects[FG_DEFECT_CALLEES_FILTERED] = share(counter(facts, side, "shortened"), total);
    defects[FG_DEFECT_LOST] = share(lost, total + lost);
    defects[FG_DEFECT_UNSAMPLED] = share(unsampled, total + unsampled);
    defects[FG_DEFECT_NO_STACK] = share(sums[FG_ROLE_UNSAMPLED], total);
    defects[FG_DEFECT_TRUNCATED] = share(sums[FG_ROLE_TRUNCATED], total);
    defects[FG_DEFECT_STITCHED] = share(FG_MAX(stitched, sums[FG_ROLE_STITCHED]), total);

    /* In deep stacks the share of unnamed frames is small, even if all the leaves are unnamed. */
    struct fg_defect_share frames =
        share(sums[FG_ROLE_UNNAMED], sums[FG_ROLE_FUNCTION] + sums[FG_ROLE_UNNAMED]);
    if (!frames.is_serious && share(unnamed_self, total).is_serious)
        defects[FG_DEFECT_UNNAMED_LEAVES] = share(unnamed_self, total);
    else
        defects[FG_DEFECT_UNNAMED_FRAMES] = frames;

    count_samples(&quality, facts, counter(facts, side, "samples"), total,
                  sums[FG_ROLE_BLOCKED] + sums[FG_ROLE_RUNNABLE]);
    return quality;
}
