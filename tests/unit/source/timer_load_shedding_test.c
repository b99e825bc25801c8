#include "source/timer/senders.h"

#include "fg/base/clock.h"
#include "support/test.h"

#define START (10 * FG_SECOND)

static const struct fg_agent_record small = {.kind = FG_AGENT_SAMPLE, .body_size = FG_KIB};
static const struct fg_agent_record large = {.kind = FG_AGENT_SAMPLE, .body_size = 16 * FG_MIB};
static const struct fg_agent_record library = {.kind = FG_AGENT_LIBRARY};

static void overflow(struct fg_queue *queue)
{
    for (int count = 0; count < 2; count++)
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_SAMPLE, .sample.weight = 1});
}

TEST(after_an_overflow_only_the_heavy_sender_s_samples_are_refused_and_not_for_long)
{
    struct fg_queue *queue = fg_queue_create(1);
    struct fg_load_shedder shedder = {0};
    struct fg_sender light = {.serial = 2};
    struct fg_sender heavy = {.serial = 4};
    assert_true(fg_load_shedder_allows(&shedder, queue, &light, &small, START));
    assert_true(fg_load_shedder_allows(&shedder, queue, &heavy, &large, START));
    overflow(queue);
    assert_false(fg_load_shedder_allows(&shedder, queue, &heavy, &large, START));
    assert_true(fg_load_shedder_allows(&shedder, queue, &heavy, &library, START));
    assert_true(fg_load_shedder_allows(&shedder, queue, &light, &small, START));
    assert_true(fg_load_shedder_allows(&shedder, queue, &heavy, &large, START + FG_SECOND / 2));
    fg_queue_destroy(queue);
}

TEST(a_sender_that_is_alone_is_never_refused)
{
    struct fg_queue *queue = fg_queue_create(1);
    struct fg_load_shedder shedder = {0};
    struct fg_sender heavy = {.serial = 2};
    overflow(queue);
    assert_true(fg_load_shedder_allows(&shedder, queue, &heavy, &small, START));
    assert_true(fg_load_shedder_allows(&shedder, queue, &heavy, &large, START));
    fg_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            after_an_overflow_only_the_heavy_sender_s_samples_are_refused_and_not_for_long),
        cmocka_unit_test(a_sender_that_is_alone_is_never_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
