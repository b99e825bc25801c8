#include "fg/offcpu/switches.h"

#include "support/test.h"

/* Times here are in microseconds. */
#define PID 7

/* Stacks are told apart by their one kernel frame. */
enum site {
    NOWHERE,
    PIPE,
    LOCK,
    LOOP,
    SITE_COUNT
};

struct run {
    struct fg_switch_tracker tracker;
    uint64_t weights[3][SITE_COUNT]; /* by state */
    uint64_t lost;
    uint64_t inspection_time;
    int inspections;
};

static void collect(void *context, const struct fg_event *event)
{
    struct run *run = context;
    const struct fg_sample *sample = &event->sample;
    if (event->kind == FG_EVENT_LOST)
        run->lost += event->lost;
    else
        run->weights[sample->state][sample->kernel_frames ? *sample->kernel_frames : NOWHERE] +=
            sample->weight;
}

static const struct fg_sample *stack_at(enum site site)
{
    static const uint64_t frames[] = {NOWHERE, PIPE, LOCK, LOOP};
    static const struct fg_sample samples[] = {
        [PIPE] = {.kernel_frames = frames + PIPE, .kernel_frame_count = 1},
        [LOCK] = {.kernel_frames = frames + LOCK, .kernel_frame_count = 1},
        [LOOP] = {.kernel_frames = frames + LOOP, .kernel_frame_count = 1},
    };
    return &samples[site];
}

static struct fg_event event_at(uint64_t time, enum site site)
{
    return (struct fg_event){FG_EVENT_SAMPLE, time * FG_MICROSECOND, PID, PID,
                             .sample = *stack_at(site)};
}

static void side_band(struct run *run, enum fg_event_kind kind, uint64_t time)
{
    fg_switches_take_side_band(&run->tracker,
                               &(struct fg_event){kind, time * FG_MICROSECOND, PID, PID});
}

static bool see_lock(void *context, pid_t pid, pid_t tid, struct fg_inspection *inspection)
{
    struct run *run = context;
    assert_int_equal(pid, tid);
    run->inspections++;
    *inspection = (struct fg_inspection){false, true, fg_sample_copy(stack_at(LOCK)),
                                         run->inspection_time * FG_MICROSECOND};
    return true;
}

static void launch(struct run *run)
{
    *run = (struct run){.tracker = {{FG_MODE_WALL, collect, run}, see_lock}};
    side_band(run, FG_EVENT_EXEC, 0);
}

static void switch_to(struct run *run, uint64_t time, enum fg_thread_state state, enum site site)
{
    struct fg_event event = event_at(time, site);
    if (site != NOWHERE)
        fg_switches_take_stack(&run->tracker, &event);
    event.sample.state = state;
    fg_switches_take_switch(&run->tracker, &event);
}

static void block(struct run *run, uint64_t from, uint64_t to, enum site site)
{
    switch_to(run, from, FG_BLOCKED, site);
    switch_to(run, to, FG_RUNNING, NOWHERE);
}

static void finish(struct run *run, uint64_t time)
{
    fg_switches_finish(&run->tracker, time * FG_MICROSECOND);
}

static void inspect(struct run *run, uint64_t time)
{
    run->inspection_time = time;
    fg_switches_inspect(&run->tracker, time * FG_MICROSECOND);
}

TEST(every_microsecond_goes_to_one_state)
{
    struct run run;
    launch(&run);
    block(&run, 100, 400, PIPE);
    struct fg_event tick = event_at(450, LOOP);
    fg_switches_take_clock(&run.tracker, &tick);
    switch_to(&run, 500, FG_RUNNABLE, LOOP);
    switch_to(&run, 570, FG_RUNNING, NOWHERE);
    switch_to(&run, 600, FG_BLOCKED, LOCK);
    finish(&run, 1000);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 230);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 300);
    assert_int_equal(run.weights[FG_RUNNABLE][LOOP], 70);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 400);
}

TEST(bursts_that_no_tick_hits_still_count)
{
    struct run run;
    launch(&run);
    for (uint64_t time = 0; time < 1000; time += 100)
        block(&run, time + 5, time + 100, PIPE);
    finish(&run, 1000);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 50);
}

TEST(switches_from_two_events_count_once)
{
    struct run run;
    launch(&run);
    switch_to(&run, 10, FG_BLOCKED, PIPE);
    block(&run, 11, 50, NOWHERE);
    switch_to(&run, 51, FG_RUNNING, NOWHERE);
    finish(&run, 60);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 40);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 20);
}

TEST(thinned_waits_go_to_stacks_of_their_own_length)
{
    struct run run;
    launch(&run);
    uint64_t time = 0;
    for (int turn = 0; turn < 100; turn++, time += 2010) {
        block(&run, time, time + 10, turn % 10 == 5 ? PIPE : NOWHERE);
        block(&run, time + 10, time + 2010, turn == 50 ? LOCK : NOWHERE);
    }
    block(&run, time, time + 20000, NOWHERE);
    finish(&run, time + 20000);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 1000);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 200000);
    assert_int_equal(run.weights[FG_BLOCKED][NOWHERE], 20000);
}

TEST(thinned_waits_are_shared_by_length_though_the_copy_shortens_them)
{
    struct run run;
    launch(&run);
    uint64_t time = 0;
    for (int turn = 0; turn < 40000; turn++) {
        bool is_long = turn % 4 == 0;
        uint64_t copying = turn % 97 == 0 ? 15 : 0;
        struct fg_event sample = event_at(time, is_long ? LOCK : PIPE);
        if (copying > 0)
            fg_switches_take_stack(&run.tracker, &sample);
        uint64_t end = time + (is_long ? 200 : 70);
        block(&run, time + copying, end, NOWHERE);
        time = end;
    }
    finish(&run, time);
    assert_in_range(run.weights[FG_BLOCKED][LOCK], 1940000, 2060000);
    assert_in_range(run.weights[FG_BLOCKED][PIPE], 2040000, 2160000);
}

TEST(a_pause_is_divided_as_the_interval_after_it)
{
    struct run run;
    launch(&run);
    fg_switches_pause(&run.tracker, 0);
    block(&run, 5, 10, LOOP);
    fg_switches_resume(&run.tracker, 0, 3000 * FG_MICROSECOND, 1000 * FG_MICROSECOND);
    block(&run, 3100, 3400, PIPE);
    block(&run, 3400, 4500, LOCK);
    finish(&run, 4500);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 400);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 1200);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 2900);
}

TEST(a_thread_that_ends_in_a_pause_keeps_its_whole_time)
{
    struct run run;
    launch(&run);
    block(&run, 250, 1000, PIPE);
    fg_switches_pause(&run.tracker, 1000 * FG_MICROSECOND);
    finish(&run, 2000);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 500);
    assert_int_equal(run.weights[FG_BLOCKED][NOWHERE], 750);
}

TEST(an_inspection_counts_only_if_the_wait_outlasts_it)
{
    struct run run;
    launch(&run);
    switch_to(&run, 0, FG_BLOCKED, NOWHERE);
    inspect(&run, 10000);
    inspect(&run, 20000);
    switch_to(&run, 30000, FG_RUNNING, NOWHERE);
    switch_to(&run, 30000, FG_BLOCKED, NOWHERE);
    inspect(&run, 50001);
    switch_to(&run, 50000, FG_RUNNING, NOWHERE);
    finish(&run, 50000);
    assert_int_equal(run.inspections, 2);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 30000);
    assert_int_equal(run.weights[FG_BLOCKED][NOWHERE], 20000);
}

TEST(a_wait_from_before_the_start_comes_piece_by_piece)
{
    struct run run = {.tracker = {{FG_MODE_OFF_CPU, collect, &run}, see_lock}};
    fg_switches_add_thread(&run.tracker, PID, PID, 0);
    inspect(&run, 5);
    fg_switches_flush(&run.tracker, FG_SECOND);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 1000000);
    finish(&run, 1500000);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 1500000);
}

TEST(missing_switches_are_lost_time_not_a_long_wait)
{
    struct run run;
    launch(&run);
    switch_to(&run, 10, FG_BLOCKED, PIPE);
    fg_switches_skip(&run.tracker, 20 * FG_MICROSECOND, 900 * FG_MICROSECOND);
    switch_to(&run, 500, FG_RUNNING, NOWHERE);
    block(&run, 950, 1000, LOCK);
    finish(&run, 1000);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 10);
    assert_int_equal(run.lost, 880);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 60);
    assert_int_equal(run.weights[FG_BLOCKED][LOCK], 50);
}

TEST(nothing_counts_after_an_exit)
{
    struct run run;
    launch(&run);
    side_band(&run, FG_EVENT_EXIT, 10);
    block(&run, 11, 20, PIPE);
    finish(&run, 1000);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 10);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 0);
}

TEST(a_stack_is_not_reused_in_another_program)
{
    struct run run;
    launch(&run);
    struct fg_event tick = event_at(10, LOOP);
    fg_switches_take_clock(&run.tracker, &tick);
    side_band(&run, FG_EVENT_EXEC, 15);
    finish(&run, 40);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 15);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_microsecond_goes_to_one_state),
        cmocka_unit_test(bursts_that_no_tick_hits_still_count),
        cmocka_unit_test(switches_from_two_events_count_once),
        cmocka_unit_test(thinned_waits_go_to_stacks_of_their_own_length),
        cmocka_unit_test(thinned_waits_are_shared_by_length_though_the_copy_shortens_them),
        cmocka_unit_test(a_pause_is_divided_as_the_interval_after_it),
        cmocka_unit_test(a_thread_that_ends_in_a_pause_keeps_its_whole_time),
        cmocka_unit_test(an_inspection_counts_only_if_the_wait_outlasts_it),
        cmocka_unit_test(a_wait_from_before_the_start_comes_piece_by_piece),
        cmocka_unit_test(missing_switches_are_lost_time_not_a_long_wait),
        cmocka_unit_test(nothing_counts_after_an_exit),
        cmocka_unit_test(a_stack_is_not_reused_in_another_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
