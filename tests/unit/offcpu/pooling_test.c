/* fg-fold tells pooled waits from others by how they are reported. */
#include "fold/pooling.h"

#include "fg/offcpu/readings.h"
#include "offcpu/wait_buckets.h"
#include "support/test.h"

#define WAIT_COUNT 20000

static const struct fg_sample stack = {.wait = "sys_read"};

static void count_sample(void *context, const struct fg_event *event)
{
    *(size_t *)context += event->kind == FG_EVENT_SAMPLE;
}

TEST(the_recorder_and_fg_fold_agree_on_what_a_long_wait_is)
{
    assert_int_equal(FG_LONG_WAIT, FG_NEVER_POOLED);
}

/* Every other wait has a stack, and the lengths cover `octaves` below a long wait. */
static void check_batches(unsigned octaves)
{
    size_t reported = 0;
    struct fg_time_account account = {{FG_MODE_WALL, count_sample, &reported}};
    struct fg_wait_pools pools = {&account, FG_BLOCKED};
    size_t batches = 0;
    for (unsigned i = 0; i < WAIT_COUNT; i++) {
        uint64_t length = (FG_LONG_WAIT - 1) >> (i / 2 % octaves);
        account.time += length;
        reported = 0;
        fg_wait_pools_add(&pools, (struct fg_pooled_wait){i % 2 ? fg_sample_copy(&stack) : NULL,
                                                          length, length, (double)length});
        if (reported > 0)
            assert_in_range(reported, FG_SMALLEST_BATCH, WAIT_COUNT);
        batches += reported > 0;
    }
    assert_true(batches > 0);
    fg_wait_pools_close(&pools);
}

TEST(a_batch_has_enough_samples_for_fg_fold_to_take_it_for_one)
{
    check_batches(1);
    check_batches(13);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recorder_and_fg_fold_agree_on_what_a_long_wait_is),
        cmocka_unit_test(a_batch_has_enough_samples_for_fg_fold_to_take_it_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
