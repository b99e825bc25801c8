#include "fg/agent/frame_pointers.h"

#include <string.h>

#include "fg/arch/registers.h"
#include "support/test.h"

#define BASE UINT64_C(0x100000)
#define CODE UINT64_C(0x400000)

/* Three frames, of which the last points back to the first. */
static const uint64_t cycle[] = {BASE + 16, CODE + 1, BASE + 32, CODE + 2, BASE, CODE + 3};

static ssize_t read_cycle(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)tid;
    uint64_t offset = address - BASE;
    if (offset >= sizeof(cycle))
        return -1;
    size = size < sizeof(cycle) - offset ? size : sizeof(cycle) - offset;
    memcpy(bytes, (const char *)cycle + offset, size);
    return (ssize_t)size;
}

TEST(a_chain_leaves_the_copy_at_the_first_frame_that_is_not_wholly_in_it)
{
    size_t count;
    assert_int_equal(fg_chain_exit((struct fg_stack_copy){BASE, cycle, 40}, BASE, &count),
                     BASE + 32);
    assert_int_equal(count, 2);
}

TEST(a_walk_of_a_cycle_of_frames_ends_soon)
{
    size_t count;
    struct fg_stack_copy copy = {BASE, cycle, sizeof(cycle)};
    assert_int_equal(fg_chain_exit(copy, BASE, &count), 0);
    uint64_t returns[FG_LONGEST_CHAIN];
    assert_in_range(fg_chain_follow(read_cycle, 1, BASE, returns, FG_LONGEST_CHAIN), 3, 9);
}

TEST(a_walk_stops_where_its_room_or_the_memory_ends)
{
    uint64_t returns[2];
    assert_int_equal(fg_chain_follow(read_cycle, 1, BASE, returns, 2), 2);
    assert_int_equal(returns[1], CODE + 2);
    assert_int_equal(fg_chain_follow(read_cycle, 1, BASE + 40, returns, 2), 0);
    assert_int_equal(fg_chain_follow(read_cycle, 1, 2 * BASE, returns, 2), 0);
}

TEST(other_thread_local_data_is_not_taken_for_a_goroutine)
{
    const uint64_t registers[FG_REGISTER_COUNT] = {[FG_SP] = BASE};
    struct fg_halted_thread thread = {read_cycle, 1, registers, BASE + 8};
    assert_int_equal(fg_goroutine_find(&thread).pc, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_leaves_the_copy_at_the_first_frame_that_is_not_wholly_in_it),
        cmocka_unit_test(a_walk_of_a_cycle_of_frames_ends_soon),
        cmocka_unit_test(a_walk_stops_where_its_room_or_the_memory_ends),
        cmocka_unit_test(other_thread_local_data_is_not_taken_for_a_goroutine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
