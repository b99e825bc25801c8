#include "source/ptrace/crew.h"

#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"

static atomic_int passed_turns;
static atomic_bool may_end;

/* The first members stay until no more can be hired, and then all end. */
static bool work(struct fg_crew *crew, void *context)
{
    (void)context;
    fg_crew_pass_turn(crew);
    passed_turns++;
    while (!may_end)
        usleep(1000);
    return false;
}

static void work_goes_on_after_every_member_has_ended_unreplaced(void **state)
{
    (void)state;
    struct fg_error error = {0};
    struct fg_crew *crew = fg_crew_start(work, NULL, &error);
    assert_non_null(crew);
    for (int tries = 0; tries < 30000 && passed_turns < FG_CREW_LIMIT; tries++)
        usleep(1000);
    int before = passed_turns;
    may_end = true;
    for (int tries = 0; tries < 30000 && passed_turns == before; tries++) {
        usleep(1000);
        fg_crew_fill_vacancy(crew);
    }
    fg_crew_dismiss(crew);
    assert_true(fg_crew_join(crew, UINT64_MAX));
    fg_crew_destroy(crew);
    assert_int_equal(before, FG_CREW_LIMIT);
    assert_true(passed_turns > before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_goes_on_after_every_member_has_ended_unreplaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
