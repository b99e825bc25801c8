#include "fg/analyze/describe.h"

#include <math.h>

#include "fg/analyze/units.h"
#include "fg/base/number.h"
#include "fg/profile/modes.h"

struct mode {
    const char *name;
    const char *kind;
    const char *measure;
};

static const struct mode modes[] = {
    {"cpu", "CPU", "CPU time"},
    {"off-cpu", "off-CPU", "Time off the CPU"},
    {"wall", "wall-clock", "Wall-clock time"},
};

/* The events that merely stand for a mode's own clock. */
static const char *const clocks[] = {"cpu-clock", "task-clock", "off-cpu", "wall-clock"};

/* The event that was counted, or NULL if it was time or is not known. */
static const char *counted_event(const struct fg_facts *facts)
{
    const char *event = fg_facts_get(facts, "event");
    for (size_t i = 0; event && i < FG_COUNT(clocks); i++)
        if (strcmp(event, clocks[i]) == 0)
            return NULL;
    return event;
}

/* NULL unless the weights are time of a known kind. */
static const struct mode *timed_mode(const struct fg_facts *facts)
{
    for (size_t i = 0; !counted_event(facts) && i < FG_COUNT(modes); i++)
        if (fg_facts_is(facts, "mode", modes[i].name))
            return &modes[i];
    return NULL;
}

void fg_add_clause(struct fg_buffer *text, const char *words)
{
    if (text->count > 0)
        fg_buffer_add_text(text, " \u00b7 ");
    fg_buffer_add_text(text, words);
}

const char *fg_time_kind(const struct fg_profile *profile)
{
    const struct mode *mode = timed_mode(fg_profile_facts(profile));
    return mode ? mode->kind : NULL;
}

static double rate_of(const struct fg_facts *facts)
{
    fg_weight rate;
    return fg_facts_get_number(facts, "rate", &rate) ? fg_weight_to_double(rate) : 0;
}

double fg_running_samples(const struct fg_facts *facts, fg_weight running)
{
    double samples = fg_seconds_of(facts, fg_weight_to_double(running)) * rate_of(facts);
    return samples > 0 ? fmax(round(samples), 1) : 0;
}

/* What so many samples stand for. */
static void add_cpu_time(struct fg_buffer *text, const struct fg_facts *facts, fg_weight samples)
{
    fg_weight rate;
    if (counted_event(facts) || !fg_facts_get_number(facts, "rate", &rate) || rate < FG_WEIGHT_ONE)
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
    fg_add_clause(text, unit ? "" : "Total ");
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
    if (unit && strcmp(unit, "samples") == 0 && fg_facts_is(facts, "unit", unit) &&
        fg_facts_is(facts, "mode", "cpu"))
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
    const struct mode *mode = timed_mode(facts);
    const char *event = fg_facts_get(facts, "event");
    const char *mode_name = fg_facts_get(facts, "mode");
    if (mode)
        fg_buffer_add_text(text, mode->measure);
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
        fg_add_clause(text, details[i].before);
        /* A recorder's duration comes to the nanosecond, which nobody wants to read. */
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
        fg_add_clause(text, "");
        fg_buffer_printf(text, "%.10s %.8s UTC", date.items, date.items + strlen("2026-03-01T"));
    }
}
