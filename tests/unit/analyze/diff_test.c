/* Seeded simulations of recordings whose truth is known. */
#include "fg/analyze/diff.h"

#include <math.h>

#include "analyze/diff/student.h"
#include "support/test.h"

enum {
    FUNCTIONS = 200,
    CALLERS = 10,
    SAMPLES = 3000,
    PAIRS = 200,
};

struct side {
    int runs;
    double share;  /* of the first function */
    double rate;   /* as a multiple of the one that gives SAMPLES */
    double length; /* as a multiple of the usual amount of work */
};

struct scenario {
    struct side before;
    struct side after;
    bool compares_shares;
    double drift;   /* each function's relative deviation from run to run */
    double overrun; /* the chance that a sample weighs one more, again and again */
    int period;     /* in microseconds, if that is the unit */
};

#define USUAL         \
    {                 \
        1, 0.20, 1, 1 \
    }
#define SLOWER        \
    {                 \
        1, 0.27, 1, 1 \
    }

static double uniform(unsigned short seed[3])
{
    return 1 - erand48(seed);
}

static double normal(unsigned short seed[3])
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

/* Fills in the running sums of the functions' costs, which after the first follow Zipf's law. */
static void draw_costs(const struct scenario *scenario, double share, unsigned short seed[3],
                       double sums[FUNCTIONS])
{
    double harmonic = 0;
    for (int i = 1; i < FUNCTIONS; i++)
        harmonic += 1.0 / i;
    for (int i = 0; i < FUNCTIONS; i++) {
        double cost = i == 0 ? share : (1 - share) / i / harmonic;
        sums[i] = (i > 0 ? sums[i - 1] : 0) + cost * exp(scenario->drift * normal(seed));
    }
}

static int draw_function(const double sums[FUNCTIONS], unsigned short seed[3])
{
    double place = erand48(seed) * sums[FUNCTIONS - 1];
    int function = 0;
    while (sums[function] < place)
        function++;
    return function;
}

static struct fg_profile *profile_of(const uint64_t weights[FUNCTIONS],
                                     const struct fg_facts *facts)
{
    struct fg_profile *profile = fg_profile_create();
    struct fg_error error;
    for (int i = 0; i < FUNCTIONS; i++) {
        char caller[] = {'c', (char)('0' + i % CALLERS), 0};
        char leaf[] = {'f', (char)('a' + i / 26), (char)('a' + i % 26), 0};
        fg_name frames[] = {fg_profile_intern(profile, fg_span_of("main")),
                            fg_profile_intern(profile, fg_span_of(caller)),
                            fg_profile_intern(profile, fg_span_of(leaf))};
        assert_true(fg_profile_add(profile, frames, 3, FG_AFTER, fg_weight_of(weights[i]), &error));
    }
    assert_true(fg_profile_end_part(profile, facts, "run", NULL, &error));
    return profile;
}

static struct fg_profile *record(const struct scenario *scenario, struct side side,
                                 unsigned short seed[3])
{
    double sums[FUNCTIONS];
    draw_costs(scenario, side.share, seed, sums);
    uint64_t weights[FUNCTIONS] = {0};
    uint64_t samples = 0;
    for (long left = lround(SAMPLES * side.rate * side.length * sums[FUNCTIONS - 1]); left > 0;
         samples++) {
        int function = draw_function(sums, seed);
        do {
            weights[function] += (uint64_t)FG_MAX(scenario->period, 1);
            left--;
        } while (scenario->overrun > 0 && erand48(seed) < scenario->overrun);
    }
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_set(&facts, "mode", fg_span_of("cpu"));
    fg_facts_set(&facts, "unit", fg_span_of(scenario->period ? "us" : "samples"));
    fg_facts_set_number(&facts, "samples", fg_weight_of(samples));
    fg_facts_set_number(&facts, "rate", fg_weight_of((uint64_t)lround(1000 * side.rate)));
    return profile_of(weights, &facts);
}

/* In how many comparisons each thing happened. */
struct tally {
    int alarms; /* anything was called real */
    int caught; /* the first function was found to have grown */
    int verdicts[FG_VERDICT_UNDECIDED + 1];
};

static void add_to_tally(struct tally *tally, const struct fg_diff *diff)
{
    FG_AUTO_COMPARISON struct fg_comparison comparison = {0};
    fg_diff_compare(diff, &comparison);
    bool is_alarm = false;
    for (size_t i = 0; i < comparison.changes.count; i++) {
        const struct fg_change *change = &comparison.changes.items[i];
        assert_int_not_equal(change->finding, FG_FINDING_UNKNOWN);
        is_alarm |= change->finding != FG_FINDING_NOISE;
        tally->caught += change->finding == FG_FINDING_GREW && change->extent == FG_EXTENT_SELF &&
                         fg_span_is(change->name, "faa");
    }
    tally->alarms += is_alarm;
    FG_AUTO_GATE struct fg_gate gate;
    fg_gate_init(&gate, &comparison, 5);
    tally->verdicts[gate.verdict]++;
}

static struct tally simulate(struct scenario scenario, int pairs)
{
    unsigned short seed[3] = {1, 2, 3};
    struct tally tally = {0};
    for (int pair = 0; pair < pairs; pair++) {
        FG_AUTO_DIFF struct fg_diff diff = {{.compares_shares = scenario.compares_shares}};
        struct fg_error error;
        for (int run = 0; run < scenario.before.runs + scenario.after.runs; run++) {
            bool is_before = run < scenario.before.runs;
            assert_true(fg_diff_add_run(
                &diff, is_before ? FG_BEFORE : FG_AFTER,
                record(&scenario, is_before ? scenario.before : scenario.after, seed), "run",
                &error));
        }
        fg_diff_align(&diff, NULL);
        add_to_tally(&tally, &diff);
    }
    print_message("of %d: %d alarms, %d caught; the gate passed %d and failed %d\n", pairs,
                  tally.alarms, tally.caught, tally.verdicts[FG_VERDICT_PASSED],
                  tally.verdicts[FG_VERDICT_REGRESSED]);
    return tally;
}

static void assert_few_alarms(struct scenario scenario)
{
    assert_in_range(simulate(scenario, PAIRS).alarms, 0, PAIRS / 20);
}

TEST(unchanged_pairs_seldom_alarm_and_mostly_pass)
{
    for (int is_share = 0; is_share < 2; is_share++) {
        struct tally tally = simulate((struct scenario){USUAL, USUAL, is_share}, PAIRS);
        assert_in_range(tally.alarms, 0, PAIRS / 20);
        assert_in_range(tally.verdicts[FG_VERDICT_PASSED], PAIRS * 95 / 100, PAIRS);
    }
}

TEST(growth_from_20_to_27_percent_is_caught)
{
    for (int is_share = 0; is_share < 2; is_share++) {
        struct tally tally = simulate((struct scenario){USUAL, SLOWER, is_share}, PAIRS);
        assert_in_range(tally.caught, PAIRS * 90 / 100, PAIRS);
        assert_in_range(tally.verdicts[FG_VERDICT_REGRESSED], PAIRS * 90 / 100, PAIRS);
    }
}

TEST(periods_are_judged_as_the_counts_behind_them)
{
    struct tally counts = simulate((struct scenario){USUAL, SLOWER}, 20);
    struct tally periods = simulate((struct scenario){USUAL, SLOWER, .period = 10101}, 20);
    assert_memory_equal(&counts, &periods, sizeof(counts));
}

TEST(overruns_raise_no_false_alarms)
{
    assert_few_alarms((struct scenario){USUAL, USUAL, .overrun = 0.75});
}

TEST(unequal_rates_and_lengths_raise_no_false_alarms)
{
    assert_few_alarms((struct scenario){USUAL, {1, 0.20, 0.05, 1}});
    assert_few_alarms((struct scenario){{1, 0.20, 1, 0.05}, USUAL, .compares_shares = true});
}

TEST(variation_between_runs_deceives_one_run_but_not_several)
{
    assert_in_range(simulate((struct scenario){USUAL, USUAL, .drift = 0.2}, 20).alarms, 5, 20);
    assert_few_alarms((struct scenario){{3, 0.20, 1, 1}, {3, 0.20, 1, 1}, .drift = 0.2});
    assert_few_alarms((struct scenario){{2, 0.20, 1, 1}, USUAL, .drift = 0.2});
}

TEST(several_steady_runs_lose_no_power)
{
    struct tally tally = simulate((struct scenario){{3, 0.20, 1, 1}, {3, 0.27, 1, 1}}, 50);
    assert_in_range(tally.caught, 45, 50);
}

TEST(a_profile_against_itself_shows_no_change)
{
    for (unsigned short round = 0; round < 20; round++) {
        struct scenario scenario = {USUAL, .overrun = 0.03 * round};
        FG_AUTO_DIFF struct fg_diff diff = {{round & 1, round & 2, round & 4}};
        struct fg_error error;
        for (enum fg_side side = FG_AFTER; side < FG_SIDE_COUNT; side++) {
            unsigned short seed[3] = {round, round, round};
            assert_true(
                fg_diff_add_run(&diff, side, record(&scenario, scenario.before, seed), "", &error));
        }
        fg_diff_align(&diff, NULL);
        FG_AUTO_COMPARISON struct fg_comparison comparison = {0};
        fg_diff_compare(&diff, &comparison);
        assert_true(comparison.changes.count > FUNCTIONS);
        for (size_t i = 0; i < comparison.changes.count; i++) {
            assert_true(comparison.changes.items[i].growth == 0);
            assert_int_equal(comparison.changes.items[i].finding, FG_FINDING_NOISE);
        }
        FG_AUTO_PROFILE struct fg_profile *merged = fg_diff_merge(&diff, &error);
        assert_true(fg_profile_total(merged, FG_BEFORE) >= fg_weight_of(SAMPLES));
        for (fg_node node = 0; node < fg_profile_node_count(merged); node++)
            assert_true(fg_profile_self(merged, node, FG_BEFORE) ==
                        fg_profile_self(merged, node, FG_AFTER));
    }
}

TEST(critical_values_are_those_of_the_tables)
{
    static const double table[][3] = {
        {0.05, 1, 12.706}, {0.05, 2, 4.303},   {0.05, 5, 2.571},        {0.001, 4, 8.610},
        {0.10, 9, 1.833},  {0.001, 30, 3.646}, {0.05, INFINITY, 1.960},
    };
    for (size_t i = 0; i < FG_COUNT(table); i++) {
        struct fg_student student = {table[i][0]};
        assert_true(fabs(fg_student_critical(&student, table[i][1]) - table[i][2]) < 0.001);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unchanged_pairs_seldom_alarm_and_mostly_pass),
        cmocka_unit_test(growth_from_20_to_27_percent_is_caught),
        cmocka_unit_test(periods_are_judged_as_the_counts_behind_them),
        cmocka_unit_test(overruns_raise_no_false_alarms),
        cmocka_unit_test(unequal_rates_and_lengths_raise_no_false_alarms),
        cmocka_unit_test(variation_between_runs_deceives_one_run_but_not_several),
        cmocka_unit_test(several_steady_runs_lose_no_power),
        cmocka_unit_test(a_profile_against_itself_shows_no_change),
        cmocka_unit_test(critical_values_are_those_of_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
