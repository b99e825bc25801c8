#include "support/test.h"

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

#define LENGTH (200 * FG_MICROSECOND)

struct thread {
    struct fg_run_lengths run_lengths;
    uint64_t used;
    uint64_t sleeps;
};

/* The thread runs and sleeps, and is then stopped once. Returns whether its runs count as long. */
static bool sample(struct thread *thread, uint64_t microseconds, uint64_t sleeps)
{
    thread->used += microseconds * FG_MICROSECOND;
    thread->sleeps += sleeps;
    fg_run_lengths_update(&thread->run_lengths, thread->used, thread->sleeps);
    thread->sleeps++;
    fg_run_lengths_ignore_stops(&thread->run_lengths, 1);
    return fg_run_lengths_exceed(&thread->run_lengths, LENGTH);
}

TEST(neither_old_sleeps_nor_our_stops_shorten_the_run_lengths)
{
    struct thread thread = {0};
    assert_false(sample(&thread, 50, 1000000));
    for (int count = 0; count < 100; count++)
        assert_true(sample(&thread, 50, 0));
}

TEST(one_short_interval_changes_nothing_but_many_do)
{
    struct thread thread = {0};
    for (int count = 0; count < 100; count++)
        sample(&thread, 1000, 1);
    assert_true(sample(&thread, 0, 1));
    for (int count = 0; count < 10; count++)
        sample(&thread, 1000, 10);
    assert_false(sample(&thread, 1000, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_add_up_to_the_cpu_time_however_brief_the_threads),
        cmocka_unit_test(waiting_for_a_cpu_adds_no_weight),
        cmocka_unit_test(time_is_kept_for_later_when_a_thread_is_caught_waiting),
        cmocka_unit_test(neither_old_sleeps_nor_our_stops_shorten_the_run_lengths),
        cmocka_unit_test(one_short_interval_changes_nothing_but_many_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
