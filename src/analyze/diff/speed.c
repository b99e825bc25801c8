/* Estimates the change in the machine's speed. The ratio of the totals is not that: when one
 * function shrinks, all the others would seem to grow. So the functions that changed against the
 * rest are set aside one by one (forward selection, by the G-test of function and rest against
 * before and after), until what is left changed alike. Its ratio is the machine's.
 *
 * That has more than one answer: "this function grew" is also "all the others shrank, on a slower
 * machine". Several orders of selection are tried, and the simplest explanation is kept. */
#include "speed.h"

#include <math.h>

#include "student.h"

/* The chance of setting aside any function of an unchanged program. */
#define SELECTION_RISK 0.05

/* Each costs a pass over the tree, and the later ones hardly move the ratio. */
#define MOST_CHANGES 16

/* A function that leaves less of the baseline than this is dominant. It is set aside only first,
 * and only by the order that tries just that. */
#define LEAST_REST 0.18

/* An explanation costs this for each function that changed, plus the share of the baseline that
 * changed times the logarithm of the slowdown. So a further change costs as much as half the
 * profile changing while the machine's speed changes by half. */
#define COST_OF_CHANGE 0.2

/* Machines seldom differ by more than twice, so the logarithm beyond that costs this much more. */
#define COST_OF_RARE_SPEED 2

/* An explanation that costs less than this much more than the best is not ruled out. */
#define COST_OF_ALTERNATIVE 0.1

/* A busy machine does not slow all code alike: a latency-bound loop is hardly affected by another
 * thread on its core, and a burst of load may cover only one phase of the program. So a function
 * may differ from the rest by a multiple of the scatter of the others, within these bounds. */
#define SCATTERS_TOLERATED 3
#define LEAST_TOLERANCE 0.08
#define MOST_TOLERANCE 0.25

/* The share of a run that a burst of load is assumed to cover. All of it may fall on a small
 * function. */
#define LOAD_BURST 0.2

/* Smaller functions add more sampling noise than knowledge to the scatter. */
#define LEAST_FOR_SCATTER 0.005

enum selection_order {
    ORDER_CLEAREST_FIRST,
    ORDER_GROWTH_FIRST,
    ORDER_SHRINKAGE_FIRST,
    ORDER_DOMINANT_FIRST,
    ORDER_COUNT,
};

struct speed_search {
    const struct fg_stacks *stacks;
    const double *sample_weights; /* by side: what one sample weighs */
    double critical;              /* of G */
    double tolerance;
    double baseline; /* the weight before of all the stacks, or of those beside a dominant part */
    bool seeks_dominant;
};

struct speed_hypothesis {
    struct fg_speed speed;
    double cost;
    size_t change_count;
};

static double log_likelihood(const struct speed_search *search, struct fg_weight_pair amounts)
{
    double before = amounts.before / search->sample_weights[FG_BEFORE];
    double after = amounts.after / search->sample_weights[FG_AFTER];
    return (before > 0 ? before * log(before / (before + after)) : 0) +
           (after > 0 ? after * log(after / (before + after)) : 0);
}

/* G, negative if the part shrank against the rest; 0 if it cannot be said to have changed. */
static double g_statistic(const struct speed_search *search, struct fg_weight_pair part,
                          struct fg_weight_pair whole, struct fg_weight_pair truncated)
{
    struct fg_weight_pair rest = {whole.before - part.before, whole.after - part.after};
    bool is_dominant = rest.before < LEAST_REST * search->baseline;
    if (is_dominant != search->seeks_dominant || rest.before < search->sample_weights[FG_BEFORE] ||
        rest.after < search->sample_weights[FG_AFTER])
        return 0;
    double slowdown = rest.after / rest.before;
    double growth = part.after / slowdown - part.before;
    /* Stacks that are newly truncated leave their callers' totals, and join the rest. */
    double truncation_shift =
        2 * fabs(truncated.after * whole.before / whole.after - truncated.before);
    if (fabs(growth) <= search->tolerance * fmin(part.before, part.after / slowdown) ||
        fabs(part.after * whole.before / whole.after - part.before) <= truncation_shift)
        return 0;
    double g = 2 * (log_likelihood(search, part) + log_likelihood(search, rest) -
                    log_likelihood(search, whole));
    return g > search->critical ? copysign(g, growth) : 0;
}

/* The next part to set aside, or the whole if there is none. */
static size_t select_part(const struct speed_search *search, const struct fg_weight_pair *parts,
                          enum selection_order order)
{
    const struct fg_stacks *stacks = search->stacks;
    struct fg_weight_pair truncated = {0};
    for (size_t part = FG_WHOLE_PART; part < stacks->part_count; part += 2)
        if (stacks->roles[fg_part_name(part)] == FG_ROLE_TRUNCATED)
            truncated = parts[part];
    /* By whether the part grew. */
    size_t best[2] = {FG_WHOLE_PART, FG_WHOLE_PART};
    double strongest[2] = {0};
    for (size_t part = 0; part < stacks->part_count; part++) {
        if (fg_role_is_mark(stacks->roles[fg_part_name(part)]))
            continue;
        double g = g_statistic(search, parts[part], parts[FG_WHOLE_PART],
                               fg_part_is_self(part) ? (struct fg_weight_pair){0} : truncated);
        if (fabs(g) > strongest[g > 0]) {
            strongest[g > 0] = fabs(g);
            best[g > 0] = part;
        }
    }
    if (order == ORDER_CLEAREST_FIRST || order == ORDER_DOMINANT_FIRST)
        return best[strongest[true] >= strongest[false]];
    bool wants_growth = order == ORDER_GROWTH_FIRST;
    return best[strongest[wants_growth] > 0 ? wants_growth : !wants_growth];
}

/* Gives up, at an infinite cost, once the cost would pass `budget`. */
static struct speed_hypothesis try_order(struct speed_search search, enum selection_order order,
                                         double budget)
{
    FG_AUTO_FREE bool *unchanged = fg_stacks_all(search.stacks);
    double baseline = search.baseline;
    for (size_t count = 0; COST_OF_CHANGE * (double)count <= budget; count++) {
        FG_AUTO_FREE struct fg_weight_pair *parts = fg_stacks_weigh(search.stacks, unchanged);
        struct fg_weight_pair rest = parts[FG_WHOLE_PART];
        if (search.seeks_dominant)
            search.baseline = rest.before;
        search.seeks_dominant = order == ORDER_DOMINANT_FIRST && count == 0;
        size_t part = count < MOST_CHANGES ? select_part(&search, parts, order) : FG_WHOLE_PART;
        if (part != FG_WHOLE_PART) {
            fg_stacks_keep(search.stacks, unchanged, part, false);
            continue;
        }
        if (search.seeks_dominant)
            break;
        double slowdown = rest.after / rest.before;
        double distance = fabs(log(slowdown));
        /* The function that dominates a profile is the likeliest to have been worked on. So it
         * costs no more than a change to all the others would, and the speeds decide. */
        double changed =
            order == ORDER_DOMINANT_FIRST ? search.baseline / baseline : 1 - rest.before / baseline;
        double variance = search.sample_weights[FG_BEFORE] / rest.before +
                          search.sample_weights[FG_AFTER] / rest.after;
        double cost = COST_OF_CHANGE * (double)count + changed * distance +
                      COST_OF_RARE_SPEED * fmax(distance - M_LN2, 0);
        return (struct speed_hypothesis){
            {slowdown, variance, slowdown, search.tolerance, search.baseline / baseline},
            cost,
            count};
    }
    return (struct speed_hypothesis){.cost = INFINITY};
}

/* The relative standard deviation of the functions' changes outside `part`, as far as it is beyond
 * sampling noise: from Pearson's statistic, less its mean and two of its standard deviations. */
static double scatter_outside(const struct speed_search *search, size_t part)
{
    FG_AUTO_FREE bool *others = fg_stacks_all(search->stacks);
    if (part != FG_WHOLE_PART)
        fg_stacks_keep(search->stacks, others, part, false);
    FG_AUTO_FREE struct fg_weight_pair *parts = fg_stacks_weigh(search->stacks, others);
    double slowdown = parts[FG_WHOLE_PART].after / parts[FG_WHOLE_PART].before;
    double squares = 0;
    double weight = 0;
    double count = 0;
    for (size_t self = 0; self < search->stacks->part_count; self += 2) {
        double mean = (parts[self].before + parts[self].after) / (1 + slowdown);
        double growth = parts[self].after / slowdown - parts[self].before;
        if (mean < LEAST_FOR_SCATTER || fg_role_is_mark(search->stacks->roles[fg_part_name(self)]))
            continue;
        squares += growth * growth / mean;
        weight += mean;
        count++;
    }
    double sample_weight =
        search->sample_weights[FG_BEFORE] + search->sample_weights[FG_AFTER] / slowdown;
    double excess = squares - sample_weight * (count + 2 * sqrt(2 * count));
    return excess > 0 ? sqrt(excess / weight) : 0;
}

double fg_speed_allowance(const struct fg_speed *speed, const struct fg_change *change)
{
    double share = fmax(change->means[FG_BEFORE], LOAD_BURST);
    /* Many functions that slowed together, and are most of the profile, look like a long burst. */
    bool is_most = share > 0.5 && change->extent != FG_EXTENT_SELF;
    double tolerance = is_most ? MOST_TOLERANCE : speed->tolerance;
    /* The smaller the rest, the more easily a burst misses it. */
    double rest = fmin(1 - share, speed->beside_dominant);
    return rest > 0 ? tolerance * share / rest : INFINITY;
}

struct fg_speed fg_estimate_speed(const struct fg_stacks *stacks,
                                  const struct fg_comparison *comparison)
{
    struct fg_student normal = {SELECTION_RISK / (double)comparison->test_count};
    double critical = fg_student_critical(&normal, INFINITY);
    FG_AUTO_FREE bool *all = fg_stacks_all(stacks);
    FG_AUTO_FREE struct fg_weight_pair *parts = fg_stacks_weigh(stacks, all);
    struct speed_search search = {stacks, comparison->sample_weights, critical * critical,
                                  LEAST_TOLERANCE, parts[FG_WHOLE_PART].before};
    double scatter = scatter_outside(&search, select_part(&search, parts, ORDER_CLEAREST_FIRST));
    search.tolerance = fmin(fmax(SCATTERS_TOLERATED * scatter, LEAST_TOLERANCE), MOST_TOLERANCE);

    struct speed_hypothesis tried[ORDER_COUNT];
    struct speed_hypothesis best = {{1, 0, 1, search.tolerance, 1}, INFINITY, MOST_CHANGES};
    enum selection_order count = 0;
    for (; count < ORDER_COUNT && best.change_count > 0; count++) {
        tried[count] = try_order(search, count, best.cost + COST_OF_ALTERNATIVE);
        best = tried[count].cost < best.cost ? tried[count] : best;
    }
    struct fg_speed speed = best.speed;
    /* If the unchanged code kept its amount within the error, no other explanation is plausible. */
    bool is_steady = fabs(log(speed.slowdown)) <= 2 * sqrt(speed.variance);
    for (enum selection_order order = 0; order < count && !is_steady; order++)
        if (tried[order].cost < best.cost + COST_OF_ALTERNATIVE)
            speed.alternative = fmin(speed.alternative, tried[order].speed.slowdown);
    return speed;
}
