/* Collects the runs of both sides, checks that they measure the same thing, and converts them to
 * one sampling rate. */
#include "fg/analyze/quality.h"
#include "internal.h"

static const char *const measure_keys[] = {"mode", "event", "unit"};

void fg_diff_deinit(struct fg_diff *diff)
{
    for (size_t i = 0; i < diff->runs.count; i++)
        fg_profile_destroy(diff->runs.items[i].profile);
    FG_ARRAY_FREE(&diff->runs);
    fg_facts_deinit(&diff->measure);
}

static const char *text_fact(const struct fg_diff_run *run, const char *key)
{
    return fg_facts_get(fg_profile_facts(run->profile), key);
}

/* Both count the time that a thread runs. */
static bool is_clock(const char *event)
{
    return event && (strcmp(event, "cpu-clock") == 0 || strcmp(event, "task-clock") == 0);
}

static bool is_cycles(const char *event)
{
    return event && strstr(event, "cycles");
}

/* perf samples cycles where it can, and its text weighs each sample by its period. */
static char *mismatch_advice(const struct fg_diff_run *a, const struct fg_diff_run *b,
                             const char *key)
{
    const struct fg_diff_run *counted = fg_counts_samples(fg_profile_facts(a->profile)) ? a : b;
    const struct fg_diff_run *other = counted == a ? b : a;
    const struct fg_facts *facts = fg_profile_facts(other->profile);
    if (!fg_counts_samples(fg_profile_facts(counted->profile)) ||
        fg_mode_of(facts)->states != FG_STATES_RUNNING || strcmp(key, "mode") == 0 ||
        fg_facts_get(facts, "backend"))
        return fg_duplicate("record both in the same way");
    const char *event = text_fact(other, "event");
    if (strcmp(key, "unit") == 0 && (is_clock(event) || is_cycles(event)))
        return fg_format("to count the samples of %s instead, fold perf's text again with "
                         "fg-fold --weight=samples",
                         other->origin);
    if (is_clock(text_fact(counted, "event")) && is_cycles(event))
        return fg_format("record %s again with perf record -e cpu-clock, and fold it with "
                         "fg-fold --weight=samples",
                         other->origin);
    return fg_duplicate("record both in the same way");
}

static bool check_measure(struct fg_diff *diff, const struct fg_diff_run *run, const char *key,
                          struct fg_error *error)
{
    const char *value = text_fact(run, key);
    if (!value)
        return true;
    for (const struct fg_diff_run *other = diff->runs.items; other < run; other++) {
        const char *other_value = text_fact(other, key);
        if (!other_value || strcmp(value, other_value) == 0 ||
            (is_clock(value) && is_clock(other_value)) ||
            (strcmp(key, "unit") == 0 && fg_counts_events(fg_profile_facts(run->profile)) &&
             fg_counts_events(fg_profile_facts(other->profile))))
            continue;
        FG_AUTO_FREE char *hint = mismatch_advice(other, run, key);
        return fg_fail(error, "cannot compare %s, which has %s=%s, with %s, which has %s=%s; %s",
                       other->origin, key, other_value, run->origin, key, value, hint);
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
    if (diff->runs.count == 1)
        diff->is_reversed = fg_profile_is_reversed(profile);
    if (fg_profile_is_reversed(profile) != diff->is_reversed)
        return fg_fail(error,
                       "cannot compare %s with %s: only one of them is reversed; "
                       "fg-filter --reverse turns it back",
                       diff->runs.items[0].origin, origin);
    if (diff->is_reversed) {
        FG_ARRAY_LAST(&diff->runs).profile = fg_profile_reverse(profile);
        fg_profile_destroy(profile);
    }
    for (size_t i = 0; i < FG_COUNT(measure_keys); i++)
        if (!check_measure(diff, &FG_ARRAY_LAST(&diff->runs), measure_keys[i], error))
            return false;
    return true;
}

/* The first run after that has a rate, or else the first before; NULL if none has. */
static const struct fg_diff_run *find_reference_rate(const struct fg_diff *diff)
{
    const struct fg_diff_run *reference = NULL;
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        bool is_better = !reference || (reference->side == FG_BEFORE && run->side == FG_AFTER);
        if (is_better && fg_run_fact(run, "rate") > 0)
            reference = run;
    }
    return reference;
}

static void convert_rates(struct fg_diff *diff, const struct fg_log *log)
{
    const struct fg_diff_run *reference = find_reference_rate(diff);
    if (!reference || !fg_counts_samples(&diff->measure))
        return;
    double common = fg_run_fact(reference, "rate");
    fg_facts_set(&diff->measure, "rate", fg_span_of(text_fact(reference, "rate")));
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct fg_diff_run *run = &diff->runs.items[i];
        double rate = fg_run_fact(run, "rate");
        if (rate == 0) {
            fg_log(log, "%s does not give its rate; assuming %g Hz, as in %s", run->origin, common,
                   reference->origin);
        } else if (rate != common) {
            run->scale = common / rate;
            fg_log(log, "%s was sampled at %g Hz; converted to %g Hz, as in %s", run->origin, rate,
                   common, reference->origin);
        }
    }
}

static void hint_at_shares(struct fg_imbalance imbalance, const struct fg_log *log)
{
    if (imbalance.what)
        fg_log(log,
               "the %s after is %.3g times that before; unless both cover the same work, "
               "compare shares with -n",
               imbalance.what, imbalance.ratio);
}

static void measure_baseline(struct fg_diff *diff)
{
    double unsampled = 0;
    diff->knows_unsampled = true;
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct fg_diff_run *run = &diff->runs.items[i];
        diff->knows_unsampled &= text_fact(run, "unsampled") != NULL;
        if (run->side == FG_BEFORE)
            unsampled += fg_run_fact(run, "unsampled") * run->scale;
    }
    diff->baseline = diff->totals[FG_BEFORE] +
                     (diff->knows_unsampled ? unsampled / (double)diff->counts[FG_BEFORE] : 0);
}

void fg_diff_align(struct fg_diff *diff, const struct fg_log *log)
{
    fg_match_modules(diff, log);
    fg_match_lines(diff, log);
    fg_match_kernel(diff, log);
    fg_match_roots(diff, log);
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
    measure_baseline(diff);
    if (!has_durations)
        durations[FG_AFTER] = durations[FG_BEFORE] = 0;
    if (!diff->options.compares_shares)
        hint_at_shares(fg_imbalance_of(diff->totals, durations), log);
}

double fg_run_factor(const struct fg_diff *diff, const struct fg_diff_run *run)
{
    double factor =
        diff->options.compares_shares ? diff->totals[FG_AFTER] / run->total : run->scale;
    return factor / (double)diff->counts[run->side];
}
