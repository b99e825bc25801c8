/* Lays out a comparison as a table, and puts the gate's result into sentences. */
#include "fg/report/diff.h"

#include <math.h>

#include "fg/render/elide.h"
#include "fg/render/summary.h"

/* Of a longer path, the root and the innermost frames. */
#define FRAMES_SHOWN 16

/* A path with this much of a regression's growth is given as the only one. */
#define ONE_PATH 0.9

#define MORE_RUNS "give several runs a side with --before and --after"

static const struct fg_column columns[] = {
    {"BEFORE", "before"},    {"AFTER", "after"},       {"CHANGE", "change_percent"},
    {"LOW", "low_percent"},  {"HIGH", "high_percent"}, {"FINDING", "finding", true},
    {"OF", "measure", true}, {"NAME", "name", true},
};

static const char *const extents[] = {
    [FG_EXTENT_WHOLE] = "whole", [FG_EXTENT_SELF] = "self", [FG_EXTENT_TOTAL] = "total"};

static const char *const findings[] = {[FG_FINDING_UNKNOWN] = "unknown",
                                       [FG_FINDING_NOISE] = "noise",
                                       [FG_FINDING_GREW] = "grew",
                                       [FG_FINDING_SHRANK] = "shrank"};

static void note_run(struct fg_grid *grid, const struct fg_diff_run *run)
{
    FG_AUTO_BUFFER struct fg_buffer summary = {0};
    FG_AUTO_BUFFER struct fg_buffer remarks = {0};
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(run->profile);
    fg_describe_measure(&summary, run->profile, fg_measure_of(run->profile));
    fg_describe_quality(&summary, &remarks, run->profile, tree);
    fg_grid_add_note(grid, "%s: %s \u00b7 %s", run->side == FG_BEFORE ? "Before" : "After",
                     run->origin, fg_buffer_text(&summary));
}

static void add_why_unknown(struct fg_buffer *text, const struct fg_comparison *comparison)
{
    /* What goes before and after the name of the run. */
    static const char *const phrases[][2] = {
        [FG_UNTESTABLE_PARTIAL] = {"", " was cut short; record it again"},
        [FG_UNTESTABLE_MISSING_STACKS] = {"stacks are missing from ",
                                          ", which was cut short or edited; record it again, and "
                                          "drop stacks only with fg-filter"},
        [FG_UNTESTABLE_NO_RATE] =
            {"the rate of ",
             " is unknown; add rate=N to its facts line, or compare shares with -n"},
        [FG_UNTESTABLE_FILTERED] = {"the sample count of ",
                                    " is unknown; a filter keeps the count only where every sample "
                                    "weighs 1, so compare the unfiltered profiles"},
        [FG_UNTESTABLE_NO_UNIT] =
            {"the sample count of ",
             " is unknown; give --counts if its weights are numbers of samples"},
        [FG_UNTESTABLE_NO_COUNT] = {"the sample count of ",
                                    " is unknown; its facts line needs samples=N"},
    };
    enum fg_untestable cause = comparison->untestable;
    if (cause == FG_TESTABLE && comparison->moved_address.length > 0)
        fg_buffer_printf(
            text,
            "addresses moved around %.*s, as they do in a new build; use -s, or keep the symbols",
            FG_SPAN_ARGUMENTS(comparison->moved_address));
    else if (cause == FG_UNTESTABLE_TIMED_WAITS)
        fg_buffer_add_text(text, "waits are timed, not sampled, so one run does not show how they "
                                 "vary; give several a side with --before and --after");
    else if (cause != FG_TESTABLE)
        fg_buffer_printf(text, "%s%s%s", phrases[cause][0], comparison->untestable_origin,
                         phrases[cause][1]);
}

static void note_method(struct fg_grid *grid, const struct fg_comparison *comparison)
{
    bool has_unsampled = comparison->unsampled[FG_BEFORE] + comparison->unsampled[FG_AFTER] > 0;
    if (comparison->diff->options.compares_shares)
        fg_grid_add_note(
            grid, "Before and after are percentages of each side's total; changes are in points.");
    else
        fg_grid_add_note(grid, "Changes are percentages of the total before.%s",
                         has_unsampled ? " The whole includes the CPU time that was not sampled."
                                       : "");
    FG_AUTO_BUFFER struct fg_buffer why = {0};
    add_why_unknown(&why, comparison);
    if (comparison->untestable != FG_TESTABLE) {
        fg_grid_add_note(grid, "No significance is claimed: %s.", fg_buffer_text(&why));
        return;
    }
    if (comparison->moved_address.length > 0)
        fg_grid_add_note(grid, "Some findings are unknown: %s.", fg_buffer_text(&why));
    size_t real = 0;
    for (size_t i = 0; i < comparison->changes.count; i++)
        real += comparison->changes.items[i].finding > FG_FINDING_NOISE &&
                !comparison->changes.items[i].repeats_self;
    fg_grid_add_note(grid, "Changes beyond noise: %zu of %zu tested, at 95%% for all together.",
                     real, comparison->test_count);
    fg_grid_add_note(grid, "Noise is that of sampling %s.",
                     comparison->diff->runs.count > FG_SIDE_COUNT
                         ? "and of the variation between runs"
                         : "alone: one run a side cannot show how runs vary");
}

static void add_mean(struct fg_grid *grid, const struct fg_diff *diff, double mean)
{
    if (diff->options.compares_shares) {
        fg_grid_add_share(grid, fg_nearest_weight(mean * 1e3L), fg_weight_of(1000));
        return;
    }
    double total = diff->baseline;
    long double amount = (long double)mean * total;
    fg_weight weight = fg_nearest_weight(total >= 1 ? roundl(amount * 1000) / 1000 : amount);
    fg_grid_add_weight(grid, FG_MIN(weight, FG_WEIGHT_LIMIT), fg_facts_get(&diff->measure, "unit"));
}

static void add_percentage(struct fg_grid *grid, double fraction, bool is_known)
{
    FG_AUTO_FREE char *shown = fg_format(fraction == 0 ? "%.0f%%" : "%+.2f%%", 100 * fraction);
    FG_AUTO_FREE char *exact = fg_format("%.6g", 100 * fraction);
    fg_grid_add_number(grid, is_known ? shown : "?", is_known ? exact : NULL);
}

static void add_row(struct fg_grid *grid, const struct fg_diff *diff,
                    const struct fg_change *change)
{
    add_mean(grid, diff, change->means[FG_BEFORE]);
    add_mean(grid, diff, change->means[FG_AFTER]);
    add_percentage(grid, change->growth, true);
    add_percentage(grid, change->low, change->finding != FG_FINDING_UNKNOWN);
    add_percentage(grid, change->high, change->finding != FG_FINDING_UNKNOWN);
    fg_grid_add_text(grid, fg_span_of(findings[change->finding]));
    fg_grid_add_text(grid, fg_span_of(extents[change->extent]));
    fg_grid_add_text(grid, change->name);
}

void fg_diff_write_report(const struct fg_comparison *comparison, struct fg_grid_style style,
                          uint64_t rows, struct fg_output *output, const struct fg_log *log)
{
    const struct fg_diff *diff = comparison->diff;
    FG_AUTO_GRID struct fg_grid *grid = fg_grid_create(columns, FG_COUNT(columns));
    for (size_t i = 0; i < diff->runs.count; i++)
        note_run(grid, &diff->runs.items[i]);
    note_method(grid, comparison);
    size_t count = 0;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (change->repeats_self && fg_grid_is_for_people(style.format))
            continue;
        if (++count <= rows || rows == 0)
            add_row(grid, diff, change);
    }
    if (rows > 0 && count > rows)
        fg_grid_add_note(grid, "The first %zu rows of %zu; --rows 0 shows all.", (size_t)rows,
                         count);

    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_diff_facts(diff, &facts);
    fg_grid_write(grid, &facts, style, output, log);
}

static char *describe(const struct fg_change *change)
{
    if (change->extent == FG_EXTENT_WHOLE)
        return fg_duplicate("the whole profile");
    return fg_format("the %s of %.*s", change->extent == FG_EXTENT_SELF ? "self weight" : "total",
                     FG_SPAN_ARGUMENTS(change->name));
}

/* What the percentages are of. */
static const char *basis(const struct fg_gate *gate)
{
    return gate->measured->diff->options.compares_shares ? "the profile" : "the baseline";
}

static void log_regression(const struct fg_gate *gate, const struct fg_regression *regression,
                           const struct fg_log *log)
{
    const struct fg_change *change = regression->change;
    FG_AUTO_BUFFER struct fg_buffer where = {0};
    if (regression->call != FG_ROOT) {
        if (regression->share < ONE_PATH)
            fg_buffer_printf(&where, ", %.0f%% of that", 100 * regression->share);
        fg_buffer_add_text(&where, " in ");
        fg_elide_stack(&where, gate->tree, regression->call, FRAMES_SHOWN);
    } else if (regression->is_mostly_unsampled) {
        fg_buffer_add_text(&where, ", mostly in CPU time that was not sampled");
    }
    FG_AUTO_FREE char *what = describe(change);
    fg_log(log, "regression: %s grew by %.2f%% of %s (%.2f%% to %.2f%%)%s", what,
           100 * change->growth, basis(gate), 100 * change->low, 100 * change->high,
           fg_buffer_text(&where));
}

static void log_regressions(const struct fg_gate *gate, const struct fg_log *log)
{
    for (size_t i = 0; i < FG_MIN(gate->regression_count, FG_REGRESSION_LIMIT); i++)
        log_regression(gate, &gate->regressions[i], log);
    if (gate->regression_count > FG_REGRESSION_LIMIT)
        fg_log(log, "and more; only the first %d are named", FG_REGRESSION_LIMIT);
    if (gate->slowdown > 0)
        fg_log(log,
               "growth is measured against the rest of the profile, which took %.2f times as much "
               "after as before",
               gate->slowdown);
    else if (gate->measured->diff->runs.count == FG_SIDE_COUNT)
        fg_log(log, "a share also grows when other code gets faster, or when the machine is busy "
                    "for part of a run; to see how runs vary, " MORE_RUNS);
}

static void add_why_undecided(struct fg_buffer *text, const struct fg_gate *gate)
{
    const struct fg_change change = gate->change ? *gate->change : (struct fg_change){0};
    FG_AUTO_FREE char *what = describe(&change);
    switch (gate->reason) {
    case FG_GATE_UNKNOWN_FINDINGS:
        add_why_unknown(text, gate->measured);
        break;
    case FG_GATE_TOO_FEW_SAMPLES:
        fg_buffer_printf(text,
                         "too few samples or runs to see a change of %g%%, as %s is known only to "
                         "within %.2f%%; record for longer, or give more runs",
                         100 * gate->limit, what, 100 * change.resolution);
        break;
    case FG_GATE_MAY_BE_NOISE:
        fg_buffer_printf(text,
                         "%s grew by %.2f%% of %s, but that may be noise or incomplete stacks "
                         "(%.2f%% to %.2f%%); record for longer, or give more runs",
                         what, 100 * change.growth, basis(gate), 100 * change.low,
                         100 * change.high);
        break;
    case FG_GATE_MAY_BE_HIDDEN:
        fg_buffer_printf(text,
                         "weight that was lost, not sampled, truncated, or filtered from only some "
                         "runs could hide a further growth of %.2f%% of %s",
                         100 * gate->hidden, basis(gate));
        break;
    case FG_GATE_UNSAMPLED_GROWTH:
        fg_buffer_printf(
            text,
            "the CPU time grew by %.2f%% of the baseline, mostly in time that was not sampled, and "
            "one run a side cannot tell that from a busier machine; " MORE_RUNS,
            100 * change.growth);
        break;
    case FG_GATE_RELATIVE_GROWTH:
        fg_buffer_printf(text,
                         "at the speed of the code that seems unchanged, %s grew by %.2f%% of the "
                         "baseline, but one run a side cannot tell that from noise, a burst of "
                         "load, incomplete stacks or other code getting faster; " MORE_RUNS,
                         what, 100 * change.growth);
        break;
    case FG_GATE_UNIFORM_GROWTH:
        fg_buffer_printf(text,
                         "%s grew by %.2f%% of the baseline, but no function is seen to grow by "
                         "%g%% against the rest, and one run a side cannot tell a uniform slowdown "
                         "from a slower machine; " MORE_RUNS,
                         what, 100 * change.growth, 100 * gate->limit);
        break;
    case FG_GATE_AMBIGUOUS_SPEED:
        fg_buffer_add_text(
            text, "either one part of the program got faster, or the machine did and another part "
                  "got slower, and one run a side cannot tell which; " MORE_RUNS);
        break;
    }
}

void fg_gate_log(const struct fg_gate *gate, const struct fg_log *log)
{
    if (gate->verdict == FG_VERDICT_REGRESSED) {
        log_regressions(gate, log);
    } else if (gate->verdict == FG_VERDICT_UNDECIDED) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        add_why_undecided(&text, gate);
        fg_log(log, "cannot judge: %s", fg_buffer_text(&text));
    }
}
