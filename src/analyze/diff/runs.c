/* Collecting the runs, and bringing them to one unit. */
#include "runs.h"

#include <math.h>

#include "fg/profile/amend.h"

/* Sides further apart than this were probably not recorded over the same work. */
#define VERY_DIFFERENT 1.5

static const char *const measure_keys[] = {"mode", "event", "unit"};

struct fg_diff *fg_diff_create(struct fg_diff_options options)
{
    struct fg_diff *diff = FG_NEW(struct fg_diff);
    diff->options = options;
    return diff;
}

void fg_diff_destroy(struct fg_diff *diff)
{
    if (!diff)
        return;
    for (size_t i = 0; i < diff->runs.count; i++)
        fg_profile_destroy(diff->runs.items[i].profile);
    FG_ARRAY_FREE(&diff->runs);
    fg_facts_deinit(&diff->measure);
    free(diff);
}

static const char *text_fact(const struct fg_diff_run *run, const char *key)
{
    return fg_facts_get(fg_profile_facts(run->profile), key);
}

double fg_run_fact(const struct fg_diff_run *run, const char *key)
{
    fg_weight number;
    bool is_known = fg_facts_get_number(fg_profile_facts(run->profile), key, &number);
    return is_known ? fg_weight_to_double(number) : 0;
}

static bool check_measure(struct fg_diff *diff, const struct fg_diff_run *run, const char *key,
                          struct fg_error *error)
{
    const char *value = text_fact(run, key);
    if (!value)
        return true;
    for (const struct fg_diff_run *other = diff->runs.items; other < run; other++) {
        const char *other_value = text_fact(other, key);
        if (other_value && strcmp(value, other_value) != 0)
            return fg_fail(error,
                           "cannot compare %s, which has %s=%s, with %s, which has %s=%s; "
                           "record both in the same way",
                           other->origin, key, other_value, run->origin, key, value);
    }
    fg_facts_set(&diff->measure, key, fg_span_of(value));
    return true;
}

bool fg_diff_add_run(struct fg_diff *diff, enum fg_side side, struct fg_profile *profile,
                     const char *origin, struct fg_error *error)
{
    double total = fg_weight_to_double(fg_profile_total(profile, FG_AFTER));
    FG_ARRAY_PUSH(&diff->runs, (struct fg_diff_run){profile, origin, side, 1, total});
    diff->counts[side]++;
    if (fg_profile_is_differential(profile))
        return fg_fail(error,
                       "%s: this is already a differential; give the profiles that it was made "
                       "from, or --no-diff if its names end in numbers",
                       origin);
    const struct fg_diff_run *first = diff->runs.items;
    if (fg_profile_is_reversed(profile) != fg_profile_is_reversed(first->profile))
        return fg_fail(error, "cannot compare %s with %s: only one of them is reversed",
                       first->origin, origin);
    for (size_t i = 0; i < FG_COUNT(measure_keys); i++)
        if (!check_measure(diff, &FG_ARRAY_LAST(&diff->runs), measure_keys[i], error))
            return false;
    return true;
}

/* The first run after that has a rate, or else the first before; NULL if none has. */
static const struct fg_diff_run *find_pacer(const struct fg_diff *diff)
{
    const struct fg_diff_run *pacer = NULL;
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        bool is_better = !pacer || (pacer->side == FG_BEFORE && run->side == FG_AFTER);
        if (is_better && fg_run_fact(run, "rate") > 0)
            pacer = run;
    }
    return pacer;
}

static void convert_rates(struct fg_diff *diff, const struct fg_log *log)
{
    const struct fg_diff_run *pacer = find_pacer(diff);
    if (!pacer || !fg_facts_is(&diff->measure, "unit", "samples"))
        return;
    double common = fg_run_fact(pacer, "rate");
    fg_facts_set(&diff->measure, "rate", fg_span_of(text_fact(pacer, "rate")));
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct fg_diff_run *run = &diff->runs.items[i];
        double rate = fg_run_fact(run, "rate");
        if (rate == 0) {
            fg_log(log, "%s does not give its rate; assuming %g Hz, as in %s", run->origin, common,
                   pacer->origin);
        } else if (rate != common) {
            run->scale = common / rate;
            fg_log(log, "%s was sampled at %g Hz; converted to %g Hz, as in %s", run->origin, rate,
                   common, pacer->origin);
        }
    }
}

static void hint_at_shares(const double values[FG_SIDE_COUNT], const char *what,
                           const struct fg_log *log)
{
    fg_log(log,
           "the %s after is %.3g times that before; unless both cover the same work, "
           "compare shares with -n",
           what, values[FG_AFTER] / values[FG_BEFORE]);
}

static bool are_far_apart(const double values[FG_SIDE_COUNT])
{
    return fmax(values[0], values[1]) >= VERY_DIFFERENT * fmin(values[0], values[1]);
}

void fg_diff_align(struct fg_diff *diff, const struct fg_log *log)
{
    convert_rates(diff, log);
    const char *unit = fg_facts_get(&diff->measure, "unit");
    double durations[FG_SIDE_COUNT] = {0};
    bool has_durations = true;
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        double count = (double)diff->counts[run->side];
        diff->totals[run->side] += run->total * run->scale / count;
        durations[run->side] += fg_run_fact(run, "duration") / count;
        has_durations &= fg_run_fact(run, "duration") > 0;
        if (unit && !text_fact(run, "unit"))
            fg_log(log, "%s does not give its unit; assuming unit=%s", run->origin, unit);
    }
    if (diff->options.compares_shares)
        return;
    if (are_far_apart(diff->totals))
        hint_at_shares(diff->totals, "total", log);
    else if (has_durations && are_far_apart(durations))
        hint_at_shares(durations, "duration", log);
}

double fg_run_factor(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    double factor =
        diff->options.compares_shares ? diff->totals[FG_AFTER] / run->total : run->scale;
    return factor / (double)diff->counts[run->side];
}
