#include "support/test.h"

#include "fg/base/number.h"
#include "source/ptrace/spells.h"

#define LENGTH (200 * FG_MICROSECOND)

struct thread {
    struct fg_spells spells;
    uint64_t used;
    uint64_t sleeps;
};

/* The thread works and sleeps, is judged, and is stopped once. */
static bool sample(struct thread *thread, uint64_t microseconds, uint64_t sleeps)
{
    thread->used += microseconds * FG_MICROSECOND;
    thread->sleeps += sleeps;
    fg_spells_update(&thread->spells, thread->used, thread->sleeps);
    thread->sleeps++;
    fg_spells_excuse(&thread->spells, 1);
    return fg_spells_outlast(&thread->spells, LENGTH);
}

static void neither_old_sleeps_nor_our_stops_shorten_the_spells(void **state)
{
    (void)state;
    struct thread thread = {0};
    assert_false(sample(&thread, 50, 1000000));
    for (int count = 0; count < 100; count++)
        assert_true(sample(&thread, 50, 0));
}

static void one_short_interval_changes_nothing_but_a_new_habit_does(void **state)
{
    (void)state;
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
        cmocka_unit_test(neither_old_sleeps_nor_our_stops_shorten_the_spells),
        cmocka_unit_test(one_short_interval_changes_nothing_but_a_new_habit_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
