#include "fg/event/queue.h"

#include "support/test.h"

static void push_sample(struct fg_queue *queue, uint64_t time, uint64_t weight)
{
    static const unsigned char stack[1000];
    struct fg_event event = {.kind = FG_EVENT_SAMPLE, .time = time};
    event.sample =
        (struct fg_sample){.weight = weight, .stack = stack, .stack_size = sizeof(stack)};
    fg_queue_push(queue, &event);
}

TEST(events_are_copied_with_all_that_they_point_to)
{
    struct fg_queue *queue = fg_queue_create(10000);
    char text[] = "abc";
    uint64_t frames[] = {7, 8};
    struct fg_sample sample = {.stack = (unsigned char *)text,
                               .stack_size = 3,
                               .kernel_frames = frames,
                               .kernel_frame_count = 2};
    fg_queue_push(queue, &(struct fg_event){.kind = FG_EVENT_MAP, .map.path = text});
    fg_queue_push(queue, &(struct fg_event){.kind = FG_EVENT_EXEC, .name = text});
    fg_queue_push(queue, &(struct fg_event){.kind = FG_EVENT_SAMPLE, .sample = sample});
    text[0] = 'x';
    frames[1] = 0;

    assert_string_equal(fg_queue_pop(queue)->map.path, "abc");
    assert_string_equal(fg_queue_pop(queue)->name, "abc");
    const struct fg_event *event = fg_queue_pop(queue);
    assert_memory_equal(event->sample.stack, "abc", 3);
    assert_int_equal(event->sample.kernel_frames[1], 8);
    fg_queue_destroy(queue);
}

TEST(a_straggler_is_never_older_than_the_progress_before_it)
{
    struct fg_queue *queue = fg_queue_create(10000);
    fg_queue_publish(queue, 50);
    push_sample(queue, 40, 1);
    fg_queue_end(queue, 60);
    assert_int_equal(fg_queue_pop(queue)->kind, FG_EVENT_PROGRESS);
    assert_int_equal(fg_queue_pop(queue)->time, 50);
    assert_int_equal(fg_queue_pop(queue)->time, 60);
    assert_null(fg_queue_pop(queue));
    fg_queue_destroy(queue);
}

TEST(a_full_queue_drops_samples_but_keeps_changes_and_accounts_for_all_weight)
{
    struct fg_queue *queue = fg_queue_create(10000);
    for (uint64_t time = 0; time < 100; time++)
        push_sample(queue, time, 3);
    fg_queue_push(queue, &(struct fg_event){.kind = FG_EVENT_FORK});
    fg_queue_end(queue, 100);

    uint64_t kept = 0;
    uint64_t lost = 0;
    int forks = 0;
    for (const struct fg_event *event; (event = fg_queue_pop(queue));) {
        kept += event->kind == FG_EVENT_SAMPLE ? event->sample.weight : 0;
        lost += event->kind == FG_EVENT_LOST ? event->lost : 0;
        forks += event->kind == FG_EVENT_FORK;
    }
    assert_in_range(kept, 3, 33);
    assert_int_equal(kept + lost, 300);
    assert_int_equal(fg_queue_losses(queue).weight, lost);
    assert_int_equal(forks, 1);
    fg_queue_destroy(queue);
}

TEST(changes_are_bounded_too_and_counted)
{
    struct fg_queue *queue = fg_queue_create(1000);
    for (int count = 0; count < 100; count++)
        fg_queue_push(queue, &(struct fg_event){.kind = FG_EVENT_FORK});
    assert_in_range(fg_queue_losses(queue).changes, 80, 99);
    fg_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_copied_with_all_that_they_point_to),
        cmocka_unit_test(a_straggler_is_never_older_than_the_progress_before_it),
        cmocka_unit_test(a_full_queue_drops_samples_but_keeps_changes_and_accounts_for_all_weight),
        cmocka_unit_test(changes_are_bounded_too_and_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
