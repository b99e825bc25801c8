/* The regression gate. It passes only if the data could have shown a growth as large as the limit,
 * and fails only on growth that a slower machine does not explain. */
#include <math.h>

#include "speed.h"

/* A callee with this much of its caller's score has all the growth. */
#define NEARLY_ALL 0.98

/* A part grew unevenly if splitting it raises the score by this factor. */
#define UNEVEN 1.1

/* A function with more of the weight than this, such as main, stands for the whole. */
#define AS_WHOLE 0.95

/* A callee with this much of its caller's growth is the cause of it. */
#define SAME_GROWTH 0.9

#define ROUNDING 1e-9

#define NO_PART SIZE_MAX

/* The square of the growth, in units of its sampling error. Adding stacks that did not grow lowers
 * it, and so does leaving out stacks that grew as the others did. */
static double score(struct fg_weight_pair amounts)
{
    double growth = amounts.after - amounts.before;
    return growth > ROUNDING ? growth * growth / (amounts.before + amounts.after) : 0;
}

static double size_of(struct fg_weight_pair amounts)
{
    return amounts.before + amounts.after;
}

/* Of two parts with the same stacks, a self is inside a total, and a callee inside its caller. */
static bool is_smaller(const struct fg_weight_pair *parts, size_t part, size_t other)
{
    double difference = size_of(parts[other]) - size_of(parts[part]);
    if (fabs(difference) > ROUNDING)
        return difference > 0;
    if (fg_part_is_self(part) != fg_part_is_self(other))
        return fg_part_is_self(part);
    return parts[part].node > parts[other].node;
}

/* `parts` are the weights of the stacks of `outer` alone. */
static bool holds_growth(const struct fg_weight_pair *parts, size_t inner, size_t outer)
{
    struct fg_weight_pair part = parts[inner];
    struct fg_weight_pair all = parts[outer];
    if (!is_smaller(parts, inner, outer) || (outer == FG_WHOLE_PART && !fg_part_is_self(inner) &&
                                             size_of(part) > AS_WHOLE * size_of(all)))
        return false;
    struct fg_weight_pair rest = {fmax(all.before - part.before, 0), all.after - part.after};
    bool grew_faster = part.after * rest.before > rest.after * part.before;
    return score(part) >= NEARLY_ALL * score(all) ||
           (grew_faster && score(part) + score(rest) >= UNEVEN * score(all));
}

/* The suspect with the best score, or the smallest of those that equal it. Unless `outer` is
 * NO_PART, only one that holds its growth. */
static size_t choose(const struct fg_stacks *stacks, const struct fg_weight_pair *parts,
                     const struct fg_change **suspects, size_t outer)
{
    size_t best = NO_PART;
    for (size_t part = 0; part < stacks->part_count; part++) {
        if (!suspects[part] || (outer != NO_PART && !holds_growth(parts, part, outer)))
            continue;
        double lead = best == NO_PART ? 1 : score(parts[part]) - score(parts[best]);
        if (fabs(lead) > ROUNDING ? lead > 0 : is_smaller(parts, part, best))
            best = part;
    }
    return best;
}

/* Narrows `set` to the stacks of the part that it returns. */
static size_t narrow(const struct fg_stacks *stacks, const struct fg_change **suspects, size_t part,
                     bool *set)
{
    for (;;) {
        fg_stacks_keep(stacks, set, part, true);
        FG_AUTO_FREE struct fg_weight_pair *parts = fg_stacks_weigh(stacks, set);
        size_t inner = score(parts[part]) > 0 ? choose(stacks, parts, suspects, part) : NO_PART;
        if (inner == NO_PART)
            return part;
        part = inner;
    }
}

static double unsampled_growth(const struct fg_comparison *comparison)
{
    double growth = comparison->unsampled[FG_AFTER] - comparison->unsampled[FG_BEFORE];
    return comparison->diff->options.compares_shares ? fabs(growth) : fmax(growth, 0);
}

/* A slower function takes all its callers over the limit with it, and a function that is called
 * more often all its callees. This picks one part for each cause: the smallest that holds the
 * growth. `suspects` has, by part, each change that fails the gate, and otherwise NULL. They are
 * cleared as the regressions found explain their growth. */
static void find_regressions(struct fg_gate *gate, const struct fg_stacks *stacks,
                             const struct fg_comparison *comparison,
                             const struct fg_change **suspects)
{
    FG_AUTO_FREE bool *left = fg_stacks_all(stacks);
    FG_AUTO_FREE bool *set = fg_stacks_all(stacks);
    FG_AUTO_FREE struct fg_weight_pair *at_first = fg_stacks_weigh(stacks, left);
    while (gate->regression_count < FG_COUNT(gate->regressions)) {
        FG_AUTO_FREE struct fg_weight_pair *parts = fg_stacks_weigh(stacks, left);
        for (size_t part = 0; part < stacks->part_count; part++) {
            double explained = (at_first[part].after - parts[part].after) -
                               (at_first[part].before - parts[part].before);
            if (suspects[part] && suspects[part]->growth - explained <= gate->limit)
                suspects[part] = NULL;
        }
        size_t part =
            suspects[FG_WHOLE_PART] ? FG_WHOLE_PART : choose(stacks, parts, suspects, NO_PART);
        if (part == NO_PART)
            break;
        memcpy(set, left, stacks->node_count);
        part = narrow(stacks, suspects, part, set);

        memcpy(set, left, stacks->node_count);
        fg_stacks_keep(stacks, set, part, true);
        struct fg_weight_pair call = fg_stacks_find_call(stacks, set, fg_part_name(part));
        gate->regressions[gate->regression_count++] = (struct fg_regression){
            suspects[part], call.node,
            (call.after - call.before) / (parts[part].after - parts[part].before),
            part == FG_WHOLE_PART && unsampled_growth(comparison) > suspects[part]->growth / 2};
        suspects[part] = NULL;
        fg_stacks_keep(stacks, left, part, false);
    }
}

/* Whether amounts are compared, with one run a side. */
static bool is_pair(const struct fg_gate *gate)
{
    const struct fg_diff *diff = gate->measured->diff;
    return diff->runs.count == FG_SIDE_COUNT && !diff->options.compares_shares;
}

/* By part, the changes that grew beyond noise and beyond the limit; NULL if there are none. */
static const struct fg_change **list_suspects(const struct fg_gate *gate,
                                              const struct fg_comparison *comparison)
{
    const struct fg_change **suspects = NULL;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (change->finding != FG_FINDING_GREW || change->growth <= gate->limit || change->is_mark)
            continue;
        if (!suspects)
            suspects = fg_allocate(2 * fg_profile_name_count(comparison->names),
                                   sizeof(const struct fg_change *));
        suspects[fg_part_of(change->id, change->extent)] = change;
    }
    return suspects;
}

static bool fails_as_measured(struct fg_gate *gate, struct fg_stacks *stacks)
{
    FG_AUTO_FREE const struct fg_change **suspects = list_suspects(gate, gate->measured);
    if (!suspects)
        return false;
    fg_stacks_init(stacks, gate->measured);
    find_regressions(gate, stacks, gate->measured, suspects);
    return true;
}

/* The change that grew the most, marks aside; NULL if there is none. */
static const struct fg_change *find_largest(const struct fg_comparison *comparison)
{
    const struct fg_change *largest = NULL;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (!change->is_mark && (!largest || change->growth > largest->growth))
            largest = change;
    }
    return largest;
}

/* Of the changes that grew as much as `largest`, which a chain of callers does, the smallest. */
static const struct fg_change *find_innermost(const struct fg_comparison *comparison,
                                              const struct fg_change *largest)
{
    const struct fg_change *cause = largest;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (!change->is_mark && change->growth >= SAME_GROWTH * largest->growth &&
            change->means[FG_AFTER] < cause->means[FG_AFTER])
            cause = change;
    }
    return cause;
}

static bool passes_limit(const struct fg_gate *gate, const struct fg_change *change)
{
    return change && change->growth > gate->limit;
}

/* A function that kept its amount while the rest got faster has grown against the rest too. So its
 * own amount must have grown: beyond its error, and where several runs measure it, by the limit.
 * And it must pass the limit by more than the machine alone could make it. */
static void clear_unconfirmed(const struct fg_gate *gate, const struct fg_speed *speed,
                              const struct fg_change **suspects)
{
    for (size_t i = 0; i < gate->measured->changes.count; i++) {
        const struct fg_change *change = &gate->measured->changes.items[i];
        const struct fg_change **suspect = &suspects[fg_part_of(change->id, change->extent)];
        if (!*suspect)
            continue;
        double allowance = fg_speed_allowance(speed, change);
        if (change->growth <= fmax(change->resolution, is_pair(gate) ? 0 : gate->limit) ||
            (*suspect)->growth - allowance <= gate->limit)
            *suspect = NULL;
    }
}

static bool fails_against_rest(struct fg_gate *gate, struct fg_stacks *stacks,
                               struct fg_speed *speed)
{
    const struct fg_comparison *measured = gate->measured;
    if (measured->diff->options.compares_shares || measured->has_timed_waits ||
        (!is_pair(gate) && !passes_limit(gate, find_largest(measured))))
        return false;
    fg_stacks_init(stacks, measured);
    *speed = fg_estimate_speed(stacks, measured);
    fg_diff_compare_at(measured->diff, speed, &gate->adjusted);
    FG_AUTO_FREE const struct fg_change **suspects = list_suspects(gate, &gate->adjusted);
    if (!suspects)
        return false;
    clear_unconfirmed(gate, speed, suspects);
    for (fg_node node = FG_ROOT; node < stacks->node_count; node++)
        stacks->selves[node].after /= speed->slowdown;
    find_regressions(gate, stacks, &gate->adjusted, suspects);
    if (gate->regression_count == 0)
        return false;
    gate->slowdown = speed->slowdown;
    return true;
}

/* Records why the gate is undecided, and returns true. */
static bool undecided(struct fg_gate *gate, enum fg_gate_reason reason,
                      const struct fg_change *change)
{
    gate->reason = reason;
    gate->change = change;
    return true;
}

static bool has_too_few_samples(struct fg_gate *gate)
{
    const struct fg_comparison *comparison = gate->measured;
    const struct fg_change *worst = comparison->changes.items;
    for (size_t i = 1; i < comparison->changes.count; i++)
        if (comparison->changes.items[i].resolution > worst->resolution)
            worst = &comparison->changes.items[i];
    return worst->resolution > gate->limit && undecided(gate, FG_GATE_TOO_FEW_SAMPLES, worst);
}

/* Whether some function grew past the limit at the alternative estimate of the speed. */
static bool grew_at_alternative_speed(const struct fg_gate *gate, const struct fg_speed *speed)
{
    for (size_t i = 0; i < gate->measured->changes.count && speed->alternative < speed->slowdown;
         i++) {
        const struct fg_change *change = &gate->measured->changes.items[i];
        if (change->extent != FG_EXTENT_WHOLE && !change->is_mark &&
            change->means[FG_AFTER] / speed->alternative - change->means[FG_BEFORE] > gate->limit)
            return true;
    }
    return false;
}

static bool may_be_the_machine(struct fg_gate *gate, const struct fg_speed *speed)
{
    const struct fg_change *whole = gate->measured->changes.items;
    const struct fg_change *measured =
        passes_limit(gate, whole) ? whole : find_largest(gate->measured);
    const struct fg_change *adjusted = find_largest(&gate->adjusted);
    bool has_grown = passes_limit(gate, measured);
    if (has_grown && measured->finding != FG_FINDING_GREW)
        return false;
    if (has_grown && unsampled_growth(gate->measured) > measured->growth / 2)
        return undecided(gate, FG_GATE_UNSAMPLED_GROWTH, measured);
    if (passes_limit(gate, adjusted))
        return undecided(gate, FG_GATE_RELATIVE_GROWTH, find_innermost(&gate->adjusted, adjusted));
    if (has_grown)
        return undecided(gate, FG_GATE_UNIFORM_GROWTH, measured);
    return grew_at_alternative_speed(gate, speed) && undecided(gate, FG_GATE_AMBIGUOUS_SPEED, NULL);
}

static bool may_be_noise(struct fg_gate *gate)
{
    const struct fg_change *largest = find_largest(gate->measured);
    return passes_limit(gate, largest) && undecided(gate, FG_GATE_MAY_BE_NOISE, largest);
}

static bool may_be_hidden(struct fg_gate *gate)
{
    const struct fg_comparison *comparison = gate->measured;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        /* The whole has its unsampled time in it already. */
        double hidden = comparison->hidden +
                        (change->extent == FG_EXTENT_WHOLE ? 0 : unsampled_growth(comparison));
        if ((change->is_mark ? 0 : change->growth) + hidden <= gate->limit)
            continue;
        gate->hidden = hidden;
        return undecided(gate, FG_GATE_MAY_BE_HIDDEN, change);
    }
    return false;
}

void fg_gate_init(struct fg_gate *gate, const struct fg_comparison *comparison, double percent)
{
    *gate =
        (struct fg_gate){comparison, percent / 100, FG_VERDICT_UNDECIDED, FG_GATE_UNKNOWN_FINDINGS};
    if (comparison->untestable != FG_TESTABLE)
        return;
    FG_CLEANUP(fg_stacks_deinit) struct fg_stacks stacks = {0};
    struct fg_speed speed = {0};
    if ((!is_pair(gate) && fails_as_measured(gate, &stacks)) ||
        fails_against_rest(gate, &stacks, &speed))
        gate->verdict = FG_VERDICT_REGRESSED;
    else if (comparison->moved_address.length == 0 && !has_too_few_samples(gate) &&
             !(is_pair(gate) && may_be_the_machine(gate, &speed)) && !may_be_noise(gate) &&
             !may_be_hidden(gate))
        gate->verdict = FG_VERDICT_PASSED;
    gate->tree = stacks.tree;
}

void fg_gate_deinit(struct fg_gate *gate)
{
    fg_profile_destroy(gate->tree);
    fg_comparison_deinit(&gate->adjusted);
}
