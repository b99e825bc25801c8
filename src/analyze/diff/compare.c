/* Computes each function's change and its confidence interval, as METHOD in fg-diff(1) describes.
 * The variance is that of sampling plus that between runs, with Student's t and Bonferroni's
 * correction. All figures are fractions: of the baseline's total, or when shares are compared of
 * each run's own. */
#include <math.h>

#include "speed.h"
#include "student.h"

/* The family-wise error rate: the chance of any false finding in a whole report. */
#define FAMILY_RISK 0.05

/* The whole profile's part of that. It is fixed, so that the most important test does not lose
 * power as the number of functions grows. */
#define WHOLE_RISK 0.01

/* 5% on the one side that matters to a gate. */
#define RESOLUTION_RISK 0.10

/* One quantity, over the runs of one side. */
struct run_series {
    double mean;
    double squares;  /* of the deviations from it */
    double sampling; /* the sum of the runs' sampling variances */
};

struct two_series {
    struct run_series sides[FG_SIDE_COUNT];
};

struct side_statistics {
    double runs;
    double sample_weight;               /* of the mean run; none where waits were timed */
    double missing;                     /* what the mean run did but its stacks do not show */
    double unsampled;                   /* the part of that which every run measured */
    double unseen[FG_EXTENT_TOTAL + 1]; /* by extent: under [truncated] or [unsampled] */
    double run_variation; /* the variance between runs beyond sampling, over the squared mean */
};

struct comparer {
    const struct fg_diff *diff;
    struct fg_comparison *comparison;
    const struct fg_speed *speed; /* NULL to compare the weights as they were measured */
    struct side_statistics sides[FG_SIDE_COUNT];
    size_t name_count;
    struct two_series *parts; /* indexed by fg_part_of */
    struct fg_student for_whole;
    struct fg_student for_functions;
    struct fg_student single;
};

/* How the weights of the run being read become observations. */
struct run_scale {
    enum fg_side side;
    double ordinal; /* within its side, from 1 */
    double scale;   /* from its weights to fractions */
    double sample_weight;
    bool has_timed_waits;
    bool is_share;
};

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

/* Waits that were timed have no sampling error, and one run says nothing of their variation. */
static bool times_waits(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    const struct fg_facts *facts = fg_profile_facts(run->profile);
    return !is_counted(diff, facts) && (fg_mode_of(facts)->states & FG_STATES_WAITING);
}

/* A weight's variance over that weight, in the run's own unit; 0 if it is not known. */
static double sample_weight_of(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    return times_waits(diff, run) ? running_sample_weight(run) : effective_sample_weight(diff, run);
}

static enum fg_untestable check_testable(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    if (fg_run_fact(run, "partial") > 0)
        return FG_UNTESTABLE_PARTIAL;
    if (fg_run_fact(run, "missing") > 0)
        return FG_UNTESTABLE_MISSING_STACKS;
    if (!diff->options.compares_shares && fg_facts_get(&diff->measure, "rate") &&
        fg_run_fact(run, "rate") == 0)
        return FG_UNTESTABLE_NO_RATE;
    if (times_waits(diff, run) && (diff->counts[FG_BEFORE] < 2 || diff->counts[FG_AFTER] < 2))
        return FG_UNTESTABLE_TIMED_WAITS;
    if (sample_weight_of(diff, run) != 0)
        return FG_TESTABLE;
    if (fg_run_fact(run, "of") > 0)
        return FG_UNTESTABLE_FILTERED;
    return may_be_counted(diff, fg_profile_facts(run->profile)) ? FG_UNTESTABLE_NO_UNIT
                                                                : FG_UNTESTABLE_NO_COUNT;
}

/* Poisson for an amount, and binomial for a share. One sample is added, so that a count of zero or
 * a share of 100% still has an error. */
static double sampling_variance(double value, double sample_weight, bool is_share)
{
    return sample_weight * (value + sample_weight) *
           (is_share ? fmax(1 - value, 0) + sample_weight : 1);
}

static struct two_series *part_of(const struct comparer *comparer, fg_name name,
                                  enum fg_extent extent)
{
    return &comparer->parts[fg_part_of(name, extent)];
}

static void observe(struct two_series *quantity, const struct run_scale *reading, fg_weight weight,
                    struct fg_wait wait)
{
    struct run_series *series = &quantity->sides[reading->side];
    double value = fg_weight_to_double(weight) * reading->scale;
    double step = value - series->mean;
    series->mean += step / reading->ordinal;
    series->squares += step * (value - series->mean);
    if (reading->has_timed_waits)
        value = fg_weight_to_double(weight - fg_wait_total(wait)) * reading->scale;
    series->sampling += sampling_variance(value, reading->sample_weight, reading->is_share);
}

/* By the names of the comparison, all of which are known by now. */
static struct fg_function_weight *weigh_functions(struct comparer *comparer,
                                                  const struct fg_profile *profile)
{
    struct fg_diff_options options = comparer->diff->options;
    struct fg_profile *names = comparer->comparison->names;
    if (fg_diff_renames(options)) {
        /* Two names that become one may share a stack, so their totals cannot simply be added. */
        FG_AUTO_PROFILE struct fg_profile *renamed = fg_profile_create_like(names);
        struct fg_error unused; /* the same weights fitted before */
        fg_diff_copy(profile, options, 1, renamed, FG_AFTER, &unused);
        return fg_functions_of(renamed);
    }
    FG_AUTO_FREE fg_name *map = fg_diff_map_names(profile, options, names);
    FG_AUTO_FREE struct fg_function_weight *own = fg_functions_of(profile);
    struct fg_function_weight *weights = fg_allocate(comparer->name_count, sizeof(*weights));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        weights[map[name]] = own[name];
    return weights;
}

/* From the run's weights to fractions. Between the runs of one side, which are of one program, the
 * totals measure the machine's speed. */
static double scale_of(const struct comparer *comparer, const struct fg_diff_run *run)
{
    const struct fg_diff *diff = comparer->diff;
    if (diff->options.compares_shares)
        return 1 / run->total;
    if (!comparer->speed)
        return run->scale / diff->baseline;
    double slowdown = run->side == FG_AFTER ? comparer->speed->slowdown : 1;
    return diff->totals[run->side] / run->total / slowdown / diff->baseline;
}

static void read_run(struct comparer *comparer, const struct fg_diff_run *run)
{
    const struct fg_diff *diff = comparer->diff;
    struct side_statistics *side = &comparer->sides[run->side];
    bool is_share = diff->options.compares_shares;
    double scale = scale_of(comparer, run);
    /* The ptrace backend samples waits too, instead of timing them. */
    bool is_timed =
        times_waits(diff, run) && !fg_facts_is(fg_profile_facts(run->profile), "backend", "ptrace");
    struct run_scale reading = {run->side, ++side->runs, scale, sample_weight_of(diff, run) * scale,
                                is_timed,  is_share};
    double count = (double)diff->counts[run->side];
    side->sample_weight += is_timed ? 0 : reading.sample_weight / (count * count);
    double missing =
        fg_run_fact(run, "lost") + fg_run_fact(run, "unsampled") + filtered_out(diff, run);
    side->missing += missing * scale / count;
    /* Unsampled time grows on a busy machine too, so it is left out when adjusting for speed. */
    double unsampled =
        diff->knows_unsampled && !comparer->speed ? fg_run_fact(run, "unsampled") : 0;
    side->unsampled += unsampled * scale / count;
    comparer->comparison->has_timed_waits |= times_waits(diff, run);

    FG_AUTO_FREE struct fg_function_weight *weights = weigh_functions(comparer, run->profile);
    struct fg_wait waits = {0};
    for (fg_name name = 0; name < comparer->name_count; name++) {
        const struct fg_function_weight *own = &weights[name];
        observe(part_of(comparer, name, FG_EXTENT_SELF), &reading, own->self, own->self_wait);
        if (name > 0)
            observe(part_of(comparer, name, FG_EXTENT_TOTAL), &reading, own->total,
                    own->total_wait);
        fg_wait_add(&waits, own->self_wait);
    }
    observe(&comparer->parts[FG_WHOLE_PART], &reading,
            fg_profile_total(run->profile, FG_AFTER) + fg_nearest_weight(unsampled), waits);
}

/* The variance between runs that sampling does not explain. By chance it may be negative. */
static double excess_variance(const struct run_series *series, double runs)
{
    return series->squares / (runs - 1) - series->sampling / runs;
}

/* A few runs of one function may agree by luck, so each is assumed to vary at least as much as
 * the functions do together. */
static void estimate_run_variation(struct comparer *comparer, enum fg_side side)
{
    double runs = comparer->sides[side].runs;
    if (runs < 2)
        return;
    double excess = 0;
    double squares = 0;
    for (fg_name name = 0; name < comparer->name_count; name++) {
        const struct run_series *series = &part_of(comparer, name, FG_EXTENT_SELF)->sides[side];
        if (series->mean == 0)
            continue;
        excess += excess_variance(series, runs);
        squares += series->mean * series->mean;
    }
    comparer->sides[side].run_variation = fmax(excess / squares, 0);
}

/* The variance that the differences between runs add to a change, and its own uncertainty as the
 * denominator of Satterthwaite's formula. A side of one run is taken to vary as the other does. */
static double run_variance(const struct comparer *comparer, const struct two_series *quantity,
                           double *uncertainty)
{
    double variance = 0;
    *uncertainty = 0;
    for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
        const struct side_statistics *side = &comparer->sides[i];
        const struct run_series *series = &quantity->sides[i];
        if (side->runs < 2)
            continue;
        double excess = fmax(excess_variance(series, side->runs),
                             side->run_variation * series->mean * series->mean);
        double part = excess / side->runs + (comparer->sides[1 - i].runs < 2 ? excess : 0);
        variance += part;
        *uncertainty += part * part / (side->runs - 1);
    }
    /* With as many runs on each side, unequal variances hardly disturb the pooled test. */
    double runs = comparer->sides[FG_BEFORE].runs;
    if (runs > 1 && runs == comparer->sides[FG_AFTER].runs)
        *uncertainty = variance * variance / (2 * runs - 2);
    return variance;
}

/* The greater of the variance that was seen and the one that no change would give. Where one side
 * has far fewer samples, either alone reports a rare function's noise as a change. */
static double change_sampling_variance(const struct comparer *comparer,
                                       const struct two_series *quantity)
{
    double seen = 0;
    double pooled = 0;
    double sample_weights =
        comparer->sides[FG_BEFORE].sample_weight + comparer->sides[FG_AFTER].sample_weight;
    for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
        seen += quantity->sides[i].sampling / (comparer->sides[i].runs * comparer->sides[i].runs);
        pooled += sample_weights > 0 ? quantity->sides[i].mean *
                                           comparer->sides[1 - i].sample_weight / sample_weights
                                     : 0;
    }
    bool is_share = comparer->diff->options.compares_shares;
    return fmax(seen, sample_weights * pooled * (is_share ? 1 - pooled : 1));
}

/* Weight that one side lacks could all belong to this function, or, for a share, all to others. */
static double possible_bias(const struct comparer *comparer, enum fg_side raised, double other_mean,
                            enum fg_extent extent)
{
    double missing[FG_SIDE_COUNT];
    for (size_t i = 0; i < FG_SIDE_COUNT; i++)
        missing[i] = comparer->sides[i].missing -
                     (extent == FG_EXTENT_WHOLE ? comparer->sides[i].unsampled : 0);
    double diluted = comparer->diff->options.compares_shares ? other_mean : 0;
    return missing[raised] + diluted * missing[1 - raised];
}

/* A truncated stack still has its leaf, so it is lacking only from totals. More weight under such
 * marks than before could conceal as much growth. */
static void weigh_marks(struct comparer *comparer)
{
    for (fg_name name = 0; name < comparer->name_count; name++) {
        enum fg_role role = fg_role_of(fg_profile_text(comparer->comparison->names, name));
        if (role != FG_ROLE_TRUNCATED && role != FG_ROLE_UNSAMPLED)
            continue;
        const struct run_series *marked = part_of(comparer, name, FG_EXTENT_TOTAL)->sides;
        for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
            comparer->sides[i].unseen[FG_EXTENT_TOTAL] += marked[i].mean;
            comparer->sides[i].unseen[FG_EXTENT_SELF] +=
                role == FG_ROLE_UNSAMPLED ? marked[i].mean : 0;
        }
        comparer->comparison->hidden += fmax(marked[FG_AFTER].mean - marked[FG_BEFORE].mean, 0);
    }
}

static void set_interval(struct comparer *comparer, const struct two_series *quantity,
                         struct fg_change *change)
{
    double uncertainty;
    double variance = change_sampling_variance(comparer, quantity) +
                      run_variance(comparer, quantity, &uncertainty);
    if (comparer->speed)
        variance += comparer->speed->variance * change->means[FG_AFTER] * change->means[FG_AFTER];
    double freedom = uncertainty > 0 ? variance * variance / uncertainty : INFINITY;
    struct fg_student *student =
        change->extent == FG_EXTENT_WHOLE ? &comparer->for_whole : &comparer->for_functions;
    double margin = fg_student_critical(student, freedom) * sqrt(variance);
    change->resolution = fg_student_critical(&comparer->single, freedom) * sqrt(variance);
    change->low = change->growth - margin -
                  possible_bias(comparer, FG_BEFORE, change->means[FG_AFTER], change->extent);
    change->high = change->growth + margin +
                   possible_bias(comparer, FG_AFTER, change->means[FG_BEFORE], change->extent);
    if (!change->is_mark) {
        change->low -= comparer->sides[FG_BEFORE].unseen[change->extent];
        change->high += comparer->sides[FG_AFTER].unseen[change->extent];
    }
    if (change->low > 0)
        change->finding = FG_FINDING_GREW;
    else
        change->finding = change->high < 0 ? FG_FINDING_SHRANK : FG_FINDING_NOISE;
}

static bool is_present(const struct two_series *quantity)
{
    return quantity->sides[FG_BEFORE].mean > 0 || quantity->sides[FG_AFTER].mean > 0;
}

static bool calls_nothing(const struct comparer *comparer, fg_name name)
{
    const struct run_series *self = part_of(comparer, name, FG_EXTENT_SELF)->sides;
    const struct run_series *total = part_of(comparer, name, FG_EXTENT_TOTAL)->sides;
    return self[FG_BEFORE].mean == total[FG_BEFORE].mean &&
           self[FG_AFTER].mean == total[FG_AFTER].mean;
}

static void add_change(struct comparer *comparer, struct fg_span text, enum fg_extent extent,
                       fg_name name)
{
    const struct two_series *quantity = part_of(comparer, name, extent);
    if (!is_present(quantity))
        return;
    struct fg_change change = {text, extent, name, .is_mark = fg_role_is_mark(fg_role_of(text))};
    change.repeats_self = extent == FG_EXTENT_TOTAL && calls_nothing(comparer, name);
    for (size_t i = 0; i < FG_SIDE_COUNT; i++)
        change.means[i] = quantity->sides[i].mean;
    change.growth = change.means[FG_AFTER] - change.means[FG_BEFORE];
    /* So that rounding neither shows as a change nor tips one over a limit that it equals. */
    change.growth = round(change.growth * 1e12) / 1e12 + 0.0;
    if (comparer->comparison->untestable == FG_TESTABLE)
        set_interval(comparer, quantity, &change);
    FG_ARRAY_PUSH(&comparer->comparison->changes, change);
}

static int rank(const struct fg_change *change)
{
    if (change->extent == FG_EXTENT_WHOLE)
        return 0;
    return change->finding == FG_FINDING_GREW || change->finding == FG_FINDING_SHRANK ? 1 : 2;
}

static int compare_changes(const void *left, const void *right)
{
    const struct fg_change *a = left;
    const struct fg_change *b = right;
    if (rank(a) != rank(b))
        return rank(a) - rank(b);
    /* A function's own change is the cause; its callers' totals follow from it. */
    if (rank(a) == 1 && a->extent != b->extent)
        return FG_COMPARE(a->extent, b->extent);
    if (fabs(a->growth) != fabs(b->growth))
        return FG_COMPARE(fabs(b->growth), fabs(a->growth));
    if (a->growth != b->growth)
        return FG_COMPARE(b->growth, a->growth);
    return a->extent != b->extent ? FG_COMPARE(a->extent, b->extent)
                                  : fg_span_compare(a->name, b->name);
}

/* All that precedes the address, with its "0x"; empty if the name is not an address. */
static struct fg_span module_of(const struct fg_change *change)
{
    const char *address = fg_span_find(change->name, "0x");
    if (!address || fg_role_of(change->name) != FG_ROLE_UNNAMED)
        return fg_span_of("");
    return fg_span_between(change->name.bytes, address + strlen("0x"));
}

/* Code with no symbols is named by its address, which a new build changes. If one address of a
 * module vanished and another appeared, both beyond noise, the findings about all its addresses are
 * unknown. */
static void check_moved_addresses(struct fg_comparison *comparison)
{
    FG_AUTO_STRINGS struct fg_strings vanished = {0};
    FG_AUTO_STRINGS struct fg_strings appeared = {0};
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (change->finding == FG_FINDING_SHRANK && change->means[FG_AFTER] == 0)
            fg_strings_intern(&vanished, module_of(change));
        if (change->finding == FG_FINDING_GREW && change->means[FG_BEFORE] == 0)
            fg_strings_intern(&appeared, module_of(change));
    }
    for (size_t i = 0; i < comparison->changes.count; i++) {
        struct fg_change *change = &comparison->changes.items[i];
        struct fg_span module = module_of(change);
        if (module.length == 0 || !fg_is_in_set(&vanished, module) ||
            !fg_is_in_set(&appeared, module))
            continue;
        change->finding = FG_FINDING_UNKNOWN;
        if (comparison->moved_address.length == 0)
            comparison->moved_address = change->name;
    }
}

static void list_changes(struct comparer *comparer)
{
    struct fg_comparison *comparison = comparer->comparison;
    bool has_whole = !comparer->diff->options.compares_shares;
    comparison->test_count = has_whole;
    for (fg_name name = 0; name < comparer->name_count; name++) {
        comparison->test_count += is_present(part_of(comparer, name, FG_EXTENT_SELF));
        comparison->test_count += name > 0 && !calls_nothing(comparer, name);
    }
    comparer->for_whole.risk = has_whole ? WHOLE_RISK : 0;
    comparer->for_functions.risk =
        (FAMILY_RISK - comparer->for_whole.risk) / (double)(comparison->test_count - has_whole);
    comparer->single.risk = RESOLUTION_RISK;

    /* The first name is the root's, whose total is the whole. */
    if (has_whole)
        add_change(comparer, fg_span_of("all"), FG_EXTENT_WHOLE, 0);
    add_change(comparer, fg_span_of("[no stack]"), FG_EXTENT_SELF, 0);
    for (fg_name name = 1; name < comparer->name_count; name++) {
        add_change(comparer, fg_profile_text(comparison->names, name), FG_EXTENT_SELF, name);
        add_change(comparer, fg_profile_text(comparison->names, name), FG_EXTENT_TOTAL, name);
    }
    check_moved_addresses(comparison);
    FG_ARRAY_SORT(&comparison->changes, compare_changes);
}

void fg_diff_compare_at(const struct fg_diff *diff, const struct fg_speed *speed,
                        struct fg_comparison *comparison)
{
    struct comparer comparer = {diff, comparison, speed};
    comparison->diff = diff;
    for (size_t i = 0; i < diff->runs.count && comparison->untestable == FG_TESTABLE; i++) {
        comparison->untestable = check_testable(diff, &diff->runs.items[i]);
        comparison->untestable_origin = diff->runs.items[i].origin;
    }
    comparison->names = fg_profile_create();
    for (size_t i = 0; i < diff->runs.count; i++)
        free(fg_diff_map_names(diff->runs.items[i].profile, diff->options, comparison->names));
    comparer.name_count = fg_profile_name_count(comparison->names);
    comparer.parts = fg_allocate(2 * comparer.name_count, sizeof(*comparer.parts));
    for (size_t i = 0; i < diff->runs.count; i++)
        read_run(&comparer, &diff->runs.items[i]);
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++) {
        estimate_run_variation(&comparer, side);
        comparison->sample_weights[side] = comparer.sides[side].sample_weight;
        comparison->unsampled[side] = comparer.sides[side].unsampled;
    }
    comparison->hidden = possible_bias(&comparer, FG_AFTER, 1, FG_EXTENT_WHOLE);
    weigh_marks(&comparer);
    list_changes(&comparer);
    free(comparer.parts);
}

void fg_diff_compare(const struct fg_diff *diff, struct fg_comparison *comparison)
{
    fg_diff_compare_at(diff, NULL, comparison);
}

void fg_comparison_deinit(struct fg_comparison *comparison)
{
    FG_ARRAY_FREE(&comparison->changes);
    fg_profile_destroy(comparison->names);
}
