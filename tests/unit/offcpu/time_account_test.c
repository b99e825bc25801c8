#include "fg/offcpu/time_account.h"

#include "fg/base/number.h"
#include "support/test.h"

/* Microseconds by state. */
struct reported {
    uint64_t sampled[3];
    uint64_t unsampled[3];
};

static const struct fg_sample stack = {.wait = "sys_read"};

static void collect(void *context, const struct fg_event *event)
{
    struct reported *reported = context;
    bool has_stack = strcmp(event->sample.wait, FG_UNSAMPLED) != 0;
    (has_stack ? reported->sampled : reported->unsampled)[event->sample.state] +=
        event->sample.weight;
}

TEST(parts_of_a_microsecond_are_carried_over)
{
    struct reported reported = {0};
    struct fg_time_account account = {{FG_MODE_WALL, collect, &reported}};
    fg_time_account_report(&account, FG_BLOCKED, &stack, 2700);
    assert_int_equal(reported.sampled[FG_BLOCKED], 2);
    assert_int_equal(account.unreported[FG_TIME_BLOCKED], 700);
    fg_time_account_report(&account, FG_RUNNABLE, &stack, 300);
    assert_int_equal(reported.sampled[FG_RUNNABLE], 0);
    fg_time_account_report(&account, FG_BLOCKED, &stack, 300);
    assert_int_equal(reported.sampled[FG_BLOCKED], 3);
}

TEST(off_cpu_leaves_out_running_time_but_not_preemption)
{
    struct reported reported = {0};
    struct fg_time_account account = {
        {FG_MODE_OFF_CPU, collect, &reported},
        .unreported = {[FG_TIME_RUNNING] = 5000, [FG_TIME_PREEMPTED] = 3000}};
    fg_time_account_report_running(&account, &stack, 0);
    assert_int_equal(reported.sampled[FG_RUNNING], 0);
    assert_int_equal(reported.sampled[FG_RUNNABLE], 3);
}

TEST(a_flush_keeps_running_time_within_the_limit_and_closing_reports_it)
{
    struct reported reported = {0};
    struct fg_time_account account = {
        {FG_MODE_WALL, collect, &reported},
        .unreported = {
            [FG_TIME_BLOCKED] = 1000, [FG_TIME_RUNNING] = 5000, [FG_TIME_PREEMPTED] = 6000}};
    fg_time_account_set_wait_stack(&account, fg_sample_copy(&stack));
    fg_time_account_flush(&account, 5000);
    assert_int_equal(reported.sampled[FG_BLOCKED], 1);
    assert_int_equal(reported.unsampled[FG_RUNNABLE], 6);
    assert_int_equal(reported.unsampled[FG_RUNNING], 0);
    fg_time_account_close(&account);
    assert_int_equal(reported.unsampled[FG_RUNNING], 5);
}

TEST(a_late_flush_does_not_delay_the_next)
{
    uint64_t deadline = FG_SECOND;
    assert_false(fg_time_flush_is_due(&deadline, FG_SECOND - 1));
    assert_true(fg_time_flush_is_due(&deadline, 2 * FG_SECOND + 7));
    assert_int_equal(deadline, 3 * FG_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_of_a_microsecond_are_carried_over),
        cmocka_unit_test(off_cpu_leaves_out_running_time_but_not_preemption),
        cmocka_unit_test(a_flush_keeps_running_time_within_the_limit_and_closing_reports_it),
        cmocka_unit_test(a_late_flush_does_not_delay_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
