/* Simulates a thread that runs briefly between sleeps, under a clock whose samples can be late. */
#include "source/perf/skid.h"

#include <math.h>

#include "support/test.h"

#define TID 7
#define PERIOD FG_MILLISECOND
#define RUNS 200000
#define RUN (20 * FG_MICROSECOND)

/* From the interruption of the thread to the sample's time. */
#define STAMP_DELAY (3 * FG_MICROSECOND)

/* How many samples belong to each half of the runs. */
#define HALF (RUNS * RUN / PERIOD / 2)

static void switch_to(struct fg_skid *skid, enum fg_thread_state state, uint64_t time)
{
    fg_skid_take_switch(
        skid, 1, &(struct fg_event){FG_EVENT_SAMPLE, time, TID, TID, .sample = {.state = state}});
}

/* Counts the samples that are kept in each half of the runs. The clock also counts `switching`
 * after each run, and a sample that is due then is taken 7 microseconds into the next. */
static void sample_runs(uint64_t switching, uint64_t kept[2])
{
    struct fg_skid skid = {PERIOD};
    unsigned seed = 1;
    for (uint64_t start = PERIOD; start <= RUNS * PERIOD; start += PERIOD) {
        uint64_t due = (uint64_t)rand_r(&seed) % PERIOD;
        if (due >= RUN && due < RUN + switching)
            due = 7 * FG_MICROSECOND;
        switch_to(&skid, FG_RUNNING, start);
        if (due < RUN)
            kept[2 * due / RUN] += fg_skid_keeps(&skid, 1, TID, start + due + STAMP_DELAY);
        switch_to(&skid, FG_BLOCKED, start + RUN + (due < RUN ? STAMP_DELAY : 0));
    }
    fg_skid_deinit(&skid);
}

static void assert_true_halves(uint64_t switching)
{
    uint64_t kept[2] = {0};
    sample_runs(switching, kept);
    uint64_t margin = (uint64_t)(4 * sqrt((double)RUNS * RUN / PERIOD / 2));
    assert_in_range(kept[0], HALF - margin, HALF + margin);
    assert_in_range(kept[1], HALF - margin, HALF + margin);
}

TEST(the_time_of_a_switch_does_not_go_to_the_code_that_follows_it)
{
    assert_true_halves(4 * FG_MICROSECOND);
}

TEST(samples_that_are_on_time_are_kept_though_their_stamps_are_late)
{
    assert_true_halves(0);
}

TEST(a_sample_is_kept_unless_it_is_known_to_follow_a_switch_closely)
{
    struct fg_skid skid = {PERIOD};
    switch_to(&skid, FG_RUNNING, FG_SECOND);
    for (int count = 0; count < 10; count++) {
        assert_true(fg_skid_keeps(&skid, 0, TID, FG_SECOND + 1));
        assert_true(fg_skid_keeps(&skid, 1, TID + 1, FG_SECOND + 1));
        assert_true(fg_skid_keeps(&skid, 1, TID, FG_SECOND + FG_SKID_BINS * FG_SKID_BIN_WIDTH));
    }
    assert_true(fg_skid_keeps(&skid, 1, TID, FG_SECOND + 1));
    assert_false(fg_skid_keeps(&skid, 1, TID, FG_SECOND + 1));
    fg_skid_deinit(&skid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_of_a_switch_does_not_go_to_the_code_that_follows_it),
        cmocka_unit_test(samples_that_are_on_time_are_kept_though_their_stamps_are_late),
        cmocka_unit_test(a_sample_is_kept_unless_it_is_known_to_follow_a_switch_closely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
