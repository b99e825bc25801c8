/* What a profile lacks, from its facts and from the marks among its frames. */
#include <math.h>

#include "fg/analyze/describe.h"
#include "fg/analyze/frame_name.h"
#include "fg/base/number.h"

/* With fewer, the 95% interval of a share can reach more than five points to either side. */
#define FEW_SAMPLES 384

struct report {
    struct fg_buffer *cautions;
    struct fg_buffer *remarks;
    const struct fg_facts *facts;
    const char *prefix; /* of the side's keys */
    const char *label;  /* of the side */
};

struct marks {
    fg_weight truncated;
    fg_weight stitched;
    fg_weight unsampled;
    fg_weight frames; /* each stack's weight, once for each function in it */
    fg_weight unnamed;
    fg_weight unnamed_self;
    fg_weight waiting;
};

/* A stack holds each mark once at most. Its first frame is most often a thread's name, and is left
 * out of the frames. */
static struct marks count_marks(const struct fg_profile *profile, const struct fg_tree *tree,
                                enum fg_side side)
{
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    fg_weight sums[FG_ROLE_RUNNABLE + 1] = {0};
    fg_weight unnamed_self = 0;
    bool is_reversed = fg_profile_is_reversed(profile);
    size_t count = fg_profile_node_count(profile);
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        uint8_t role = roles[fg_profile_name(profile, node)];
        if (role == FG_ROLE_UNNAMED && !is_reversed)
            unnamed_self += fg_profile_self(profile, node, side);
        else if (role == FG_ROLE_UNNAMED && fg_profile_parent(profile, node) == FG_ROOT)
            unnamed_self += fg_tree_total(tree, node, side);
        if (role > FG_ROLE_UNNAMED || fg_profile_parent(profile, node) != FG_ROOT)
            sums[role] += fg_tree_total(tree, node, side);
    }
    return (struct marks){sums[FG_ROLE_TRUNCATED],
                          sums[FG_ROLE_STITCHED],
                          sums[FG_ROLE_UNSAMPLED],
                          sums[FG_ROLE_FUNCTION] + sums[FG_ROLE_UNNAMED],
                          sums[FG_ROLE_UNNAMED],
                          unnamed_self,
                          sums[FG_ROLE_BLOCKED] + sums[FG_ROLE_RUNNABLE]};
}

static fg_weight counter(const struct report *report, const char *name)
{
    FG_AUTO_FREE char *key = fg_format("%s%s", report->prefix, name);
    fg_weight number = 0;
    return fg_facts_get_number(report->facts, key, &number) ? number : 0;
}

static void add_shortfall(const struct report *report, fg_weight part, fg_weight whole,
                          const char *what)
{
    if (part == 0)
        return;
    struct fg_buffer *text = part > whole / 100 ? report->cautions : report->remarks;
    fg_add_clause(text, report->label);
    fg_add_share(text, FG_MIN(part, whole), whole);
    fg_buffer_printf(text, " %s", what);
}

/* Waits that were timed and events that were counted one by one have no such error. */
static void add_scarcity(const struct report *report, fg_weight total, bool has_timed_waits)
{
    bool is_counted = fg_facts_is(report->facts, "unit", "samples");
    bool is_sampled_wall = fg_facts_is(report->facts, "mode", "wall") && !has_timed_waits;
    if (!is_counted && !is_sampled_wall && !fg_facts_is(report->facts, "mode", "cpu"))
        return;
    fg_weight samples = counter(report, "samples");
    if (samples == 0 && is_counted)
        samples = total;
    if (samples < FG_WEIGHT_ONE || samples >= fg_weight_of(FEW_SAMPLES))
        return;
    fg_add_clause(report->cautions, report->label);
    fg_buffer_add_text(report->cautions, "Only ");
    /* A timer's stack can stand for several samples, and the heading counts those. */
    if (is_counted && samples < total) {
        fg_add_grouped(report->cautions, (uint64_t)(samples / FG_WEIGHT_ONE));
        fg_buffer_add_text(report->cautions,
                           samples < fg_weight_of(2) ? " stack was taken" : " stacks were taken");
    } else {
        fg_add_amount(report->cautions, samples, "samples");
    }
    fg_buffer_printf(report->cautions, ": a share may be off by %.0f points",
                     1.96 * 50 / sqrt(fg_weight_to_double(samples)));
}

/* In a wall-clock profile the waits may be timed, but where a thread ran is always sampled. */
static void add_running_scarcity(const struct report *report, fg_weight running, fg_weight total)
{
    double samples = fg_running_samples(report->facts, running);
    if (!fg_facts_is(report->facts, "mode", "wall") ||
        fg_facts_is(report->facts, "unit", "samples") || running <= total / 100 || samples == 0 ||
        samples >= FEW_SAMPLES)
        return;
    fg_add_clause(report->cautions, report->label);
    fg_buffer_printf(report->cautions, "The time on a CPU rests on at most about %.0f samples",
                     samples);
}

static void report_side(const struct report *report, const struct fg_profile *profile,
                        const struct fg_tree *tree, enum fg_side side)
{
    if (counter(report, "partial") > 0) {
        fg_add_clause(report->cautions, report->label);
        fg_buffer_add_text(report->cautions, "Partial profile: the input was cut short");
    }
    fg_weight total = fg_profile_total(profile, side);
    struct marks marks = count_marks(profile, tree, side);
    /* Only fg-record times waits, and only it names a backend. */
    bool has_timed_waits = marks.waiting > 0 || fg_facts_get(report->facts, "backend");
    add_scarcity(report, total, has_timed_waits);

    fg_weight lost = counter(report, "lost");
    fg_weight unsampled = counter(report, "unsampled");
    fg_weight stitched = counter(report, "stitched");
    fg_weight missing = counter(report, "missing");
    add_shortfall(report, missing, total + missing, "missing from a file that was cut or edited");
    add_shortfall(report, counter(report, "shortened"), total,
                  "at most had its callees filtered off, and counts as self");
    add_shortfall(report, lost, total + lost, "lost while recording");
    add_shortfall(report, unsampled, total + unsampled, "of the CPU time was not sampled");
    add_shortfall(report, marks.unsampled, total, "with no stack");
    add_shortfall(report, marks.truncated, total, "in truncated stacks");
    add_shortfall(report, FG_MAX(stitched, marks.stitched), total,
                  "in stacks completed by inference");
    /* Deep stacks thin the share of frames, however much of the work has no name. */
    if (marks.unnamed <= marks.frames / 100 && marks.unnamed_self > total / 100)
        add_shortfall(report, marks.unnamed_self, total, "ends in code that has no name");
    else
        add_shortfall(report, marks.unnamed, marks.frames, "of frames have no name");
    if (has_timed_waits || counter(report, "samples") == 0)
        add_running_scarcity(report, total - FG_MIN(marks.waiting, total), total);
}

void fg_describe_flaws(struct fg_buffer *cautions, struct fg_buffer *remarks,
                       const struct fg_profile *profile, const struct fg_tree *tree)
{
    struct report report = {cautions, remarks, fg_profile_facts(profile), FG_BEFORE_PREFIX,
                            "Before: "};
    if (fg_profile_is_differential(profile))
        report_side(&report, profile, tree, FG_BEFORE);
    report.prefix = "";
    report.label = fg_profile_is_differential(profile) ? "After: " : "";
    report_side(&report, profile, tree, FG_AFTER);
}
