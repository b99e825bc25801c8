#include "support/test.h"

#include "offcpu/timesheet.h"

#define MOST 50

/* It has waited from 0 to 100, and was seen there. */
static struct fg_timesheet parked_sheet(void)
{
    struct fg_timesheet sheet =
        fg_timesheet_open(0, (struct fg_schedstat){0}, (struct fg_switch_counts){0});
    fg_timesheet_advance(&sheet, 100, (struct fg_schedstat){0});
    fg_timesheet_enter_wait(&sheet, fg_timesheet_leave_wait(&sheet, MOST), true);
    return sheet;
}

static void a_thread_that_never_ran_was_in_its_wait_all_along(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 5000, (struct fg_schedstat){0});
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 5000);
    assert_int_equal(sheet.debts[FG_DEBT_UNSEEN], 0);
}

static void two_waits_in_a_row_share_the_time_between_sightings(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 1100, (struct fg_schedstat){150, 50, 1});
    assert_int_equal(fg_timesheet_leave_wait(&sheet, MOST), 400);
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 500);
    assert_int_equal(sheet.debts[FG_DEBT_RUNNING], 150);
    assert_int_equal(sheet.debts[FG_DEBT_WOKEN], 50);
}

static void long_time_in_waits_that_were_missed_is_unseen(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 1100, (struct fg_schedstat){.turns = 2});
    assert_int_equal(fg_timesheet_leave_wait(&sheet, MOST), MOST);
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 100 + MOST);
    assert_int_equal(sheet.debts[FG_DEBT_UNSEEN], 1000 - 2 * MOST);
}

static void brief_waits_that_looks_missed_go_to_neither_neighbour(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 200, (struct fg_schedstat){0});
    fg_timesheet_advance(&sheet, 300, (struct fg_schedstat){0, 10, 10});
    fg_timesheet_miss(&sheet);
    fg_timesheet_advance(&sheet, 1140, (struct fg_schedstat){0, 90, 90});
    fg_timesheet_miss(&sheet);
    fg_timesheet_advance(&sheet, 1200, (struct fg_schedstat){0, 100, 100});
    fg_timesheet_divide(&sheet, (struct fg_switch_counts){.sleeps = 100});
    assert_int_equal(fg_timesheet_leave_wait(&sheet, INT64_MAX), 30);
    fg_timesheet_clear_brief(&sheet);
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 200 + 50);
    assert_int_equal(sheet.debts[FG_DEBT_UNSEEN], 900 - 50 - 30);
    assert_int_equal(sheet.debts[FG_DEBT_WOKEN], 0);
    assert_int_equal(sheet.debts[FG_DEBT_UNSEEN_WOKEN], 100);
}

static void sightings_of_brief_waits_get_no_more_than_was_blocked(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 1100, (struct fg_schedstat){600, 0, 10});
    assert_int_equal(fg_timesheet_leave_wait(&sheet, MOST), 200);
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 100 + 200);
    assert_int_equal(sheet.brief, 0);
}

static void time_from_waking_to_running_is_taken_back_from_the_wait(void **state)
{
    (void)state;
    struct fg_timesheet sheet = parked_sheet();
    fg_timesheet_advance(&sheet, 110, (struct fg_schedstat){0, 70, 1});
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 40);
    assert_int_equal(sheet.debts[FG_DEBT_WOKEN], 70);
}

static void starvation_is_owed_as_it_passes_and_only_once(void **state)
{
    (void)state;
    struct fg_timesheet sheet =
        fg_timesheet_open(0, (struct fg_schedstat){0}, (struct fg_switch_counts){0});
    fg_timesheet_advance(&sheet, 1000, (struct fg_schedstat){0});
    fg_timesheet_clear_remainder(&sheet, 0);
    assert_int_equal(sheet.debts[FG_DEBT_PREEMPTED], 1000);
    fg_timesheet_advance(&sheet, 1500, (struct fg_schedstat){100, 1400, 1});
    fg_timesheet_divide(&sheet, (struct fg_switch_counts){.preemptions = 1});
    assert_int_equal(sheet.debts[FG_DEBT_PREEMPTED], 1400);
    assert_int_equal(sheet.remainder, 0);
}

static void our_own_stop_is_no_sleep(void **state)
{
    (void)state;
    struct fg_timesheet sheet =
        fg_timesheet_open(0, (struct fg_schedstat){0}, (struct fg_switch_counts){0});
    fg_timesheet_advance(&sheet, 1000, (struct fg_schedstat){900, 20, 1});
    fg_timesheet_excuse(&sheet, 80);
    fg_timesheet_divide(&sheet, (struct fg_switch_counts){.sleeps = 1});
    assert_false(sheet.has_slept);
    assert_int_equal(sheet.debts[FG_DEBT_PREEMPTED], 100);
    assert_int_equal(sheet.remainder, 0);
}

static void parts_of_a_microsecond_are_carried_over(void **state)
{
    (void)state;
    struct fg_timesheet sheet = {.debts[FG_DEBT_BLOCKED] = 2700};
    assert_int_equal(fg_timesheet_pay(&sheet, FG_DEBT_BLOCKED), 2);
    assert_int_equal(sheet.debts[FG_DEBT_BLOCKED], 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_never_ran_was_in_its_wait_all_along),
        cmocka_unit_test(two_waits_in_a_row_share_the_time_between_sightings),
        cmocka_unit_test(long_time_in_waits_that_were_missed_is_unseen),
        cmocka_unit_test(brief_waits_that_looks_missed_go_to_neither_neighbour),
        cmocka_unit_test(sightings_of_brief_waits_get_no_more_than_was_blocked),
        cmocka_unit_test(time_from_waking_to_running_is_taken_back_from_the_wait),
        cmocka_unit_test(starvation_is_owed_as_it_passes_and_only_once),
        cmocka_unit_test(our_own_stop_is_no_sleep),
        cmocka_unit_test(parts_of_a_microsecond_are_carried_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
