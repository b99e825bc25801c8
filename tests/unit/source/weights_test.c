#include "support/test.h"

#include <math.h>

#include "fg/base/number.h"
#include "source/ptrace/weights.h"

#define RATE 100
#define PERIOD (FG_SECOND / RATE)
#define TICK (4 * FG_MILLISECOND)

/* The weight that rounds give a thread that runs without a break for `lifetime`. */
static uint64_t weigh_life(struct fg_poll_timing *timing, uint64_t lifetime)
{
    struct fg_weighting weighting = fg_weighting_start(timing);
    uint64_t weight = 0;
    for (uint64_t age = 0; (age += fg_poll_timing_draw_gap(timing, 0)) < lifetime;) {
        struct fg_thread_usage usage = {.time = age, .used = age};
        if (fg_weighting_is_due(&weighting, timing, usage))
            weight += fg_weighting_take(&weighting, timing, usage, true);
    }
    return weight;
}

TEST(weights_add_up_to_the_cpu_time_however_brief_the_threads)
{
    static const uint64_t lifetimes[] = {PERIOD / 10, PERIOD, 100 * PERIOD};
    for (size_t index = 0; index < FG_COUNT(lifetimes); index++) {
        struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
        uint64_t weight = 0;
        for (uint64_t time = 0; time < 20000 * PERIOD; time += lifetimes[index])
            weight += weigh_life(&timing, lifetimes[index]);
        assert_in_range(weight, 19500, 20500);
    }
}

TEST(waiting_for_a_cpu_adds_no_weight)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_weighting weighting = fg_weighting_start(&timing);
    struct fg_thread_usage usage = {.time = FG_SECOND, .waited = FG_SECOND};
    assert_false(fg_weighting_is_due(&weighting, &timing, usage));
    assert_int_equal(fg_weighting_take(&weighting, &timing, usage, true), 0);
}

TEST(time_is_kept_for_later_when_a_thread_is_caught_waiting)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_weighting weighting = fg_weighting_start(&timing);
    struct fg_thread_usage usage = {.time = FG_SECOND, .used = 5 * PERIOD};
    assert_int_equal(fg_weighting_take(&weighting, &timing, usage, false), 0);
    assert_in_range(fg_weighting_take(&weighting, &timing, usage, true), 5, 6);
    assert_int_equal(fg_weighting_take(&weighting, &timing, usage, true), 0);
}

static uint64_t draw_gap(struct fg_poll_timing *timing)
{
    return (uint64_t)(-log(fg_poll_timing_draw_fraction(timing)) * (double)PERIOD);
}

/* Preempts a thread that lives for `lifetime`, in runs of `run`, and adds the weights of the two
 * halves of its life. One instant in `lost_one_in` is lost, unless that is 0. */
static void preempt_life(struct fg_poll_timing *timing, uint64_t lifetime, uint64_t run,
                         struct fg_instant_worth worth, unsigned lost_one_in, uint64_t halves[2])
{
    struct fg_calibration calibration = fg_calibration_start(timing);
    for (uint64_t age = 0; (age += draw_gap(timing)) < lifetime;) {
        bool is_lost = lost_one_in > 0 && nrand48(timing->random) % lost_one_in == 0;
        if (!is_lost && age % run >= worth.hidden_per_run)
            halves[age >= lifetime / 2] +=
                fg_calibration_weigh(&calibration, worth, (struct fg_runs){age, age / run + 1});
    }
}

static const struct fg_instant_worth plain_worth = {PERIOD, PERIOD};

/* The bounds are four standard errors of 100,000 instants, and one half of one per cent for the
 * cap on corrections. */
TEST(preemption_favours_no_lifetime_and_no_part_of_a_life)
{
    static const uint64_t lifetimes[] = {PERIOD / 10, PERIOD, 4 * PERIOD, 100 * PERIOD};
    for (size_t index = 0; index < FG_COUNT(lifetimes); index++) {
        struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
        uint64_t halves[2] = {0};
        for (uint64_t time = 0; time < 200000 * PERIOD; time += lifetimes[index])
            preempt_life(&timing, lifetimes[index], UINT64_MAX, plain_worth, 0, halves);
        assert_in_range(halves[0], 98200, 101800);
        assert_in_range(halves[1], 98200, 101800);
    }
}

TEST(a_long_life_weighs_its_cpu_time_even_if_instants_are_lost)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    uint64_t halves[2] = {0};
    preempt_life(&timing, 10000 * PERIOD, UINT64_MAX, plain_worth, 10, halves);
    assert_in_range(halves[0] + halves[1], 9950, 10010);
}

TEST(the_hidden_time_of_each_wake_up_is_given_to_no_sample)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_instant_worth worth = {PERIOD, PERIOD, 10 * FG_MICROSECOND, .lost = PERIOD};
    uint64_t halves[2] = {0};
    preempt_life(&timing, 10000 * PERIOD, 50 * FG_MICROSECOND, worth, 0, halves);
    assert_in_range(halves[0] + halves[1], 7950, 8010);
}

TEST(short_runs_are_not_corrected_unless_instants_were_lost)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_calibration calibration = fg_calibration_start(&timing);
    uint64_t weight = 0;
    for (uint64_t instant = 1; instant <= 100; instant++) {
        struct fg_runs totals = {2 * instant * PERIOD, 400 * instant};
        weight += fg_calibration_weigh(&calibration, plain_worth, totals);
    }
    assert_int_equal(weight, 100);
    assert_int_equal(calibration.unplaced, 89 * PERIOD);
}

TEST(what_short_runs_left_uncorrected_is_not_given_to_a_later_long_run)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_calibration calibration = fg_calibration_start(&timing);
    struct fg_runs totals = {0};
    for (int instant = 0; instant < 100; instant++) {
        totals = (struct fg_runs){totals.used + 2 * PERIOD, totals.runs + 400};
        fg_calibration_weigh(&calibration, plain_worth, totals);
    }
    uint64_t weight = 0;
    for (int instant = 0; instant < 100; instant++) {
        totals.used += PERIOD;
        weight += fg_calibration_weigh(&calibration, plain_worth, totals);
    }
    assert_int_equal(weight, 100);
}

TEST(a_long_time_in_which_a_thread_was_not_seen_is_left_unsampled)
{
    struct fg_poll_timing timing = fg_poll_timing_of(RATE, TICK, 1);
    struct fg_calibration calibration = fg_calibration_start(&timing);
    uint64_t weight = 0;
    for (uint64_t instant = 0; instant < 100; instant++)
        weight += fg_calibration_weigh(&calibration, plain_worth,
                                       (struct fg_runs){(1000 + instant) * PERIOD, 1});
    assert_in_range(weight, 100, 112);
    assert_int_equal(calibration.unplaced, 988 * PERIOD);
}

/* Threads of one instant each, of which one in four is lost or falls in time that is hidden. */
static uint64_t weigh_brief_threads(bool is_lost)
{
    struct fg_shortfall shortfall = {0};
    uint64_t total = 0;
    for (uint64_t instant = 1; instant <= 40000; instant++) {
        fg_shortfall_update(&shortfall, instant * PERIOD, PERIOD);
        uint64_t worth = instant % 4 == 0 ? 0 : PERIOD + fg_shortfall_take(&shortfall, PERIOD);
        shortfall.lost += worth == 0 && is_lost ? PERIOD : 0;
        shortfall.missing -= (int64_t)worth;
        total += worth;
    }
    return total / PERIOD;
}

TEST(brief_threads_make_up_for_lost_instants_together_and_for_nothing_else)
{
    assert_in_range(weigh_brief_threads(true), 39800, 40000);
    assert_int_equal(weigh_brief_threads(false), 30000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_add_up_to_the_cpu_time_however_brief_the_threads),
        cmocka_unit_test(waiting_for_a_cpu_adds_no_weight),
        cmocka_unit_test(time_is_kept_for_later_when_a_thread_is_caught_waiting),
        cmocka_unit_test(preemption_favours_no_lifetime_and_no_part_of_a_life),
        cmocka_unit_test(a_long_life_weighs_its_cpu_time_even_if_instants_are_lost),
        cmocka_unit_test(the_hidden_time_of_each_wake_up_is_given_to_no_sample),
        cmocka_unit_test(short_runs_are_not_corrected_unless_instants_were_lost),
        cmocka_unit_test(what_short_runs_left_uncorrected_is_not_given_to_a_later_long_run),
        cmocka_unit_test(a_long_time_in_which_a_thread_was_not_seen_is_left_unsampled),
        cmocka_unit_test(brief_threads_make_up_for_lost_instants_together_and_for_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
