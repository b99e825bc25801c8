#include <sys/eventfd.h>

#include "fg/language/plans.h"
#include "support/test.h"

static const struct fg_language_plan python = {FG_LANGUAGE_PYTHON, 1, .layout = {7}};
static const struct fg_language_plan ruby = {FG_LANGUAGE_RUBY, 3, .layout = {8}};

static uint32_t language_of(const struct fg_plans *plans, pid_t pid)
{
    const struct fg_language_plan *plan = fg_plans_find(plans, pid);
    return plan ? plan->language : FG_LANGUAGE_NONE;
}

TEST(processes_share_a_plan_and_lose_it_one_by_one)
{
    struct fg_plans *plans = fg_plans_create();
    for (pid_t pid = 10; pid < 10000; pid++)
        fg_plans_set(plans, (struct fg_plan_change){pid, 1, .plan = &python});
    assert_ptr_equal(fg_plans_find(plans, 10), fg_plans_find(plans, 9999));
    fg_plans_set(plans, (struct fg_plan_change){10, 2});
    assert_int_equal(language_of(plans, 10), FG_LANGUAGE_NONE);
    assert_int_equal(language_of(plans, 11), FG_LANGUAGE_PYTHON);
    assert_int_equal(fg_plans_count(plans), 9989);
    assert_null(fg_plans_find(plans, -1));
    assert_null(fg_plans_find(plans, INT32_MAX));
    fg_plans_destroy(plans);
}

TEST(a_loop_that_is_behind_does_not_undo_an_early_plan)
{
    struct fg_plans *plans = fg_plans_create();
    fg_plans_set(plans, (struct fg_plan_change){5, 30, FG_PLANNED_EARLY, &ruby});
    fg_plans_set(plans, (struct fg_plan_change){5, 10, FG_PLANNED_IN_ORDER, &python});
    fg_plans_advance(plans, 15);
    fg_plans_set(plans, (struct fg_plan_change){5, 20, FG_PLANNED_IN_ORDER});
    assert_int_equal(language_of(plans, 5), FG_LANGUAGE_RUBY);
    fg_plans_set(plans, (struct fg_plan_change){5, 40, FG_PLANNED_IN_ORDER});
    assert_int_equal(language_of(plans, 5), FG_LANGUAGE_NONE);
    fg_plans_destroy(plans);
}

TEST(a_planner_that_is_behind_changes_nothing)
{
    struct fg_plans *plans = fg_plans_create();
    fg_plans_advance(plans, 50);
    fg_plans_set(plans, (struct fg_plan_change){5, 30, FG_PLANNED_EARLY, &ruby});
    assert_int_equal(fg_plans_count(plans), 0);
    /* An event that came late has the time of the progress event before it. */
    fg_plans_set(plans, (struct fg_plan_change){5, 50, FG_PLANNED_EARLY, &ruby});
    assert_int_equal(fg_plans_count(plans), 1);
    fg_plans_destroy(plans);
}

TEST(only_a_new_plan_wakes_the_source)
{
    struct fg_plans *plans = fg_plans_create();
    eventfd_t count = 0;
    fg_plans_set(plans, (struct fg_plan_change){5, 1, FG_PLANNED_EARLY, &ruby});
    fg_plans_set(plans, (struct fg_plan_change){5, 1, FG_PLANNED_IN_ORDER, &ruby});
    assert_int_equal(eventfd_read(fg_plans_descriptor(plans), &count), 0);
    assert_int_equal(count, 1);
    assert_int_equal(fg_plans_generation(plans), 1);
    fg_plans_destroy(plans);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(processes_share_a_plan_and_lose_it_one_by_one),
        cmocka_unit_test(a_loop_that_is_behind_does_not_undo_an_early_plan),
        cmocka_unit_test(a_planner_that_is_behind_changes_nothing),
        cmocka_unit_test(only_a_new_plan_wakes_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
