/* Simulates a clock event, which samples after each multiple of its period. */
#include "support/test.h"

#include <math.h>

#include "fg/base/number.h"
#include "source/perf/period.h"

#define NOMINAL (FG_SECOND / 99)
#define LEAST 12500
#define DRAWS 200000
#define PARTS 4

static const struct fg_periods periods = {NOMINAL, LEAST};

/* Gives the time that the samples ascribe to each of PARTS equal parts of the ages from `from` to
 * `to`, as a multiple of the true time. An event that is ended after `most` samples is replaced by
 * one that is taken to be unbiased. */
static void weigh_ages(uint64_t wanted_floor, uint64_t from, uint64_t to, uint64_t most,
                       double ratios[PARTS])
{
    uint64_t part = (to - from) / PARTS;
    memset(ratios, 0, PARTS * sizeof(*ratios));
    for (size_t draw = 0; draw < DRAWS; draw++) {
        uint64_t period = fg_period_draw(periods, wanted_floor, ((double)draw + 0.5) / DRAWS);
        for (uint64_t index = from / period + 1;
             index <= most && index * period < from + PARTS * part; index++) {
            double weight = fg_period_weight(periods, period, index, false);
            ratios[(index * period - from) / part] += weight * NOMINAL / (double)part / DRAWS;
        }
        for (size_t place = 0; place < PARTS; place++) {
            double rest = (double)(from + (place + 1) * part) - (double)most * (double)period;
            ratios[place] += fmin(fmax(rest / (double)part, 0), 1) / DRAWS;
        }
    }
}

static void assert_unbiased(uint64_t wanted_floor, uint64_t from, uint64_t to, uint64_t most)
{
    double ratios[PARTS];
    weigh_ages(wanted_floor, from, to, most, ratios);
    for (size_t place = 0; place < PARTS; place++)
        assert_float_equal(ratios[place], 1, 0.005);
}

TEST(every_age_above_the_floor_gets_its_true_weight)
{
    static const uint64_t floors[] = {0, NOMINAL / 100, NOMINAL / 5};
    for (size_t index = 0; index < FG_COUNT(floors); index++) {
        uint64_t floor = fg_period_floor(periods, floors[index]);
        assert_in_range(floor, LEAST, FG_MAX(floors[index], LEAST));
        for (uint64_t age = floor; age < 4 * NOMINAL; age = 2 * age + 100 * FG_MICROSECOND)
            assert_unbiased(floors[index], age, 2 * age + 100 * FG_MICROSECOND, UINT64_MAX);
    }
}

TEST(so_does_an_age_of_hours)
{
    assert_unbiased(0, 7200 * FG_SECOND, 7200 * FG_SECOND + 8 * NOMINAL, UINT64_MAX);
}

TEST(ending_the_events_that_take_many_samples_makes_no_bias)
{
    assert_unbiased(0, NOMINAL / 8, NOMINAL, 64);
    assert_unbiased(0, NOMINAL, 4 * NOMINAL, 64);
}

TEST(a_steady_period_makes_up_for_what_a_restart_cuts_off)
{
    unsigned short random[3] = {1};
    double weight = 0;
    double time = 0;
    for (size_t restart = 0; restart < 20000; restart++) {
        uint64_t period = fg_period_draw(periods, FG_STEADY, erand48(random));
        assert_true(fg_period_is_steady(periods, period));
        assert_in_range(period, NOMINAL / 2, NOMINAL);
        double length = 16 * (1 + erand48(random));
        time += length;
        for (uint64_t index = 1; (double)(index * period) < length * NOMINAL; index++)
            weight += fg_period_weight(periods, period, index, true);
    }
    assert_float_equal(weight / time, 1, 0.001);
}

TEST(the_nominal_period_has_the_weight_1)
{
    assert_float_equal(fg_period_weight(periods, NOMINAL, 1, false), 1, 0);
    assert_true(fg_period_floor(periods, NOMINAL) == FG_STEADY);
}

TEST(thinning_keeps_each_sample_with_its_weight_and_keeps_the_sum)
{
    static const double weights[] = {0.5, 0.5, 0.03, 1, 0, 0.9, 0.07};
    unsigned short random[3] = {1};
    struct fg_thinning thinning = {0};
    double kept[FG_COUNT(weights)] = {0};
    double excess = 0;
    for (size_t step = 0; step < DRAWS * FG_COUNT(weights); step++) {
        size_t place = step % FG_COUNT(weights);
        bool is_kept = fg_thinning_keeps(&thinning, weights[place], erand48(random));
        kept[place] += is_kept;
        excess += is_kept - weights[place];
        assert_true(fabs(excess) < 1.001);
    }
    for (size_t place = 0; place < FG_COUNT(weights); place++)
        assert_float_equal(kept[place] / DRAWS, weights[place], 0.005);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_age_above_the_floor_gets_its_true_weight),
        cmocka_unit_test(so_does_an_age_of_hours),
        cmocka_unit_test(ending_the_events_that_take_many_samples_makes_no_bias),
        cmocka_unit_test(a_steady_period_makes_up_for_what_a_restart_cuts_off),
        cmocka_unit_test(the_nominal_period_has_the_weight_1),
        cmocka_unit_test(thinning_keeps_each_sample_with_its_weight_and_keeps_the_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
