#include "plan.h"

#include "fg/base/number.h"
#include "terms.h"

/* Nanoseconds between samples, or 0. */
static int64_t period_of(const struct fg_facts *facts)
{
    fg_weight rate;
    if (!fg_facts_get_number(facts, "rate", &rate) || rate == 0)
        return 0;
    return (int64_t)fg_pprof_steps(fg_weight_of(FG_SECOND), rate);
}

/* Servers expect nanoseconds, but a fleet's time can pass the 292 years that those can count. */
static void plan_time(const struct fg_pprof_time_unit *unit, fg_weight total,
                      struct fg_pprof_plan *plan)
{
    plan->weights.unit = "nanoseconds";
    plan->step = FG_WEIGHT_ONE / unit->nanoseconds;
    plan->period_type = plan->weights;
    if (fg_pprof_steps(total, plan->step) > INT64_MAX) {
        plan->weights.unit = unit->theirs;
        plan->step = FG_WEIGHT_ONE;
    }
}

static void plan_samples(const struct fg_facts *facts, fg_weight total, const struct fg_log *log,
                         struct fg_pprof_plan *plan)
{
    const char *type = fg_pprof_type_of_mode(fg_facts_get(facts, "mode"));
    plan->weights.type = "samples";
    if (plan->period == 0) {
        /* Parca multiplies samples by the period, so with none it would show nothing. */
        plan->period = 1;
        fg_log(log, "the input gives no rate, so the profile has samples but no time");
        return;
    }
    plan->period_type = (struct fg_pprof_column){type ? type : "time", "nanoseconds"};
    if (fg_pprof_steps(total, plan->step) > (fg_weight)(INT64_MAX / plan->period))
        fg_log(log, "the time passes 2^63-1 nanoseconds, so the profile has only samples");
    else
        plan->has_time_column = true;
}

static void plan_types(const struct fg_profile *profile, const struct fg_log *log,
                       struct fg_pprof_plan *plan)
{
    const struct fg_facts *facts = fg_profile_facts(profile);
    const char *unit = fg_facts_get(facts, "unit");
    const char *event = fg_facts_get(facts, "event");
    fg_weight total = fg_profile_total(profile, FG_AFTER);
    *plan = (struct fg_pprof_plan){.weights = {"weight", "count"}, .step = FG_WEIGHT_ONE};
    if (!unit || !*unit) {
        fg_log(log, "the input gives no unit, so the sample type is weight/count; "
                    "fg-fold --unit and --mode supply the facts");
        return;
    }

    plan->weights.type = event && *event ? event : unit;
    const struct fg_pprof_time_unit *time_unit = fg_pprof_time_unit(fg_span_of(unit));
    if (time_unit) {
        const char *type = fg_pprof_type_of_mode(fg_facts_get(facts, "mode"));
        if (!event || !fg_pprof_mode_of_type(fg_span_of(event)))
            plan->weights.type = type ? type : event && *event ? event : "time";
        plan->period = period_of(facts);
        plan_time(time_unit, total, plan);
    } else if (strcmp(unit, "samples") == 0) {
        plan->period = period_of(facts);
        plan_samples(facts, total, log, plan);
    } else if (strcmp(unit, "bytes") == 0) {
        plan->weights = (struct fg_pprof_column){event && *event ? event : "space", "bytes"};
        plan->period_type = (struct fg_pprof_column){"space", "bytes"};
    }
}

static int64_t start_of(const struct fg_facts *facts, const struct fg_pprof_options *options,
                        const struct fg_log *log)
{
    uint64_t start = 0;
    if (fg_pprof_stated_start(facts, &start))
        return (int64_t)start;
    if (options->date == 0 || options->date > INT64_MAX)
        return 0;
    FG_AUTO_BUFFER struct fg_buffer date = {0};
    fg_add_utc(&date, options->date);
    fg_log(log, "the input gives no start, so the profile is dated %s: %s", options->date_origin,
           fg_buffer_text(&date));
    return (int64_t)options->date;
}

static bool has_fractions(const struct fg_profile *profile, fg_weight step)
{
    for (size_t i = 0; i < fg_profile_stack_count(profile); i++)
        if (fg_profile_stack(profile, i).weights[FG_AFTER] % step != 0)
            return true;
    return false;
}

bool fg_pprof_plan(const struct fg_profile *profile, const struct fg_pprof_options *options,
                   const struct fg_log *log, struct fg_pprof_plan *plan, struct fg_error *error)
{
    if (fg_profile_is_differential(profile))
        return fg_fail(error, "the input is a differential, which pprof cannot hold; convert each "
                              "side, and compare them with go tool pprof -diff_base");
    plan_types(profile, log, plan);
    if (!plan->period_type.type)
        plan->period_type = plan->weights;

    fg_weight steps = fg_pprof_steps(fg_profile_total(profile, FG_AFTER), plan->step);
    if (steps > INT64_MAX)
        return fg_fail(error, "the total passes 2^63-1, the most that pprof can hold; "
                              "convert the profile in parts");
    if (steps == 0)
        return fg_fail(error, "the total rounds to 0, and pprof holds only whole numbers");
    if (!options->rounds && has_fractions(profile, plan->step))
        return fg_fail(error,
                       "some weights have fractions%s, which pprof cannot hold; "
                       "--round makes them whole",
                       plan->step < FG_WEIGHT_ONE ? " of a nanosecond" : "");
    if (fg_profile_is_time_ordered(profile))
        fg_log(log, "pprof has no time order, so its readers will merge equal stacks");
    plan->start = start_of(fg_profile_facts(profile), options, log);
    return true;
}
