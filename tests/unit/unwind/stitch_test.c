/* Samples this very program at the bottom of a recursion, cuts the copy, and stitches it. */
#include "support/test.h"

#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/unwind/stitch.h"
#include "live.h"

#define DEPTH 40
#define CUT 1024

struct capture {
    struct fg_sample sample;
    unsigned char copy[32 << 10];
};

static struct {
    struct fg_target *target;
    struct fg_unwinder *unwinder;
    struct fg_stitcher *stitcher;
    struct capture captures[3]; /* under left, under right, and overwritten */
    struct capture *filling;
    const struct capture *live; /* NULL once the process has gone */
    struct fg_frames frames;
    struct fg_frames whole;
    volatile int turns[2];
} world;

static __attribute__((noinline)) void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    static ucontext_t context;
    if (depth > 0) {
        descend(depth - 1);
    } else {
        getcontext(&context);
        world.filling->sample = take_sample(getpid(), registers_of_context(&context),
                                            world.filling->copy, sizeof(world.filling->copy));
    }
    __asm__ volatile("" ::: "memory");
}

static __attribute__((noinline)) void left(int depth)
{
    descend(depth);
    world.turns[0]++;
}

static __attribute__((noinline)) void right(int depth)
{
    descend(depth);
    world.turns[1]++;
}

static size_t read_capture(void *context, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    (void)tid;
    if (!world.live)
        return 0;
    uint64_t offset = address - world.live->sample.registers.values[FG_SP];
    if (offset >= world.live->sample.stack_size)
        return 0;
    size = FG_MIN(size, world.live->sample.stack_size - offset);
    memcpy(bytes, world.live->copy + offset, size);
    return size;
}

static int set_up(void **state)
{
    (void)state;
    static void (*volatile callers[])(int) = {left, right};
    for (volatile size_t index = 0; index < FG_COUNT(callers); index++) {
        world.filling = &world.captures[index];
        callers[index](DEPTH);
    }
    world.captures[2] = world.captures[0];
    memset(world.captures[2].copy, 0, CUT);

    world.target = fg_target_create(NULL, NULL);
    announce_mappings(world.target, getpid());
    world.unwinder = fg_unwinder_create(FG_UNWIND_AUTO);
    fg_unwinder_set_reader(world.unwinder, read_capture, NULL);
    world.stitcher = fg_stitcher_create(world.unwinder);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    fg_stitcher_destroy(world.stitcher);
    fg_unwinder_destroy(world.unwinder);
    fg_target_destroy(world.target);
    FG_ARRAY_FREE(&world.frames);
    FG_ARRAY_FREE(&world.whole);
    return 0;
}

static struct fg_event event_of(const struct capture *capture, uint64_t time)
{
    return (struct fg_event){
        .time = time, .pid = getpid(), .tid = getpid(), .sample = capture->sample};
}

static enum fg_stitch_result stitch(const struct capture *capture, uint64_t time)
{
    struct fg_process *process = fg_target_process(world.target, getpid());
    struct fg_event event = event_of(capture, time);
    assert_int_equal(fg_unwind(world.unwinder, process, &event.sample, &world.whole),
                     FG_UNWIND_COMPLETE);
    event.sample.stack_size = DEPTH * sizeof(uint64_t);
    assert_int_equal(fg_unwind(world.unwinder, process, &event.sample, &world.frames),
                     FG_UNWIND_COPY_EXHAUSTED);
    return fg_stitch(world.stitcher, &event, time, &world.frames);
}

static void assert_joins_rightly(const struct capture *capture, uint64_t time)
{
    assert_int_equal(stitch(capture, time), FG_STITCH_JOINED);
    assert_int_equal(world.frames.count, world.whole.count);
    assert_true(frames_start_with(&world.whole, &world.frames));
}

TEST(the_live_stack_completes_a_cut_one_even_after_the_process_has_gone)
{
    world.live = &world.captures[0];
    assert_joins_rightly(&world.captures[0], FG_SECOND);
    world.live = NULL;
    assert_joins_rightly(&world.captures[0], 2 * FG_SECOND);
}

TEST(a_whole_sample_serves_where_the_process_cannot_be_read)
{
    world.live = NULL;
    assert_int_equal(stitch(&world.captures[0], FG_SECOND), FG_STITCH_UNSEEN);
    struct fg_event event = event_of(&world.captures[0], FG_SECOND);
    fg_stitcher_remember(world.stitcher, &event);
    assert_joins_rightly(&world.captures[0], FG_SECOND);
}

TEST(a_stack_whose_frames_differ_is_not_joined)
{
    world.live = &world.captures[2];
    assert_int_equal(stitch(&world.captures[0], FG_SECOND), FG_STITCH_CHANGED);
    assert_true(world.frames.count < world.whole.count);
}

TEST(of_two_callers_neither_is_chosen_until_one_is_long_past)
{
    /* Alike to the byte as far as the cut. */
    memcpy(world.captures[1].copy, world.captures[0].copy, DEPTH * sizeof(uint64_t));
    world.live = &world.captures[0];
    assert_joins_rightly(&world.captures[0], FG_SECOND);
    world.live = &world.captures[1];
    assert_int_equal(stitch(&world.captures[1], FG_SECOND + FG_SECOND / 10), FG_STITCH_AMBIGUOUS);
    assert_joins_rightly(&world.captures[1], 3 * FG_SECOND);
}

#define STITCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STITCH_TEST(the_live_stack_completes_a_cut_one_even_after_the_process_has_gone),
        STITCH_TEST(a_whole_sample_serves_where_the_process_cannot_be_read),
        STITCH_TEST(a_stack_whose_frames_differ_is_not_joined),
        STITCH_TEST(of_two_callers_neither_is_chosen_until_one_is_long_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
