/* A comparison as a table. */
#include <math.h>

#include "fg/analyze/describe.h"
#include "runs.h"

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

struct report {
    const struct fg_diff *diff;
    struct fg_grid *grid;
    const struct fg_log *log; /* for the notes, if the grid cannot hold them */
    struct fg_buffer note;
};

static void end_note(struct report *report)
{
    fg_grid_add_note(report->grid, fg_buffer_span(&report->note));
    if (report->note.count > 0)
        fg_log(report->log, "%s", fg_buffer_text(&report->note));
    report->note.count = 0;
}

static void note_runs(struct report *report)
{
    for (size_t i = 0; i < report->diff->runs.count; i++) {
        const struct fg_diff_run *run = &report->diff->runs.items[i];
        fg_buffer_printf(&report->note, "%s: %s", run->side == FG_BEFORE ? "Before" : "After",
                         run->origin);
        FG_AUTO_BUFFER struct fg_buffer words = {0};
        FG_AUTO_BUFFER struct fg_buffer remarks = {0};
        FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(run->profile);
        fg_describe_measure(&words, run->profile, fg_measure_of(run->profile));
        fg_describe_flaws(&words, &remarks, run->profile, tree);
        fg_add_clause(&report->note, fg_buffer_text(&words));
        end_note(report);
    }
}

static void note_method(struct report *report, const struct fg_comparison *comparison)
{
    struct fg_buffer *note = &report->note;
    fg_buffer_add_text(note, report->diff->options.compares_shares
                                 ? "Before and after are percentages of each side's total; "
                                   "changes are in points."
                                 : "Changes are percentages of the total before.");
    if (!report->diff->options.compares_shares &&
        comparison->unsampled[FG_BEFORE] + comparison->unsampled[FG_AFTER] > 0)
        fg_buffer_add_text(note, " The whole includes the CPU time that was not sampled.");
    end_note(report);
    if (comparison->obstacle.count > 0) {
        fg_buffer_printf(note, "No significance is claimed: %.*s.",
                         FG_SPAN_ARGUMENTS(fg_buffer_span(&comparison->obstacle)));
        end_note(report);
        return;
    }
    if (comparison->doubt.count > 0)
        fg_buffer_printf(note, "Some findings are unknown: %.*s.",
                         FG_SPAN_ARGUMENTS(fg_buffer_span(&comparison->doubt)));
    end_note(report);
    size_t real = 0;
    for (size_t i = 0; i < comparison->changes.count; i++)
        real += comparison->changes.items[i].finding > FG_FINDING_NOISE &&
                !comparison->changes.items[i].repeats_self;
    fg_buffer_printf(note, "Changes beyond noise: %zu of %zu tested, at 95%% for all together.",
                     real, comparison->test_count);
    end_note(report);
    fg_buffer_add_text(note, report->diff->runs.count > FG_SIDE_COUNT
                                 ? "Noise is that of sampling and of the variation between runs."
                                 : "Noise is that of sampling alone: one run a side cannot show "
                                   "how runs vary.");
    end_note(report);
}

static void add_mean(const struct report *report, double mean)
{
    if (report->diff->options.compares_shares) {
        fg_grid_add_share(report->grid, fg_nearest_weight(mean * 1e3L), fg_weight_of(1000));
        return;
    }
    double total = report->diff->baseline;
    long double amount = (long double)mean * total;
    fg_weight weight = fg_nearest_weight(total >= 1 ? roundl(amount * 1000) / 1000 : amount);
    fg_grid_add_weight(report->grid, FG_MIN(weight, FG_WEIGHT_LIMIT),
                       fg_facts_get(&report->diff->measure, "unit"));
}

static void add_percentage(struct fg_grid *grid, double fraction, bool is_known)
{
    FG_AUTO_FREE char *shown = fg_format(fraction == 0 ? "%.0f%%" : "%+.2f%%", 100 * fraction);
    FG_AUTO_FREE char *exact = fg_format("%.6g", 100 * fraction);
    fg_grid_add_number(grid, is_known ? shown : "?", is_known ? exact : NULL);
}

static void add_row(const struct report *report, const struct fg_change *change)
{
    add_mean(report, change->means[FG_BEFORE]);
    add_mean(report, change->means[FG_AFTER]);
    add_percentage(report->grid, change->growth, true);
    add_percentage(report->grid, change->low, change->finding != FG_FINDING_UNKNOWN);
    add_percentage(report->grid, change->high, change->finding != FG_FINDING_UNKNOWN);
    fg_grid_add_text(report->grid, fg_span_of(findings[change->finding]));
    fg_grid_add_text(report->grid, fg_span_of(extents[change->extent]));
    fg_grid_add_text(report->grid, change->name);
}

void fg_diff_write_report(const struct fg_diff *diff, const struct fg_comparison *comparison,
                          struct fg_report_options options, struct fg_output *output,
                          const struct fg_log *log)
{
    FG_AUTO_GRID struct fg_grid *grid = fg_grid_create(columns, FG_COUNT(columns));
    struct report report = {diff, grid, options.style.format == FG_GRID_CSV ? log : NULL};
    note_runs(&report);
    note_method(&report, comparison);
    size_t count = 0;
    for (size_t i = 0; i < comparison->changes.count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        if (change->repeats_self && options.style.format == FG_GRID_TEXT)
            continue;
        if (++count <= options.rows || options.rows == 0)
            add_row(&report, change);
    }
    if (options.rows > 0 && count > options.rows)
        fg_buffer_printf(&report.note, "The first %zu rows of %zu; --rows 0 shows all.",
                         (size_t)options.rows, count);
    end_note(&report);

    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_diff_facts(diff, &facts);
    fg_grid_write(grid, &facts, options.style, output);
    fg_buffer_deinit(&report.note);
}
