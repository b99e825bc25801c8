#include "support/test.h"

#include "fg/base/number.h"
#include "source/watch/ledger.h"

#define MOST 50

/* It has waited from 0 to 100, and was seen there. */
static struct fg_ledger parked_ledger(void)
{
    struct fg_ledger ledger = fg_ledger_open(0, (struct fg_schedule){0}, (struct fg_switches){0});
    fg_ledger_advance(&ledger, 100, (struct fg_schedule){0});
    fg_ledger_park(&ledger, fg_ledger_leave_wait(&ledger, MOST));
    return ledger;
}

static void a_thread_that_never_ran_was_in_its_wait_all_along(void **state)
{
    (void)state;
    struct fg_ledger ledger = parked_ledger();
    fg_ledger_advance(&ledger, 5000, (struct fg_schedule){0});
    assert_int_equal(ledger.debts[FG_DEBT_BLOCKED], 5000);
    assert_int_equal(ledger.debts[FG_DEBT_UNSEEN], 0);
}

static void two_waits_in_a_row_share_the_time_between_sightings(void **state)
{
    (void)state;
    struct fg_ledger ledger = parked_ledger();
    fg_ledger_advance(&ledger, 1100, (struct fg_schedule){150, 50, 1});
    assert_int_equal(fg_ledger_leave_wait(&ledger, MOST), 400);
    assert_int_equal(ledger.debts[FG_DEBT_BLOCKED], 500);
    assert_int_equal(ledger.debts[FG_DEBT_RUNNING], 150);
    assert_int_equal(ledger.debts[FG_DEBT_WOKEN], 50);
}

static void long_time_in_waits_that_were_missed_is_unseen(void **state)
{
    (void)state;
    struct fg_ledger ledger = parked_ledger();
    fg_ledger_advance(&ledger, 1100, (struct fg_schedule){.turns = 9});
    assert_int_equal(fg_ledger_leave_wait(&ledger, MOST), MOST);
    assert_int_equal(ledger.debts[FG_DEBT_BLOCKED], 100 + MOST);
    assert_int_equal(ledger.debts[FG_DEBT_UNSEEN], 1000 - 2 * MOST);
}

static void time_from_waking_to_running_is_taken_back_from_the_wait(void **state)
{
    (void)state;
    struct fg_ledger ledger = parked_ledger();
    fg_ledger_advance(&ledger, 110, (struct fg_schedule){0, 70, 1});
    assert_int_equal(ledger.debts[FG_DEBT_BLOCKED], 40);
    assert_int_equal(ledger.debts[FG_DEBT_WOKEN], 70);
}

static void starvation_is_owed_as_it_passes_and_only_once(void **state)
{
    (void)state;
    struct fg_ledger ledger = fg_ledger_open(0, (struct fg_schedule){0}, (struct fg_switches){0});
    fg_ledger_advance(&ledger, 1000, (struct fg_schedule){0});
    fg_ledger_clear_remainder(&ledger, 0);
    assert_int_equal(ledger.debts[FG_DEBT_PREEMPTED], 1000);
    fg_ledger_advance(&ledger, 1500, (struct fg_schedule){100, 1400, 1});
    fg_ledger_divide(&ledger, (struct fg_switches){.preemptions = 1});
    assert_int_equal(ledger.debts[FG_DEBT_PREEMPTED], 1400);
    assert_int_equal(ledger.remainder, 0);
}

static void our_own_stop_is_no_sleep(void **state)
{
    (void)state;
    struct fg_ledger ledger = fg_ledger_open(0, (struct fg_schedule){0}, (struct fg_switches){0});
    fg_ledger_advance(&ledger, 1000, (struct fg_schedule){900, 20, 1});
    fg_ledger_excuse(&ledger, 80);
    fg_ledger_divide(&ledger, (struct fg_switches){.sleeps = 1});
    assert_false(ledger.has_slept);
    assert_int_equal(ledger.debts[FG_DEBT_PREEMPTED], 100);
    assert_int_equal(ledger.remainder, 0);
}

static void parts_of_a_microsecond_are_carried_over(void **state)
{
    (void)state;
    struct fg_ledger ledger = {.debts[FG_DEBT_BLOCKED] = 2700};
    assert_int_equal(fg_ledger_pay(&ledger, FG_DEBT_BLOCKED), 2);
    assert_int_equal(ledger.debts[FG_DEBT_BLOCKED], 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_never_ran_was_in_its_wait_all_along),
        cmocka_unit_test(two_waits_in_a_row_share_the_time_between_sightings),
        cmocka_unit_test(long_time_in_waits_that_were_missed_is_unseen),
        cmocka_unit_test(time_from_waking_to_running_is_taken_back_from_the_wait),
        cmocka_unit_test(starvation_is_owed_as_it_passes_and_only_once),
        cmocka_unit_test(our_own_stop_is_no_sleep),
        cmocka_unit_test(parts_of_a_microsecond_are_carried_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
