/* Each function's change, and its error. All figures are fractions: of the baseline's total, or
 * when shares are compared of each run's own. */
#include <math.h>

#include "fg/analyze/functions.h"
#include "moved.h"
#include "noise.h"
#include "speed.h"
#include "student.h"

/* The chance of any false finding in a whole report. */
#define FAMILY_RISK 0.05

/* The whole profile's part of that. The question that matters most should not grow harder to answer
 * with the number of functions. */
#define WHOLE_RISK 0.01

/* 5% on the one side that matters to a gate. */
#define RESOLUTION_RISK 0.10

/* One quantity, over the runs of one side. */
struct series {
    double mean;
    double squares;  /* of the deviations from it */
    double sampling; /* the sum of the runs' sampling variances */
};

struct quantity {
    struct series sides[FG_SIDE_COUNT];
};

struct function {
    struct quantity self;
    struct quantity total;
};

struct side {
    double runs;
    double grain;                       /* of the mean run; none where waits were timed */
    double missing;                     /* from the mean run */
    double unsampled;                   /* the part of that which was measured */
    double unseen[FG_EXTENT_TOTAL + 1]; /* by extent: under marks that hide whose it is */
    double drift; /* the variance between runs beyond sampling, over the squared mean */
};

struct study {
    const struct fg_diff *diff;
    struct fg_comparison *comparison;
    const struct fg_speed *speed; /* NULL to compare the weights as they were measured */
    struct side sides[FG_SIDE_COUNT];
    struct quantity whole;
    FG_ARRAY(struct function) functions; /* by name */
    struct fg_student for_whole;
    struct fg_student for_functions;
    struct fg_student single;
};

/* The run being read. */
struct reading {
    enum fg_side side;
    double ordinal; /* within its side, from 1 */
    double scale;   /* from its weights to fractions */
    double grain;
    bool has_timed_waits;
    bool is_share;
};

/* Poisson for an amount, and binomial for a share. One more sample is supposed, since to have seen
 * none, or nothing else, is not certainty. */
static double sampling_variance(double value, double grain, bool is_share)
{
    return grain * (value + grain) * (is_share ? fmax(1 - value, 0) + grain : 1);
}

static void observe(struct quantity *quantity, const struct reading *reading, fg_weight weight,
                    struct fg_wait wait)
{
    struct series *series = &quantity->sides[reading->side];
    double value = fg_weight_to_double(weight) * reading->scale;
    double step = value - series->mean;
    series->mean += step / reading->ordinal;
    series->squares += step * (value - series->mean);
    if (reading->has_timed_waits)
        value = fg_weight_to_double(weight - wait.blocked - wait.runnable) * reading->scale;
    series->sampling += sampling_variance(value, reading->grain, reading->is_share);
}

/* By the names of the comparison, all of which are known by now. */
static struct fg_function_weight *weigh_functions(struct study *study,
                                                  const struct fg_profile *profile)
{
    struct fg_diff_options options = study->diff->options;
    struct fg_profile *names = study->comparison->names;
    if (fg_diff_renames(options)) {
        /* Two names that become one may share a stack, so their totals cannot simply be added. */
        FG_AUTO_PROFILE struct fg_profile *renamed = fg_profile_create_like(names);
        struct fg_error unused; /* the same weights fitted before */
        fg_diff_copy(profile, options, 1, renamed, FG_AFTER, &unused);
        return fg_functions_of(renamed, FG_AFTER);
    }
    FG_AUTO_FREE fg_name *map = fg_diff_map_names(profile, options, names);
    FG_AUTO_FREE struct fg_function_weight *own = fg_functions_of(profile, FG_AFTER);
    struct fg_function_weight *weights = fg_allocate(study->functions.count, sizeof(*weights));
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        weights[map[name]] = own[name];
    return weights;
}

/* From the run's weights to fractions. Between the runs of one side, which are of one program, the
 * totals tell the machine's speed. */
static double scale_of(const struct study *study, const struct fg_diff_run *run)
{
    const struct fg_diff *diff = study->diff;
    if (diff->options.compares_shares)
        return 1 / run->total;
    if (!study->speed)
        return run->scale / diff->baseline;
    double slowdown = run->side == FG_AFTER ? study->speed->slowdown : 1;
    return diff->totals[run->side] / run->total / slowdown / diff->baseline;
}

static void read_run(struct study *study, const struct fg_diff_run *run)
{
    const struct fg_diff *diff = study->diff;
    struct fg_noise noise = fg_noise_of(diff, run);
    struct side *side = &study->sides[run->side];
    bool is_share = diff->options.compares_shares;
    double scale = scale_of(study, run);
    /* The ptrace backend finds a thread waiting as it finds one running, by sampling. */
    bool is_timed =
        noise.times_waits && !fg_facts_is(fg_profile_facts(run->profile), "backend", "ptrace");
    struct reading reading = {run->side,           ++side->runs, scale,
                              noise.grain * scale, is_timed,     is_share};
    double count = (double)diff->counts[run->side];
    side->grain += is_timed ? 0 : reading.grain / (count * count);
    side->missing += noise.missing * scale / count;
    /* Unsampled time grows on a busy machine too, so it cannot be held against the rest. */
    double unsampled = study->speed ? 0 : noise.unsampled;
    side->unsampled += unsampled * scale / count;
    study->comparison->has_timed_waits |= noise.times_waits;

    FG_AUTO_FREE struct fg_function_weight *weights = weigh_functions(study, run->profile);
    struct fg_wait waits = {0};
    for (size_t name = 0; name < study->functions.count; name++) {
        struct function *function = &study->functions.items[name];
        observe(&function->self, &reading, weights[name].self, weights[name].self_wait);
        observe(&function->total, &reading, weights[name].total, weights[name].total_wait);
        waits.blocked += weights[name].self_wait.blocked;
        waits.runnable += weights[name].self_wait.runnable;
    }
    observe(&study->whole, &reading,
            fg_profile_total(run->profile, FG_AFTER) + fg_nearest_weight(unsampled), waits);
}

/* The variance between runs that sampling does not explain. By chance it may be negative. */
static double excess_variance(const struct series *series, double runs)
{
    return series->squares / (runs - 1) - series->sampling / runs;
}

/* A few runs of one function may agree by luck, so each is held to vary at least as the functions
 * do on the whole. */
static void estimate_drift(struct study *study, enum fg_side side)
{
    double runs = study->sides[side].runs;
    if (runs < 2)
        return;
    double excess = 0;
    double squares = 0;
    for (size_t name = 0; name < study->functions.count; name++) {
        const struct series *series = &study->functions.items[name].self.sides[side];
        if (series->mean == 0)
            continue;
        excess += excess_variance(series, runs);
        squares += series->mean * series->mean;
    }
    study->sides[side].drift = fmax(excess / squares, 0);
}

/* The variance that the differences between runs add to a change, and its own uncertainty as the
 * denominator of Satterthwaite's formula. A side of one run is taken to vary as the other does. */
static double run_variance(const struct study *study, const struct quantity *quantity,
                           double *uncertainty)
{
    double variance = 0;
    *uncertainty = 0;
    for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
        const struct side *side = &study->sides[i];
        const struct series *series = &quantity->sides[i];
        if (side->runs < 2)
            continue;
        double excess =
            fmax(excess_variance(series, side->runs), side->drift * series->mean * series->mean);
        double part = excess / side->runs + (study->sides[1 - i].runs < 2 ? excess : 0);
        variance += part;
        *uncertainty += part * part / (side->runs - 1);
    }
    /* With as many runs on each side, unequal variances hardly disturb the pooled test. */
    double runs = study->sides[FG_BEFORE].runs;
    if (runs > 1 && runs == study->sides[FG_AFTER].runs)
        *uncertainty = variance * variance / (2 * runs - 2);
    return variance;
}

/* The greater of the variance that was seen and the one that no change would give. Where one side
 * has far fewer samples, either alone takes a rare function's luck for a change. */
static double change_sampling_variance(const struct study *study, const struct quantity *quantity)
{
    double seen = 0;
    double pooled = 0;
    double grains = study->sides[FG_BEFORE].grain + study->sides[FG_AFTER].grain;
    for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
        seen += quantity->sides[i].sampling / (study->sides[i].runs * study->sides[i].runs);
        pooled += grains > 0 ? quantity->sides[i].mean * study->sides[1 - i].grain / grains : 0;
    }
    bool is_share = study->diff->options.compares_shares;
    return fmax(seen, grains * pooled * (is_share ? 1 - pooled : 1));
}

/* Weight that one side lacks could all belong to this function, or, for a share, all to others. */
static double possible_bias(const struct study *study, enum fg_side raised, double other_mean,
                            enum fg_extent extent)
{
    double missing[FG_SIDE_COUNT];
    for (size_t i = 0; i < FG_SIDE_COUNT; i++)
        missing[i] =
            study->sides[i].missing - (extent == FG_EXTENT_WHOLE ? study->sides[i].unsampled : 0);
    double diluted = study->diff->options.compares_shares ? other_mean : 0;
    return missing[raised] + diluted * missing[1 - raised];
}

/* A truncated stack still has its leaf, so it is lacking only from totals. More weight under such
 * marks than before could conceal as much growth. */
static void weigh_marks(struct study *study)
{
    for (fg_name name = 0; name < study->functions.count; name++) {
        enum fg_role role = fg_role_of(fg_profile_text(study->comparison->names, name));
        if (role != FG_ROLE_TRUNCATED && role != FG_ROLE_UNSAMPLED)
            continue;
        const struct series *marked = study->functions.items[name].total.sides;
        for (size_t i = 0; i < FG_SIDE_COUNT; i++) {
            study->sides[i].unseen[FG_EXTENT_TOTAL] += marked[i].mean;
            study->sides[i].unseen[FG_EXTENT_SELF] +=
                role == FG_ROLE_UNSAMPLED ? marked[i].mean : 0;
        }
        study->comparison->hidden += fmax(marked[FG_AFTER].mean - marked[FG_BEFORE].mean, 0);
    }
}

static void bound(struct study *study, const struct quantity *quantity, struct fg_change *change)
{
    double uncertainty;
    double variance =
        change_sampling_variance(study, quantity) + run_variance(study, quantity, &uncertainty);
    if (study->speed)
        variance += study->speed->variance * change->means[FG_AFTER] * change->means[FG_AFTER];
    double freedom = uncertainty > 0 ? variance * variance / uncertainty : INFINITY;
    struct fg_student *student =
        change->extent == FG_EXTENT_WHOLE ? &study->for_whole : &study->for_functions;
    double margin = fg_student_critical(student, freedom) * sqrt(variance);
    change->resolution = fg_student_critical(&study->single, freedom) * sqrt(variance);
    change->low = change->growth - margin -
                  possible_bias(study, FG_BEFORE, change->means[FG_AFTER], change->extent);
    change->high = change->growth + margin +
                   possible_bias(study, FG_AFTER, change->means[FG_BEFORE], change->extent);
    if (!change->is_mark) {
        change->low -= study->sides[FG_BEFORE].unseen[change->extent];
        change->high += study->sides[FG_AFTER].unseen[change->extent];
    }
    if (change->low > 0)
        change->finding = FG_FINDING_GREW;
    else
        change->finding = change->high < 0 ? FG_FINDING_SHRANK : FG_FINDING_NOISE;
}

static bool is_present(const struct quantity *quantity)
{
    return quantity->sides[FG_BEFORE].mean > 0 || quantity->sides[FG_AFTER].mean > 0;
}

static bool calls_nothing(const struct function *function)
{
    return function->self.sides[FG_BEFORE].mean == function->total.sides[FG_BEFORE].mean &&
           function->self.sides[FG_AFTER].mean == function->total.sides[FG_AFTER].mean;
}

static void add_change(struct study *study, const struct quantity *quantity,
                       struct fg_change change)
{
    if (!is_present(quantity))
        return;
    for (size_t i = 0; i < FG_SIDE_COUNT; i++)
        change.means[i] = quantity->sides[i].mean;
    enum fg_role role = fg_role_of(change.name);
    change.is_mark = role > FG_ROLE_SEPARATOR;
    change.growth = change.means[FG_AFTER] - change.means[FG_BEFORE];
    /* So that rounding neither shows as a change nor tips one over a limit that it equals. */
    change.growth = round(change.growth * 1e12) / 1e12 + 0.0;
    if (study->comparison->obstacle.count == 0)
        bound(study, quantity, &change);
    FG_ARRAY_PUSH(&study->comparison->changes, change);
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

static void list_changes(struct study *study)
{
    struct fg_comparison *comparison = study->comparison;
    bool has_whole = !study->diff->options.compares_shares;
    comparison->test_count = has_whole;
    for (size_t name = 0; name < study->functions.count; name++) {
        const struct function *function = &study->functions.items[name];
        comparison->test_count += is_present(&function->self);
        comparison->test_count += name > 0 && !calls_nothing(function);
    }
    study->for_whole.risk = has_whole ? WHOLE_RISK : 0;
    study->for_functions.risk =
        (FAMILY_RISK - study->for_whole.risk) / (double)(comparison->test_count - has_whole);
    study->single.risk = RESOLUTION_RISK;

    if (has_whole)
        add_change(study, &study->whole, (struct fg_change){fg_span_of("all"), FG_EXTENT_WHOLE});
    for (fg_name name = 0; name < study->functions.count; name++) {
        const struct function *function = &study->functions.items[name];
        /* The first name is the root's, whose total is the whole. */
        struct fg_span text =
            name > 0 ? fg_profile_text(comparison->names, name) : fg_span_of("[no stack]");
        add_change(study, &function->self, (struct fg_change){text, FG_EXTENT_SELF, name});
        if (name > 0)
            add_change(study, &function->total,
                       (struct fg_change){text, FG_EXTENT_TOTAL, name,
                                          .repeats_self = calls_nothing(function)});
    }
    fg_doubt_moved_addresses(comparison);
    FG_ARRAY_SORT(&comparison->changes, compare_changes);
}

void fg_diff_compare_at(const struct fg_diff *diff, const struct fg_speed *speed,
                        struct fg_comparison *comparison)
{
    struct study study = {diff, comparison, speed};
    comparison->diff = diff;
    fg_describe_obstacle(&comparison->obstacle, diff);
    comparison->names = fg_profile_create();
    for (size_t i = 0; i < diff->runs.count; i++)
        free(fg_diff_map_names(diff->runs.items[i].profile, diff->options, comparison->names));
    FG_ARRAY_EXTEND(&study.functions, fg_profile_name_count(comparison->names));
    for (size_t i = 0; i < diff->runs.count; i++)
        read_run(&study, &diff->runs.items[i]);
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++) {
        estimate_drift(&study, side);
        comparison->grains[side] = study.sides[side].grain;
        comparison->unsampled[side] = study.sides[side].unsampled;
    }
    comparison->hidden = possible_bias(&study, FG_AFTER, 1, FG_EXTENT_WHOLE);
    weigh_marks(&study);
    list_changes(&study);
    FG_ARRAY_FREE(&study.functions);
}

void fg_diff_compare(const struct fg_diff *diff, struct fg_comparison *comparison)
{
    fg_diff_compare_at(diff, NULL, comparison);
}

void fg_comparison_deinit(struct fg_comparison *comparison)
{
    FG_ARRAY_FREE(&comparison->changes);
    fg_buffer_deinit(&comparison->obstacle);
    fg_buffer_deinit(&comparison->doubt);
    fg_profile_destroy(comparison->names);
}
