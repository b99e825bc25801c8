#include "fg/tasks/synthesize.h"

#include <unistd.h>

#include "support/test.h"

/* Above the kernel's limit, so that /proc has nothing to add. */
#define ABSENT 5000000

TEST(a_delayed_exit_follows_the_last_sample_but_precedes_a_reuse_of_the_id)
{
    static const enum fg_event_kind given[] = {FG_EVENT_EXIT, FG_EVENT_SAMPLE, FG_EVENT_FORK,
                                               FG_EVENT_EXIT};
    static const enum fg_event_kind expected[] = {FG_EVENT_SAMPLE, FG_EVENT_EXIT, FG_EVENT_FORK,
                                                  FG_EVENT_EXIT, FG_EVENT_PROGRESS};
    struct fg_queue *queue = fg_queue_create(1 << 20);
    struct fg_synthesizer synthesizer = {.delays_exits = true};
    for (size_t index = 0; index < FG_COUNT(given); index++) {
        struct fg_event event = {given[index], index, ABSENT, ABSENT + 1};
        if (event.kind == FG_EVENT_FORK)
            event.parent.pid = ABSENT;
        fg_synthesizer_push(&synthesizer, &event, queue);
    }
    fg_synthesizer_flush_exits(&synthesizer, UINT64_MAX, queue);
    fg_queue_end(queue, 9);
    for (size_t index = 0; index < FG_COUNT(expected); index++) {
        const struct fg_event *event = fg_queue_pop(queue);
        /* The leader is not in /proc, so its exit is synthesized. */
        if (event->tid == ABSENT)
            event = fg_queue_pop(queue);
        assert_int_equal(event->kind, expected[index]);
    }
    fg_synthesizer_deinit(&synthesizer);
    fg_queue_destroy(queue);
}

/* Our own process stands in, since /proc must have something to describe. */
TEST(a_process_is_not_synthesized_again_while_a_thread_outlives_the_leader)
{
    pid_t pid = getpid();
    const struct fg_event given[] = {
        {FG_EVENT_EXEC, 1, pid, pid, .name = "main"},
        {FG_EVENT_FORK, 2, pid, ABSENT, .parent = {pid, pid}},
        {FG_EVENT_EXIT, 3, pid, pid},
        {FG_EVENT_SAMPLE, 4, pid, ABSENT},
        {FG_EVENT_EXIT, 5, pid, ABSENT},
    };
    struct fg_queue *queue = fg_queue_create(1 << 20);
    struct fg_synthesizer synthesizer = {0};
    for (size_t index = 0; index < FG_COUNT(given); index++)
        fg_synthesizer_push(&synthesizer, &given[index], queue);
    fg_queue_end(queue, 9);
    for (size_t index = 0; index < FG_COUNT(given); index++)
        assert_int_equal(fg_queue_pop(queue)->kind, given[index].kind);
    assert_int_equal(synthesizer.tasks.processes.entries.count, 0);
    fg_synthesizer_deinit(&synthesizer);
    fg_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delayed_exit_follows_the_last_sample_but_precedes_a_reuse_of_the_id),
        cmocka_unit_test(a_process_is_not_synthesized_again_while_a_thread_outlives_the_leader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
