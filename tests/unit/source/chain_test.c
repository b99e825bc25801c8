#include "fg/agent/chain.h"

#include <string.h>

#include "support/test.h"

#define BASE UINT64_C(0x100000)
#define CODE UINT64_C(0x400000)

/* Three frames, of which the last points back to the first. */
static const uint64_t circle[] = {BASE + 16, CODE + 1, BASE + 32, CODE + 2, BASE, CODE + 3};

static ssize_t read_circle(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)tid;
    uint64_t offset = address - BASE;
    if (offset >= sizeof(circle))
        return -1;
    size = size < sizeof(circle) - offset ? size : sizeof(circle) - offset;
    memcpy(bytes, (const char *)circle + offset, size);
    return (ssize_t)size;
}

TEST(a_chain_leaves_the_copy_at_the_first_frame_that_is_not_wholly_in_it)
{
    size_t count;
    assert_int_equal(fg_chain_exit((struct fg_stack_copy){BASE, circle, 40}, BASE, &count),
                     BASE + 32);
    assert_int_equal(count, 2);
}

TEST(a_circle_of_frames_is_soon_given_up)
{
    size_t count;
    struct fg_stack_copy copy = {BASE, circle, sizeof(circle)};
    assert_int_equal(fg_chain_exit(copy, BASE, &count), 0);
    uint64_t returns[FG_LONGEST_CHAIN];
    assert_in_range(fg_chain_follow(read_circle, 1, BASE, returns, FG_LONGEST_CHAIN), 3, 9);
}

TEST(a_walk_stops_where_its_room_or_the_memory_ends)
{
    uint64_t returns[2];
    assert_int_equal(fg_chain_follow(read_circle, 1, BASE, returns, 2), 2);
    assert_int_equal(returns[1], CODE + 2);
    assert_int_equal(fg_chain_follow(read_circle, 1, BASE + 40, returns, 2), 0);
    assert_int_equal(fg_chain_follow(read_circle, 1, 2 * BASE, returns, 2), 0);
}

TEST(other_thread_local_data_is_not_taken_for_a_goroutine)
{
    assert_int_equal(fg_goroutine_find(read_circle, 1, BASE + 8, BASE).pc, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_leaves_the_copy_at_the_first_frame_that_is_not_wholly_in_it),
        cmocka_unit_test(a_circle_of_frames_is_soon_given_up),
        cmocka_unit_test(a_walk_stops_where_its_room_or_the_memory_ends),
        cmocka_unit_test(other_thread_local_data_is_not_taken_for_a_goroutine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
