#include "support/test.h"

#include "offcpu/schedstat_account.h"

#define LIMIT 50

/* It has waited from 0 to 100, and was sampled there. */
static struct fg_schedstat_tracker blocked_thread(void)
{
    struct fg_schedstat_tracker tracker = {0};
    fg_schedstat_advance(&tracker, 100, (struct fg_schedstat){0});
    fg_schedstat_divide_delay(&tracker, (struct fg_switch_counts){.sleeps = 1}, true);
    fg_schedstat_begin_wait(&tracker, fg_schedstat_end_wait(&tracker, LIMIT), true);
    return tracker;
}

TEST(a_thread_that_never_ran_was_in_its_wait_all_along)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 5000, (struct fg_schedstat){0});
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 5000);
    assert_int_equal(tracker.account.unreported[FG_TIME_UNSAMPLED_BLOCKED], 0);
}

TEST(two_waits_in_a_row_share_the_time_between_polls)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 1100, (struct fg_schedstat){150, 50, 1});
    assert_int_equal(fg_schedstat_end_wait(&tracker, LIMIT), 400);
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 500);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNING], 150);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNABLE], 50);
}

TEST(long_time_in_waits_that_were_missed_is_unsampled)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 1100, (struct fg_schedstat){.timeslices = 2});
    assert_int_equal(fg_schedstat_end_wait(&tracker, LIMIT), LIMIT);
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 100 + LIMIT);
    assert_int_equal(tracker.account.unreported[FG_TIME_UNSAMPLED_BLOCKED], 1000 - 2 * LIMIT);
}

TEST(brief_waits_that_polls_missed_go_to_neither_neighbour)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 200, (struct fg_schedstat){0});
    fg_schedstat_advance(&tracker, 300, (struct fg_schedstat){0, 10, 10});
    fg_schedstat_miss(&tracker);
    fg_schedstat_advance(&tracker, 1140, (struct fg_schedstat){0, 90, 90});
    fg_schedstat_miss(&tracker);
    fg_schedstat_advance(&tracker, 1200, (struct fg_schedstat){0, 100, 100});
    fg_schedstat_divide_delay(&tracker, (struct fg_switch_counts){.sleeps = 101}, true);
    assert_int_equal(fg_schedstat_end_wait(&tracker, INT64_MAX), 30);
    fg_schedstat_assign_brief(&tracker);
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 200 + 50);
    assert_int_equal(tracker.account.unreported[FG_TIME_UNSAMPLED_BLOCKED], 900 - 50 - 30);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNABLE], 0);
    assert_int_equal(tracker.account.unreported[FG_TIME_UNSAMPLED_RUNNABLE], 100);
}

TEST(samples_of_brief_waits_get_no_more_than_was_blocked)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 1100, (struct fg_schedstat){600, 0, 10});
    assert_int_equal(fg_schedstat_end_wait(&tracker, LIMIT), 200);
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 100 + 200);
    assert_int_equal(tracker.brief_blocked, 0);
}

TEST(time_from_wakeup_to_running_is_taken_back_from_the_wait)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 110, (struct fg_schedstat){0, 70, 1});
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 40);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNABLE], 70);
}

TEST(starvation_is_counted_as_it_passes_and_only_once)
{
    struct fg_schedstat_tracker tracker = {0};
    fg_schedstat_advance(&tracker, 1000, (struct fg_schedstat){0});
    fg_schedstat_assign_residual(&tracker, 0);
    assert_int_equal(tracker.account.unreported[FG_TIME_PREEMPTED], 1000);
    fg_schedstat_advance(&tracker, 1500, (struct fg_schedstat){100, 1400, 1});
    fg_schedstat_divide_delay(&tracker, (struct fg_switch_counts){.preemptions = 1}, false);
    assert_int_equal(tracker.account.unreported[FG_TIME_PREEMPTED], 1400);
    assert_int_equal(tracker.residual, 0);
}

TEST(our_own_stop_is_no_sleep)
{
    struct fg_schedstat_tracker tracker = {0};
    fg_schedstat_advance(&tracker, 1000, (struct fg_schedstat){900, 20, 1});
    fg_schedstat_discount_stop(&tracker, 80);
    fg_schedstat_divide_delay(&tracker, (struct fg_switch_counts){.sleeps = 1}, false);
    assert_false(tracker.has_slept);
    assert_int_equal(tracker.account.unreported[FG_TIME_PREEMPTED], 100);
    assert_int_equal(tracker.residual, 0);
}

static void assert_delays(const struct fg_schedstat_tracker *tracker, int64_t sampled,
                          int64_t preempted, int64_t unsampled)
{
    assert_int_equal(tracker->account.unreported[FG_TIME_RUNNABLE], sampled);
    assert_int_equal(tracker->account.unreported[FG_TIME_PREEMPTED], preempted);
    assert_int_equal(tracker->account.unreported[FG_TIME_UNSAMPLED_RUNNABLE], unsampled);
}

/* It reads the totals and the counts of a thread that is awake. */
static void poll_awake(struct fg_schedstat_tracker *tracker, uint64_t time,
                       struct fg_schedstat totals, struct fg_switch_counts switches)
{
    fg_schedstat_advance(tracker, time, totals);
    fg_schedstat_divide_delay(tracker, switches, false);
}

TEST(the_delay_after_a_wait_that_was_missed_goes_to_no_other)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    poll_awake(&tracker, 200, (struct fg_schedstat){50, 10, 1}, (struct fg_switch_counts){1, 0});
    poll_awake(&tracker, 300, (struct fg_schedstat){70, 10, 1}, (struct fg_switch_counts){2, 0});
    poll_awake(&tracker, 900, (struct fg_schedstat){90, 660, 2}, (struct fg_switch_counts){2, 0});
    assert_delays(&tracker, 10, 0, 650);
}

TEST(a_delay_goes_by_the_wait_that_it_ends_not_by_the_next)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    poll_awake(&tracker, 200, (struct fg_schedstat){50, 10, 1}, (struct fg_switch_counts){1, 1});
    poll_awake(&tracker, 900, (struct fg_schedstat){90, 660, 2}, (struct fg_switch_counts){2, 1});
    assert_delays(&tracker, 10, 650, 0);
}

TEST(a_delay_is_not_divided_by_counts)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    poll_awake(&tracker, 200, (struct fg_schedstat){50, 10, 1}, (struct fg_switch_counts){1, 0});
    poll_awake(&tracker, 900, (struct fg_schedstat){90, 610, 3}, (struct fg_switch_counts){2, 1});
    assert_delays(&tracker, 10, 0, 600);
}

TEST(starvation_after_a_wakeup_is_runnable_as_it_passes_and_only_once)
{
    struct fg_schedstat_tracker tracker = blocked_thread();
    fg_schedstat_advance(&tracker, 200, (struct fg_schedstat){0});
    fg_schedstat_see_woken(&tracker);
    fg_schedstat_advance(&tracker, 1200, (struct fg_schedstat){0});
    fg_schedstat_assign_open_delay(&tracker, 0);
    assert_delays(&tracker, 1000, 0, 0);
    fg_schedstat_advance(&tracker, 1300, (struct fg_schedstat){20, 1130, 1});
    assert_delays(&tracker, 1130, 0, 0);
    assert_int_equal(tracker.account.unreported[FG_TIME_BLOCKED], 100);
    assert_int_equal(tracker.residual, 50);
}

TEST(a_thread_that_is_gone_went_on_as_it_had)
{
    struct fg_schedstat_tracker tracker = {0};
    fg_schedstat_advance(&tracker, 4000, (struct fg_schedstat){3001, 999, 1});
    fg_schedstat_extend(&tracker, 400);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNING], 3301);
    assert_delays(&tracker, 0, 0, 100);
}

TEST(a_thread_that_is_gone_and_had_not_run_gets_no_running_time)
{
    struct fg_schedstat_tracker tracker = {.open_cause = FG_WAIT_SLEEP};
    fg_schedstat_advance(&tracker, 4000, (struct fg_schedstat){0});
    fg_schedstat_extend(&tracker, 400);
    assert_int_equal(tracker.account.unreported[FG_TIME_RUNNING], 0);
    assert_delays(&tracker, 0, 0, 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_never_ran_was_in_its_wait_all_along),
        cmocka_unit_test(two_waits_in_a_row_share_the_time_between_polls),
        cmocka_unit_test(long_time_in_waits_that_were_missed_is_unsampled),
        cmocka_unit_test(brief_waits_that_polls_missed_go_to_neither_neighbour),
        cmocka_unit_test(samples_of_brief_waits_get_no_more_than_was_blocked),
        cmocka_unit_test(time_from_wakeup_to_running_is_taken_back_from_the_wait),
        cmocka_unit_test(starvation_is_counted_as_it_passes_and_only_once),
        cmocka_unit_test(our_own_stop_is_no_sleep),
        cmocka_unit_test(the_delay_after_a_wait_that_was_missed_goes_to_no_other),
        cmocka_unit_test(a_delay_goes_by_the_wait_that_it_ends_not_by_the_next),
        cmocka_unit_test(a_delay_is_not_divided_by_counts),
        cmocka_unit_test(starvation_after_a_wakeup_is_runnable_as_it_passes_and_only_once),
        cmocka_unit_test(a_thread_that_is_gone_went_on_as_it_had),
        cmocka_unit_test(a_thread_that_is_gone_and_had_not_run_gets_no_running_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
