#include "support/test.h"

#include "fg/base/number.h"
#include "source/ptrace/agent_request.h"

#define PERIOD FG_MILLISECOND
#define ROUND (10 * FG_MILLISECOND)

/* Whether a thread that never sleeps may be left to the tick, after a second of such rounds. */
static bool is_steady_after(struct fg_agent_thread *state, struct fg_polled_thread *thread,
                            uint64_t wait_per_round)
{
    /* So that its files, which it lacks, are not read. */
    thread->is_being_stopped = true;
    for (int round = 0; round < 100; round++) {
        thread->cpu_time += ROUND;
        thread->runqueue_time += wait_per_round;
        fg_agent_thread_observe(state, thread, ROUND);
    }
    fg_agent_thread_needs_requests(state, thread, PERIOD, false);
    return state->is_steady;
}

TEST(a_thread_is_left_to_the_tick_only_while_it_has_a_cpu_to_itself)
{
    struct fg_agent_thread agent = {0};
    struct fg_polled_thread thread = {0};
    assert_true(is_steady_after(&agent, &thread, ROUND / 5));
    agent.is_left_alone = true;
    assert_false(is_steady_after(&agent, &thread, ROUND));
    assert_false(agent.is_left_alone);
    assert_true(is_steady_after(&agent, &thread, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_left_to_the_tick_only_while_it_has_a_cpu_to_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
