/* Puts a profile's facts and quality into words. */
#include "fg/render/summary.h"

#include "fg/analyze/quality.h"
#include "fg/base/number.h"

void fg_add_clause(struct fg_buffer *text, const char *format, ...)
{
    if (text->count > 0)
        fg_buffer_add_text(text, " \u00b7 ");
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(text, format, arguments);
    va_end(arguments);
}

/* The CPU time that the samples stand for. */
static void add_cpu_time(struct fg_buffer *text, const struct fg_facts *facts, fg_weight samples)
{
    fg_weight rate;
    if (fg_timed_mode_of(facts)->states != FG_STATES_RUNNING ||
        !fg_facts_get_number(facts, "rate", &rate) || rate < FG_WEIGHT_ONE)
        return;
    fg_buffer_add_text(text, " (about ");
    fg_add_rough_time(text, (double)samples / (double)rate);
    fg_buffer_add_byte(text, ')');
}

static void add_totals(struct fg_buffer *text, const struct fg_profile *profile,
                       struct fg_measure measure)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    const char *unit = measure.unit;
    fg_weight total = fg_profile_total(profile, FG_AFTER);
    fg_add_clause(text, "%s", unit ? "" : "Total ");
    if (fg_profile_is_differential(profile)) {
        fg_add_rounded_amount(text, fg_measure_scale(measure, fg_profile_total(profile, FG_BEFORE)),
                              unit);
        fg_buffer_add_text(text, fg_facts_is(facts, "normalized", "1")
                                     ? " before (scaled to match), "
                                     : " before, ");
    }
    fg_add_rounded_amount(text, fg_measure_scale(measure, total), unit);
    if (fg_profile_is_differential(profile))
        fg_buffer_add_text(text, " after");
    if (unit && fg_counts_samples(facts) && fg_facts_is(facts, "unit", unit))
        add_cpu_time(text, facts, total);
    if (!unit)
        fg_buffer_add_text(text, " (unit not known)");

    fg_weight original;
    if (fg_facts_get_number(facts, "of", &original) && original > total) {
        fg_buffer_add_text(text, ", ");
        fg_add_share(text, total, original);
        fg_buffer_add_text(text, " of the original ");
        fg_add_rounded_amount(text, FG_MIN(fg_measure_scale(measure, original), FG_WEIGHT_LIMIT),
                              unit);
    }
}

static const struct {
    const char *key;
    const char *before;
    const char *unit;
} details[] = {
    {"samples", "", "samples"},
    {"rate", "sampled at ", "Hz"},
    {"duration", "recorded for ", "s"},
};

void fg_describe_measure(struct fg_buffer *text, const struct fg_profile *profile,
                         struct fg_measure measure)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    const char *heading = fg_timed_mode_of(facts)->heading;
    const char *event = fg_facts_get(facts, "event");
    const char *mode_name = fg_facts_get(facts, "mode");
    if (heading)
        fg_buffer_add_text(text, heading);
    else if (event)
        fg_buffer_printf(text, "Event %s", event);
    else if (mode_name)
        fg_buffer_printf(text, "Mode %s", mode_name);
    add_totals(text, profile, measure);

    for (size_t i = 0; i < FG_COUNT(details); i++) {
        fg_weight number;
        bool repeats_total = measure.unit && strcmp(measure.unit, details[i].key) == 0;
        if (repeats_total || !fg_facts_get_number(facts, details[i].key, &number))
            continue;
        fg_add_clause(text, "%s", details[i].before);
        /* A recorder gives its duration to the nanosecond, which is too many digits to read. */
        fg_weight hundredth = FG_WEIGHT_ONE / 100;
        if (number >= FG_WEIGHT_ONE)
            number = (number + hundredth / 2) / hundredth * hundredth;
        fg_add_rounded_amount(text, number, details[i].unit);
    }

    const char *start = fg_facts_get(facts, "start");
    uint64_t instant;
    if (start && fg_parse_utc(fg_span_of(start), &instant)) {
        FG_AUTO_BUFFER struct fg_buffer date = {0};
        fg_add_utc(&date, instant);
        fg_add_clause(text, "%.10s %.8s UTC", date.items, date.items + strlen("2026-03-01T"));
    }
}

static const char *const defect_phrases[FG_DEFECT_COUNT] = {
    [FG_DEFECT_MISSING_LINES] = "missing from a file that was cut or edited",
    [FG_DEFECT_CALLEES_FILTERED] = "at most had its callees filtered off, and counts as self",
    [FG_DEFECT_LOST] = "lost while recording",
    [FG_DEFECT_UNSAMPLED] = "of the CPU time was not sampled",
    [FG_DEFECT_NO_STACK] = "with no stack",
    [FG_DEFECT_TRUNCATED] = "in truncated stacks",
    [FG_DEFECT_STITCHED] = "in stacks completed by inference",
    [FG_DEFECT_UNNAMED_LEAVES] = "ends in code that has no name",
    [FG_DEFECT_UNNAMED_FRAMES] = "of frames have no name",
};

static void describe_side(struct fg_buffer *cautions, struct fg_buffer *remarks, const char *label,
                          struct fg_quality quality)
{
    if (quality.is_partial)
        fg_add_clause(cautions, "%sPartial profile: the input was cut short", label);
    if (quality.few_samples > 0) {
        fg_add_clause(cautions, "%sOnly ", label);
        /* The heading counts timer ticks as samples, so this smaller number needs another word. */
        unsigned stacks = (unsigned)(quality.few_samples / FG_WEIGHT_ONE);
        if (quality.has_overruns)
            fg_buffer_printf(cautions, "%u %s taken", stacks,
                             stacks == 1 ? "stack was" : "stacks were");
        else
            fg_add_amount(cautions, quality.few_samples, "samples");
        fg_buffer_printf(cautions, ": a share may be off by %.0f points",
                         fg_margin_of_error(50, fg_weight_to_double(quality.few_samples)));
    }
    for (enum fg_defect defect = 0; defect < FG_DEFECT_COUNT; defect++) {
        struct fg_defect_share share = quality.defects[defect];
        if (share.part == 0)
            continue;
        struct fg_buffer *text = share.is_serious ? cautions : remarks;
        fg_add_clause(text, "%s", label);
        fg_add_share(text, FG_MIN(share.part, share.whole), share.whole);
        fg_buffer_printf(text, " %s", defect_phrases[defect]);
    }
    if (quality.few_running_samples > 0)
        fg_add_clause(cautions, "%sThe time on a CPU rests on at most about %.0f samples", label,
                      quality.few_running_samples);
}

static void describe_imbalance(struct fg_buffer *cautions, const struct fg_profile *profile)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    double totals[FG_SIDE_COUNT];
    for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++)
        totals[side] = fg_weight_to_double(fg_profile_total(profile, side));
    double durations[FG_SIDE_COUNT] = {
        [FG_AFTER] = fg_facts_get_real(facts, "duration"),
        [FG_BEFORE] = fg_facts_get_real(facts, FG_BEFORE_PREFIX "duration"),
    };
    struct fg_imbalance imbalance = fg_imbalance_of(totals, durations);
    if (imbalance.what && !fg_facts_is(facts, "normalized", "1"))
        fg_add_clause(cautions,
                      "The %s after is %.3g times that before; unless both cover the same work, "
                      "compare shares with fg-diff -n",
                      imbalance.what, imbalance.ratio);
}

void fg_describe_quality(struct fg_buffer *cautions, struct fg_buffer *remarks,
                         const struct fg_profile *profile, const struct fg_tree *tree)
{
    bool is_differential = fg_profile_is_differential(profile);
    if (is_differential) {
        describe_imbalance(cautions, profile);
        describe_side(cautions, remarks, "Before: ", fg_quality_of(profile, tree, FG_BEFORE));
    }
    describe_side(cautions, remarks, is_differential ? "After: " : "",
                  fg_quality_of(profile, tree, FG_AFTER));
}
