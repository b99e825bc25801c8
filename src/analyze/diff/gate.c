/* The regression gate: it passes only what it could have failed, and fails only what a slower
 * machine does not explain. */
#include <math.h>

#include "offenders.h"
#include "speed.h"

#define OFFENDERS_SHOWN 10

/* Of a longer path, the root and the innermost frames. */
#define FRAMES_SHOWN 16

/* Of an offender's growth, what one path must have to be given as the only one. */
#define ONE_PATH 0.9

/* A callee with this much of its caller's growth is the cause of it. */
#define SAME_GROWTH 0.9

#define MORE_RUNS "give several runs a side with --before and --after"

struct gate {
    const struct fg_comparison *measured;
    double limit;
    const struct fg_log *log;
    struct fg_stacks stacks;
    struct fg_speed speed;
    struct fg_comparison adjusted; /* for the machine's speed; empty if that is not estimated */
};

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

static bool is_pair(const struct gate *gate)
{
    const struct fg_diff *diff = gate->measured->diff;
    return diff->runs.count == FG_SIDE_COUNT && !diff->options.compares_shares;
}

/* What the percentages are of. */
static const char *basis(const struct gate *gate)
{
    return gate->measured->diff->options.compares_shares ? "the profile" : "the baseline";
}

static double unsampled_growth(const struct fg_comparison *comparison)
{
    double growth = comparison->unsampled[FG_AFTER] - comparison->unsampled[FG_BEFORE];
    return comparison->diff->options.compares_shares ? fabs(growth) : fmax(growth, 0);
}

static void add_path(struct fg_buffer *text, const struct fg_profile *tree, fg_node call)
{
    size_t depth = fg_profile_depth(tree, call);
    FG_AUTO_FREE fg_name *frames = fg_allocate(depth, sizeof(*frames));
    fg_profile_frames(tree, call, frames, depth);
    for (size_t i = 0; i < depth; i++) {
        if (i == 1 && depth > FRAMES_SHOWN) {
            fg_buffer_add_text(text, ";...");
            i = depth - (FRAMES_SHOWN - 2);
        }
        fg_buffer_add_text(text, i > 0 ? ";" : "");
        fg_buffer_add(text, fg_profile_text(tree, frames[i]));
    }
}

static void log_offender(const struct gate *gate, const struct fg_comparison *comparison,
                         struct fg_offender offender)
{
    const struct fg_change *change = offender.change;
    FG_AUTO_BUFFER struct fg_buffer where = {0};
    if (offender.call != FG_ROOT) {
        if (offender.share < ONE_PATH)
            fg_buffer_printf(&where, ", %.0f%% of that", 100 * offender.share);
        fg_buffer_add_text(&where, " in ");
        add_path(&where, gate->stacks.tree, offender.call);
    } else if (change->extent == FG_EXTENT_WHOLE &&
               unsampled_growth(comparison) > change->growth / 2) {
        fg_buffer_add_text(&where, ", mostly in CPU time that was not sampled");
    }
    FG_AUTO_FREE char *subject = describe(change);
    fg_log(gate->log, "regression: %s grew by %.2f%% of %s (%.2f%% to %.2f%%)%s", subject,
           100 * change->growth, basis(gate), 100 * change->low, 100 * change->high,
           fg_buffer_text(&where));
}

/* By part, the changes that grew beyond noise and beyond the limit; NULL if there are none. */
static const struct fg_change **list_suspects(const struct gate *gate,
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

static bool name_offenders(const struct gate *gate, const struct fg_comparison *comparison,
                           const struct fg_change *const *suspects)
{
    struct fg_offender offenders[OFFENDERS_SHOWN + 1];
    size_t count =
        fg_find_offenders(&gate->stacks, suspects, gate->limit, offenders, FG_COUNT(offenders));
    for (size_t i = 0; i < FG_MIN(count, OFFENDERS_SHOWN); i++)
        log_offender(gate, comparison, offenders[i]);
    if (count > OFFENDERS_SHOWN)
        fg_log(gate->log, "and more; only the first %d are named", OFFENDERS_SHOWN);
    return count > 0;
}

static bool fails_as_measured(struct gate *gate)
{
    FG_AUTO_FREE const struct fg_change **suspects = list_suspects(gate, gate->measured);
    if (!suspects)
        return false;
    fg_stacks_init(&gate->stacks, gate->measured);
    name_offenders(gate, gate->measured, suspects);
    if (gate->measured->diff->runs.count == FG_SIDE_COUNT)
        fg_log(gate->log, "a share also grows when other code gets faster, or when the machine is "
                          "busy for part of a run; to see how runs vary, " MORE_RUNS);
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
static const struct fg_change *find_cause(const struct fg_comparison *comparison,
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

static bool passes_limit(const struct gate *gate, const struct fg_change *change)
{
    return change && change->growth > gate->limit;
}

/* A function that kept its amount while the rest got faster has grown against the rest too. So its
 * own amount must have grown: beyond its error, and where several runs measure it, by the limit.
 * And it must pass the limit by more than the machine alone could make it. */
static void clear_doubtful(const struct gate *gate, const struct fg_change **suspects)
{
    for (size_t i = 0; i < gate->measured->changes.count; i++) {
        const struct fg_change *change = &gate->measured->changes.items[i];
        const struct fg_change **suspect = &suspects[fg_part_of(change->id, change->extent)];
        if (!*suspect)
            continue;
        double allowance = fg_speed_allowance(&gate->speed, change);
        if (change->growth <= fmax(change->resolution, is_pair(gate) ? 0 : gate->limit) ||
            (*suspect)->growth - allowance <= gate->limit)
            *suspect = NULL;
    }
}

static bool fails_against_rest(struct gate *gate)
{
    const struct fg_comparison *measured = gate->measured;
    if (measured->diff->options.compares_shares || measured->has_timed_waits ||
        (!is_pair(gate) && !passes_limit(gate, find_largest(measured))))
        return false;
    fg_stacks_init(&gate->stacks, measured);
    gate->speed = fg_estimate_speed(&gate->stacks, measured);
    fg_diff_compare_at(measured->diff, &gate->speed, &gate->adjusted);
    FG_AUTO_FREE const struct fg_change **suspects = list_suspects(gate, &gate->adjusted);
    if (!suspects)
        return false;
    clear_doubtful(gate, suspects);
    for (fg_node node = FG_ROOT; node < gate->stacks.node_count; node++)
        gate->stacks.selves[node].after /= gate->speed.slowdown;
    if (!name_offenders(gate, &gate->adjusted, suspects))
        return false;
    fg_log(gate->log,
           "growth is measured against the rest of the profile, which took %.2f times as much "
           "after as before",
           gate->speed.slowdown);
    return true;
}

static bool is_too_vague(const struct gate *gate)
{
    const struct fg_comparison *comparison = gate->measured;
    const struct fg_change *vaguest = comparison->changes.items;
    for (size_t i = 1; i < comparison->changes.count; i++)
        if (comparison->changes.items[i].resolution > vaguest->resolution)
            vaguest = &comparison->changes.items[i];
    if (vaguest->resolution <= gate->limit)
        return false;
    FG_AUTO_FREE char *subject = describe(vaguest);
    fg_log(gate->log,
           "cannot judge: too few samples or runs to see a change of %g%%, as %s is known only to "
           "within %.2f%%; record for longer, or give more runs",
           100 * gate->limit, subject, 100 * vaguest->resolution);
    return true;
}

/* Whether the rival explanation has some function grow past the limit. */
static bool has_rival(const struct gate *gate)
{
    const struct fg_speed *speed = &gate->speed;
    for (size_t i = 0; i < gate->measured->changes.count && speed->rival < speed->slowdown; i++) {
        const struct fg_change *change = &gate->measured->changes.items[i];
        if (change->extent != FG_EXTENT_WHOLE && !change->is_mark &&
            change->means[FG_AFTER] / speed->rival - change->means[FG_BEFORE] > gate->limit)
            return true;
    }
    return false;
}

static bool may_be_the_machine(const struct gate *gate)
{
    const struct fg_change *whole = gate->measured->changes.items;
    const struct fg_change *measured =
        passes_limit(gate, whole) ? whole : find_largest(gate->measured);
    const struct fg_change *adjusted = find_largest(&gate->adjusted);
    bool has_grown = passes_limit(gate, measured);
    if (has_grown && measured->finding != FG_FINDING_GREW)
        return false;
    if (has_grown && unsampled_growth(gate->measured) > measured->growth / 2) {
        fg_log(gate->log,
               "cannot judge: the CPU time grew by %.2f%% of the baseline, mostly in time that was "
               "not sampled, and one run a side cannot tell that from a busier machine; " MORE_RUNS,
               100 * measured->growth);
    } else if (passes_limit(gate, adjusted)) {
        adjusted = find_cause(&gate->adjusted, adjusted);
        FG_AUTO_FREE char *subject = describe(adjusted);
        fg_log(gate->log,
               "cannot judge: at the speed of the code that seems unchanged, %s grew by %.2f%% of "
               "the baseline, but one run a side cannot tell that from noise, a busy spell, "
               "incomplete stacks or other code getting faster; " MORE_RUNS,
               subject, 100 * adjusted->growth);
    } else if (has_grown) {
        FG_AUTO_FREE char *subject = describe(measured);
        fg_log(gate->log,
               "cannot judge: %s grew by %.2f%% of the baseline, but no function is seen to grow "
               "by %g%% against the rest, and one run a side cannot tell everything slowing alike "
               "from a "
               "slower machine; " MORE_RUNS,
               subject, 100 * measured->growth, 100 * gate->limit);
    } else if (has_rival(gate)) {
        fg_log(gate->log,
               "cannot judge: either one part of the program got faster, or the machine did and "
               "another part got slower, and one run a side cannot tell which; " MORE_RUNS);
    } else {
        return false;
    }
    return true;
}

static bool may_be_noise(const struct gate *gate)
{
    const struct fg_change *largest = find_largest(gate->measured);
    if (!passes_limit(gate, largest))
        return false;
    FG_AUTO_FREE char *subject = describe(largest);
    fg_log(gate->log,
           "cannot judge: %s grew by %.2f%% of %s, but that may be noise or incomplete "
           "stacks (%.2f%% to %.2f%%); record for longer, or give more runs",
           subject, 100 * largest->growth, basis(gate), 100 * largest->low, 100 * largest->high);
    return true;
}

static bool may_be_hidden(const struct gate *gate)
{
    const struct fg_comparison *comparison = gate->measured;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        /* The whole has its unsampled time in it already. */
        double hidden = comparison->hidden +
                        (change->extent == FG_EXTENT_WHOLE ? 0 : unsampled_growth(comparison));
        if ((change->is_mark ? 0 : change->growth) + hidden <= gate->limit)
            continue;
        fg_log(gate->log,
               "cannot judge: weight that was lost, not sampled, truncated, or filtered from only "
               "some runs could hide a further growth of %.2f%% of %s",
               100 * hidden, basis(gate));
        return true;
    }
    return false;
}

static bool log_obstacle(const struct gate *gate, const struct fg_buffer *obstacle)
{
    if (obstacle->count > 0)
        fg_log(gate->log, "cannot judge: %.*s", FG_SPAN_ARGUMENTS(fg_buffer_span(obstacle)));
    return obstacle->count > 0;
}

static enum fg_verdict decide(struct gate *gate)
{
    if (log_obstacle(gate, &gate->measured->obstacle))
        return FG_VERDICT_UNDECIDED;
    if ((!is_pair(gate) && fails_as_measured(gate)) || fails_against_rest(gate))
        return FG_VERDICT_REGRESSED;
    if (log_obstacle(gate, &gate->measured->doubt) || is_too_vague(gate) ||
        (is_pair(gate) && may_be_the_machine(gate)) || may_be_noise(gate) || may_be_hidden(gate))
        return FG_VERDICT_UNDECIDED;
    return FG_VERDICT_PASSED;
}

enum fg_verdict fg_diff_judge(const struct fg_comparison *comparison, double percent,
                              const struct fg_log *log)
{
    struct gate gate = {comparison, percent / 100, log};
    enum fg_verdict verdict = decide(&gate);
    fg_stacks_deinit(&gate.stacks);
    fg_comparison_deinit(&gate.adjusted);
    return verdict;
}
