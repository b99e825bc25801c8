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
    uint64_t awaited;     /* the weight of the parts of waits that had not ended */
    uint64_t by_waker[3]; /* that of the other blocked samples */
    int renewals[3];      /* by waker */
    struct fg_wake last_part;
    uint64_t inspection_time;
    int inspections;
    uint64_t now;               /* of the readings below */
    struct fg_schedstat totals; /* what the scheduler has counted */
    bool is_awake;
    bool is_gone;
};

static void collect(void *context, const struct fg_event *event)
{
    struct run *run = context;
    const struct fg_sample *sample = &event->sample;
    if (event->kind == FG_EVENT_SAMPLE && sample->state == FG_BLOCKED)
        *(sample->wake.role == FG_WAKE_AWAITED ? &run->awaited
                                               : &run->by_waker[sample->wake.waker]) +=
            sample->weight;
    if (event->kind == FG_EVENT_SAMPLE && sample->wake.wait > 0)
        run->last_part = sample->wake;
    if (event->kind == FG_EVENT_SAMPLE && sample->wake.role == FG_WAKE_RENEWED)
        run->renewals[sample->wake.waker]++;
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

static struct fg_state_reading give_state(void *context, pid_t pid, pid_t tid)
{
    const struct run *run = context;
    assert_int_equal(pid, tid);
    return (struct fg_state_reading){run->now * FG_MICROSECOND, run->is_awake};
}

static struct fg_totals_reading give_totals(void *context, pid_t pid, pid_t tid)
{
    const struct run *run = context;
    assert_int_equal(pid, tid);
    uint64_t time = run->is_gone ? 0 : run->now * FG_MICROSECOND;
    return (struct fg_totals_reading){time, time, run->totals};
}

static const struct fg_thread_reader reader = {see_lock, give_state, give_totals};

static void launch(struct run *run)
{
    *run = (struct run){.tracker = {{FG_MODE_WALL, collect, run}, reader}};
    side_band(run, FG_EVENT_EXEC, 0);
}

static void switch_to(struct run *run, uint64_t time, enum fg_thread_state state, enum site site)
{
    struct fg_event event = event_at(time, site);
    if (site != NOWHERE)
        fg_switches_take_stack(&run->tracker, &event, false);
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
            fg_switches_take_stack(&run.tracker, &sample, false);
        uint64_t end = time + (is_long ? 200 : 70);
        block(&run, time + copying, end, NOWHERE);
        time = end;
    }
    finish(&run, time);
    assert_in_range(run.weights[FG_BLOCKED][LOCK], 1940000, 2060000);
    assert_in_range(run.weights[FG_BLOCKED][PIPE], 2040000, 2160000);
}

/* Two kinds of wait, equally frequent and in random order. */
struct mixture {
    enum fg_thread_state state;
    uint64_t lengths[2]; /* of those at PIPE and at LOCK */
    int periods[2];      /* one in this many has a stack */
    uint64_t cost;       /* by which that lengthens it */
    uint64_t following;  /* half of them are followed, which adds up to this much more */
    int turns_per_flush;
};

/* The time at LOCK is within a point of its true share. */
static void assert_divided(struct mixture mixture)
{
    struct run run;
    launch(&run);
    unsigned seed = 1;
    uint64_t time = 0;
    uint64_t truth[2] = {0};
    for (int turn = 1; turn <= 400000; turn++) {
        int kind = rand_r(&seed) >> 8 & 1;
        uint64_t length = mixture.lengths[kind];
        if (rand_r(&seed) % mixture.periods[kind] == 0) {
            bool is_followed = mixture.following > 0 && rand_r(&seed) >> 8 & 1;
            struct fg_event sample = event_at(time, kind ? LOCK : PIPE);
            fg_switches_take_stack(&run.tracker, &sample, is_followed);
            length +=
                mixture.cost + (is_followed ? (uint64_t)rand_r(&seed) % mixture.following : 0);
        }
        switch_to(&run, time, mixture.state, NOWHERE);
        time += length;
        truth[kind] += length;
        switch_to(&run, time, FG_RUNNING, NOWHERE);
        fg_switches_read_totals(&run.tracker, time * FG_MICROSECOND);
        if (turn % mixture.turns_per_flush == 0)
            fg_switches_flush(&run.tracker, time * FG_MICROSECOND);
    }
    finish(&run, time);
    const uint64_t *weights = run.weights[mixture.state];
    assert_int_equal(weights[PIPE] + weights[LOCK] + weights[NOWHERE], time);
    assert_in_range(weights[LOCK], truth[1] - time / 100, truth[1] + time / 100);
    assert_in_range(weights[PIPE], truth[0] - time / 100, truth[0] + time / 100);
}

TEST(a_wait_that_its_sample_lengthens_takes_no_time_from_longer_ones)
{
    assert_divided((struct mixture){FG_BLOCKED, {20, 50}, {97, 97}, 25, 0, 20000});
    assert_divided((struct mixture){FG_RUNNABLE, {20, 50}, {97, 97}, 25, 0, 20000});
}

TEST(a_wait_that_the_recorder_follows_takes_no_time_from_longer_ones)
{
    assert_divided((struct mixture){FG_BLOCKED, {20, 50}, {97, 97}, 15, 90, 20000});
    assert_divided((struct mixture){FG_RUNNABLE, {20, 50}, {97, 97}, 15, 90, 20000});
}

TEST(a_wait_that_was_sampled_before_the_cost_was_known_yields_to_later_ones)
{
    struct run run;
    launch(&run);
    uint64_t time = 0;
    for (int turn = 1; turn <= 12 * 97; turn++) {
        bool is_sampled = turn % 97 == 0;
        uint64_t end = time + (turn % 2 ? 20 : 50) + (is_sampled ? 30 : 0);
        block(&run, time, end, !is_sampled ? NOWHERE : turn % 2 ? PIPE : LOCK);
        time = end;
    }
    finish(&run, time);
    uint64_t truth = 6 * (97 * 50 + 30);
    assert_in_range(run.weights[FG_BLOCKED][LOCK], truth - time / 100, truth + time / 100);
}

TEST(thinned_waits_are_shared_by_time_though_each_flush_has_few_stacks)
{
    assert_divided((struct mixture){FG_BLOCKED, {150, 450}, {97, 97}, 0, 0, 100});
    assert_divided((struct mixture){FG_BLOCKED, {200, 250}, {97, 97}, 0, 0, 100});
}

TEST(thinned_waits_are_shared_by_time_though_some_lengths_are_sampled_less_than_expected)
{
    assert_divided((struct mixture){FG_BLOCKED, {800, 1500}, {900, 8}, 0, 0, 1000});
}

TEST(a_wait_of_another_length_is_not_held_back_for_a_pool_but_serves_it_in_the_end)
{
    struct run run;
    launch(&run);
    block(&run, 0, 100, NOWHERE);
    block(&run, 100, 450, PIPE);
    fg_switches_read_totals(&run.tracker, 450 * FG_MICROSECOND);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 350);
    finish(&run, 450);
    assert_int_equal(run.weights[FG_BLOCKED][PIPE], 450);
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
    struct run run = {.tracker = {{FG_MODE_OFF_CPU, collect, &run}, reader}};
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

static void fork_child(struct run *run, uint64_t time)
{
    fg_switches_take_side_band(&run->tracker,
                               &(struct fg_event){FG_EVENT_FORK, time * FG_MICROSECOND, PID + 1,
                                                  PID + 1, .parent = {PID, PID}});
}

TEST(a_thread_loses_no_time_after_its_exit)
{
    struct run run;
    launch(&run);
    fg_switches_skip(&run.tracker, 20 * FG_MICROSECOND, 900 * FG_MICROSECOND);
    fg_switches_flush(&run.tracker, 100 * FG_MICROSECOND);
    assert_int_equal(run.lost, 100);
    side_band(&run, FG_EVENT_EXIT, 300);
    finish(&run, 1000);
    assert_int_equal(run.lost, 300);
}

TEST(a_thread_that_starts_while_switches_are_missing_loses_the_rest_of_that_time)
{
    struct run run;
    launch(&run);
    fg_switches_skip(&run.tracker, 0, 900 * FG_MICROSECOND);
    fork_child(&run, 700);
    finish(&run, 900);
    assert_int_equal(run.lost, 900 + 200);
}

TEST(a_first_switch_that_is_missing_is_no_long_wait_to_start)
{
    struct run run;
    launch(&run);
    fork_child(&run, 10);
    fg_switches_skip(&run.tracker, 20 * FG_MICROSECOND, 900 * FG_MICROSECOND);
    fg_switches_take_switch(&run.tracker,
                            &(struct fg_event){FG_EVENT_SAMPLE, 900 * FG_MICROSECOND, PID + 1,
                                               PID + 1, .sample = {.state = FG_RUNNING}});
    finish(&run, 900);
    assert_int_equal(run.weights[FG_RUNNABLE][NOWHERE], 0);
    assert_int_equal(run.lost, 900 + 890);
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

/* The scheduler counts a switch in, after `delay` on a run queue. */
TEST(a_running_stack_is_not_reused_under_another_name)
{
    struct run run;
    launch(&run);
    struct fg_event tick = event_at(100, LOOP);
    fg_switches_take_clock(&run.tracker, &tick);
    side_band(&run, FG_EVENT_NAME, 110);
    finish(&run, 150);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 100);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 50);
}

static void count_turn(struct run *run, uint64_t delay)
{
    run->totals.timeslices++;
    run->totals.waiting += delay * FG_MICROSECOND;
}

static void block_and_starve(struct run *run, uint64_t from, uint64_t to, uint64_t delay,
                             enum site site)
{
    count_turn(run, delay);
    block(run, from, to, site);
}

static void read_totals(struct run *run, uint64_t time)
{
    run->now = time;
    fg_switches_read_totals(&run->tracker, time * FG_MICROSECOND);
}

static void read_state(struct run *run, uint64_t time, bool is_awake)
{
    run->now = time;
    run->is_awake = is_awake;
    fg_switches_read_states(&run->tracker, time * FG_MICROSECOND, true);
}

static void launch_and_read(struct run *run)
{
    launch(run);
    run->totals = (struct fg_schedstat){.waiting = 12345, .timeslices = 3};
    read_totals(run, 1);
}

static void assert_wait(const struct run *run, enum site site, uint64_t blocked, uint64_t runnable)
{
    assert_int_equal(run->weights[FG_BLOCKED][site], blocked);
    assert_int_equal(run->weights[FG_RUNNABLE][site], runnable);
}

TEST(run_delay_goes_to_the_wait_that_it_followed)
{
    struct run run;
    launch_and_read(&run);
    block_and_starve(&run, 100, 4100, 3000, PIPE);
    read_totals(&run, 4200);
    block_and_starve(&run, 4200, 8200, 0, LOCK);
    run.now = 9000;
    finish(&run, 9000);
    assert_wait(&run, PIPE, 1000, 3000);
    assert_wait(&run, LOCK, 4000, 0);
}

TEST(the_delay_of_a_preemption_goes_to_no_sleep)
{
    struct run run;
    launch_and_read(&run);
    block_and_starve(&run, 100, 4100, 500, PIPE);
    switch_to(&run, 5000, FG_RUNNABLE, LOOP);
    switch_to(&run, 7000, FG_RUNNING, NOWHERE);
    count_turn(&run, 2000);
    read_totals(&run, 7100);
    assert_wait(&run, PIPE, 3500, 500);
    assert_wait(&run, LOOP, 0, 2000);
    finish(&run, 7100);
}

TEST(the_work_of_switching_is_running_as_the_scheduler_counts_it)
{
    struct run run;
    launch_and_read(&run);
    for (uint64_t time = 100; time <= 1000; time += 100) {
        switch_to(&run, time, FG_RUNNABLE, LOOP);
        switch_to(&run, time + 10, FG_RUNNING, NOWHERE);
        count_turn(&run, 7);
        read_totals(&run, time + 50);
    }
    finish(&run, 1100);
    assert_wait(&run, LOOP, 0, 73);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 1027);
}

TEST(totals_wait_for_a_switch_that_they_include)
{
    struct run run;
    launch_and_read(&run);
    block_and_starve(&run, 100, 4100, 0, LOCK);
    switch_to(&run, 4200, FG_RUNNABLE, LOOP);
    count_turn(&run, 2000);
    read_totals(&run, 6190);
    switch_to(&run, 6200, FG_RUNNING, NOWHERE);
    read_totals(&run, 6300);
    assert_wait(&run, LOCK, 4000, 0);
    finish(&run, 6300);
}

TEST(sleeps_between_two_readings_are_told_apart_by_the_states_seen)
{
    struct run run;
    launch_and_read(&run);
    switch_to(&run, 100, FG_BLOCKED, PIPE);
    read_state(&run, 1000, false);
    read_state(&run, 2000, true);
    block_and_starve(&run, 2000, 2500, 1200, NOWHERE);
    block_and_starve(&run, 2500, 2900, 0, LOCK);
    read_totals(&run, 3000);
    assert_wait(&run, PIPE, 1200, 1200);
    assert_wait(&run, LOCK, 400, 0);
    finish(&run, 3000);
}

TEST(a_thread_that_is_gone_was_woken_between_the_states_seen)
{
    struct run run;
    launch_and_read(&run);
    switch_to(&run, 100, FG_BLOCKED, PIPE);
    read_state(&run, 1000, false);
    read_state(&run, 2000, true);
    switch_to(&run, 9000, FG_RUNNING, NOWHERE);
    run.is_gone = true;
    side_band(&run, FG_EVENT_EXIT, 9010);
    assert_wait(&run, PIPE, 1400, 7500);
    finish(&run, 9010);
}

TEST(long_starvation_is_reported_as_it_passes_and_only_once)
{
    struct run run;
    launch_and_read(&run);
    switch_to(&run, 100, FG_BLOCKED, PIPE);
    read_state(&run, 1000000, false);
    fg_switches_flush(&run.tracker, FG_SECOND);
    read_state(&run, 1500000, true);
    read_state(&run, 2000000, true);
    fg_switches_flush(&run.tracker, 2 * FG_SECOND);
    assert_wait(&run, PIPE, 999900, 500000);
    block_and_starve(&run, 2000000, 2100000, 1000000, NOWHERE);
    read_totals(&run, 2100010);
    assert_wait(&run, PIPE, 1099900, 1000000);
    finish(&run, 2100010);
}

TEST(run_delay_is_scaled_with_its_interval)
{
    struct run run;
    launch_and_read(&run);
    fg_switches_pause(&run.tracker, 0);
    count_turn(&run, 2500);
    fg_switches_resume(&run.tracker, 0, 3000 * FG_MICROSECOND, 1000 * FG_MICROSECOND);
    read_totals(&run, 3000);
    block_and_starve(&run, 3100, 3900, 200, PIPE);
    run.now = 4000;
    fg_switches_pause(&run.tracker, 4000 * FG_MICROSECOND);
    assert_wait(&run, PIPE, 2400, 800);
    finish(&run, 4000);
}

TEST(a_long_sleep_gets_only_the_part_of_a_pause_that_was_not_busy)
{
    struct run run;
    launch_and_read(&run);
    for (uint64_t time = 0; time < 8000; time += 100)
        block_and_starve(&run, time + 50, time + 100, 0, PIPE);
    read_totals(&run, 8000);
    fg_switches_end_interval(&run.tracker, 8 * FG_MILLISECOND);
    fg_switches_pause(&run.tracker, 8000 * FG_MICROSECOND);
    /* It goes on in the same way for 30 ms of the 40. */
    run.totals.timeslices += 280;
    run.totals.running += 15 * FG_MILLISECOND;
    read_totals(&run, 36000);
    run.totals.timeslices += 20;
    read_totals(&run, 40000);
    read_totals(&run, 44000);
    run.now = 48000;
    fg_switches_resume(&run.tracker, 8 * FG_MILLISECOND, 48 * FG_MILLISECOND, 8 * FG_MILLISECOND);
    inspect(&run, 50000);
    count_turn(&run, 0);
    switch_to(&run, 148000, FG_RUNNING, NOWHERE);
    run.now = 148000;
    finish(&run, 148000);
    assert_wait(&run, LOCK, 110000, 0);
    assert_wait(&run, NOWHERE, 15000, 0);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 19000);
}

/* The thread switches often until `start`, in a pause from 8 to 48 ms, and then runs until `end`.
 */
static void run_after_pause(struct run *run, uint64_t start, uint64_t end)
{
    launch_and_read(run);
    for (uint64_t time = 0; time < 8000; time += 100)
        block_and_starve(run, time + 50, time + 100, 0, PIPE);
    read_totals(run, 8000);
    fg_switches_end_interval(&run->tracker, 8 * FG_MILLISECOND);
    fg_switches_pause(&run->tracker, 8 * FG_MILLISECOND);
    run->totals.timeslices += 300;
    read_totals(run, start - 1000);
    run->totals.timeslices += 20;
    run->totals.running += 2 * FG_MILLISECOND;
    read_totals(run, start + 1000);
    run->totals.running += (47000 - start) * FG_MICROSECOND;
    run->now = 48000;
    fg_switches_resume(&run->tracker, 8 * FG_MILLISECOND, 48 * FG_MILLISECOND, 8 * FG_MILLISECOND);
    for (uint64_t time = 52000; time <= end; time += 10000) {
        struct fg_event tick = event_at(time, LOOP);
        fg_switches_take_clock(&run->tracker, &tick);
    }
    switch_to(run, end, FG_BLOCKED, LOCK);
}

TEST(a_long_run_gets_only_the_part_of_a_pause_that_was_not_busy)
{
    struct run run;
    run_after_pause(&run, 42000, 142000);
    finish(&run, 142000);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 100000);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 38000);
}

TEST(a_brief_run_stands_for_others_in_the_pause)
{
    struct run run;
    run_after_pause(&run, 46000, 52000);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 28000);
    finish(&run, 52000);
}

TEST(preemptions_of_a_length_that_was_never_sampled_have_no_stack)
{
    struct run run;
    launch(&run);
    switch_to(&run, 100, FG_RUNNABLE, NOWHERE);
    switch_to(&run, 110, FG_RUNNING, NOWHERE);
    switch_to(&run, 200, FG_RUNNABLE, PIPE);
    switch_to(&run, 210, FG_RUNNING, NOWHERE);
    switch_to(&run, 1000, FG_RUNNABLE, NOWHERE);
    switch_to(&run, 9000, FG_RUNNING, NOWHERE);
    finish(&run, 9000);
    assert_wait(&run, PIPE, 0, 20);
    assert_wait(&run, NOWHERE, 0, 8000);
}

TEST(the_sample_of_a_brief_thread_stands_for_those_that_have_none)
{
    struct run run;
    launch(&run);
    run.tracker.brief.period = 1000 * FG_MICROSECOND;
    block(&run, 0, 100000, PIPE);
    /* Each runs for a tenth of a period, and for a while one in ten is sampled. */
    for (pid_t tid = 101; tid <= 350; tid++) {
        struct fg_event event = {FG_EVENT_FORK, (uint64_t)tid * FG_MILLISECOND, PID, tid};
        fg_switches_take_side_band(&run.tracker, &event);
        event.sample = *stack_at(LOOP);
        fg_switches_take_switch(&run.tracker, &event);
        event.time += 100 * FG_MICROSECOND;
        if (tid % 10 == 0 && tid > 120 && tid <= 320)
            fg_switches_take_clock(&run.tracker, &event);
        event.kind = FG_EVENT_EXIT;
        fg_switches_take_side_band(&run.tracker, &event);
    }
    side_band(&run, FG_EVENT_EXIT, 100000);
    fg_switches_finish(&run.tracker, 400 * FG_MILLISECOND);
    assert_int_equal(run.weights[FG_RUNNING][LOOP], 20 * 1000);
    assert_int_equal(run.weights[FG_RUNNING][NOWHERE], 50 * 100);
}

static void launch_with_wakers(struct run *run)
{
    launch(run);
    run->tracker.has_wakers = true;
}

static void flush_at(struct run *run, uint64_t time)
{
    run->now = time;
    fg_switches_read_states(&run->tracker, time * FG_MICROSECOND, true);
    fg_switches_flush(&run->tracker, time * FG_MICROSECOND);
}

TEST(a_wait_has_the_first_waker_that_came_while_it_slept)
{
    struct run run;
    launch_with_wakers(&run);
    switch_to(&run, 10, FG_RUNNABLE, LOOP);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 0);
    switch_to(&run, 20, FG_RUNNING, NOWHERE);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 0);
    switch_to(&run, 100, FG_BLOCKED, LOCK);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID + 1), 0);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 1);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 0);
    switch_to(&run, 400, FG_RUNNING, NOWHERE);
    block(&run, 500, 570, LOCK);
    finish(&run, 1000);
    assert_int_equal(run.by_waker[1], 300);
    assert_int_equal(run.by_waker[0], 70);
    assert_int_equal(run.last_part.wait, 0);
}

TEST(a_waker_may_come_between_the_copy_of_the_stack_and_the_switch)
{
    struct run run;
    launch_with_wakers(&run);
    struct fg_event stack = event_at(100, LOCK);
    fg_switches_take_stack(&run.tracker, &stack, false);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 1);
    block(&run, 105, 110, NOWHERE);
    finish(&run, 200);
    assert_int_equal(run.by_waker[1], 5);
}

TEST(a_split_wait_ends_with_a_part_that_names_its_waker_even_if_no_time_is_left)
{
    struct run run;
    launch_with_wakers(&run);
    switch_to(&run, 0, FG_BLOCKED, LOCK);
    flush_at(&run, 1000000);
    assert_int_equal(run.last_part.role, FG_WAKE_AWAITED);
    fg_switches_take_waking(&run.tracker, PID);
    switch_to(&run, 1000000, FG_RUNNING, NOWHERE);
    assert_int_equal(run.last_part.role, FG_WAKE_ENDED);
    assert_int_equal(run.last_part.wait, 1);
    assert_int_equal(run.last_part.waker, 1);
    block(&run, 1000100, 1000200, PIPE);
    finish(&run, 1000300);
    assert_int_equal(run.awaited + run.by_waker[0] + run.by_waker[1], 1000100);
}

TEST(a_wait_whose_end_was_lost_gets_no_later_waker)
{
    struct run run;
    launch_with_wakers(&run);
    switch_to(&run, 0, FG_BLOCKED, LOCK);
    flush_at(&run, 1000000);
    fg_switches_skip(&run.tracker, 1100000 * FG_MICROSECOND, 1200000 * FG_MICROSECOND);
    switch_to(&run, 1300000, FG_BLOCKED, LOCK);
    fg_switches_take_waking(&run.tracker, PID);
    switch_to(&run, 1400000, FG_RUNNING, NOWHERE);
    finish(&run, 1500000);
    assert_int_equal(run.last_part.role, FG_WAKE_ENDED);
    assert_int_equal(run.last_part.waker, 0);
    assert_int_equal(run.by_waker[1], 100000);
}

TEST(a_wait_that_is_open_at_the_end_is_still_awaited)
{
    struct run run;
    launch_with_wakers(&run);
    switch_to(&run, 0, FG_BLOCKED, LOCK);
    flush_at(&run, 1000000);
    finish(&run, 1500000);
    assert_int_equal(run.awaited, 1500000);
}

TEST(brief_waits_with_no_stack_share_the_wakers_of_those_that_have_one)
{
    struct run run;
    launch_with_wakers(&run);
    for (uint64_t time = 0; time < 1000; time += 100) {
        switch_to(&run, time + 10, FG_BLOCKED, time == 900 ? PIPE : NOWHERE);
        assert_int_equal(fg_switches_take_waking(&run.tracker, PID), time == 900);
        switch_to(&run, time + 100, FG_RUNNING, NOWHERE);
    }
    finish(&run, 1000);
    assert_int_equal(run.by_waker[1], 900);
}

TEST(the_waker_of_a_stack_that_stays_in_a_pool_is_renewed_at_each_flush)
{
    struct run run;
    launch_with_wakers(&run);
    block(&run, 0, 100, NOWHERE);
    switch_to(&run, 100, FG_BLOCKED, PIPE);
    assert_int_equal(fg_switches_take_waking(&run.tracker, PID), 1);
    switch_to(&run, 200, FG_RUNNING, NOWHERE);
    fg_switches_read_totals(&run.tracker, 200 * FG_MICROSECOND);
    for (uint64_t second = 1; second <= 5; second++)
        fg_switches_flush(&run.tracker, second * FG_SECOND);
    assert_int_equal(run.renewals[1], 5);
    block(&run, 5000000, 5000100, NOWHERE);
    finish(&run, 5000100);
    assert_int_equal(run.by_waker[1], 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_microsecond_goes_to_one_state),
        cmocka_unit_test(bursts_that_no_tick_hits_still_count),
        cmocka_unit_test(switches_from_two_events_count_once),
        cmocka_unit_test(thinned_waits_go_to_stacks_of_their_own_length),
        cmocka_unit_test(thinned_waits_are_shared_by_length_though_the_copy_shortens_them),
        cmocka_unit_test(a_wait_that_its_sample_lengthens_takes_no_time_from_longer_ones),
        cmocka_unit_test(a_wait_that_the_recorder_follows_takes_no_time_from_longer_ones),
        cmocka_unit_test(a_wait_that_was_sampled_before_the_cost_was_known_yields_to_later_ones),
        cmocka_unit_test(thinned_waits_are_shared_by_time_though_each_flush_has_few_stacks),
        cmocka_unit_test(
            thinned_waits_are_shared_by_time_though_some_lengths_are_sampled_less_than_expected),
        cmocka_unit_test(
            a_wait_of_another_length_is_not_held_back_for_a_pool_but_serves_it_in_the_end),
        cmocka_unit_test(a_pause_is_divided_as_the_interval_after_it),
        cmocka_unit_test(a_thread_that_ends_in_a_pause_keeps_its_whole_time),
        cmocka_unit_test(an_inspection_counts_only_if_the_wait_outlasts_it),
        cmocka_unit_test(a_wait_from_before_the_start_comes_piece_by_piece),
        cmocka_unit_test(missing_switches_are_lost_time_not_a_long_wait),
        cmocka_unit_test(a_thread_loses_no_time_after_its_exit),
        cmocka_unit_test(
            a_thread_that_starts_while_switches_are_missing_loses_the_rest_of_that_time),
        cmocka_unit_test(a_first_switch_that_is_missing_is_no_long_wait_to_start),
        cmocka_unit_test(nothing_counts_after_an_exit),
        cmocka_unit_test(a_stack_is_not_reused_in_another_program),
        cmocka_unit_test(a_running_stack_is_not_reused_under_another_name),
        cmocka_unit_test(run_delay_goes_to_the_wait_that_it_followed),
        cmocka_unit_test(the_delay_of_a_preemption_goes_to_no_sleep),
        cmocka_unit_test(the_work_of_switching_is_running_as_the_scheduler_counts_it),
        cmocka_unit_test(totals_wait_for_a_switch_that_they_include),
        cmocka_unit_test(sleeps_between_two_readings_are_told_apart_by_the_states_seen),
        cmocka_unit_test(a_thread_that_is_gone_was_woken_between_the_states_seen),
        cmocka_unit_test(long_starvation_is_reported_as_it_passes_and_only_once),
        cmocka_unit_test(run_delay_is_scaled_with_its_interval),
        cmocka_unit_test(a_long_sleep_gets_only_the_part_of_a_pause_that_was_not_busy),
        cmocka_unit_test(a_long_run_gets_only_the_part_of_a_pause_that_was_not_busy),
        cmocka_unit_test(a_brief_run_stands_for_others_in_the_pause),
        cmocka_unit_test(preemptions_of_a_length_that_was_never_sampled_have_no_stack),
        cmocka_unit_test(the_sample_of_a_brief_thread_stands_for_those_that_have_none),
        cmocka_unit_test(a_wait_has_the_first_waker_that_came_while_it_slept),
        cmocka_unit_test(a_waker_may_come_between_the_copy_of_the_stack_and_the_switch),
        cmocka_unit_test(
            a_split_wait_ends_with_a_part_that_names_its_waker_even_if_no_time_is_left),
        cmocka_unit_test(a_wait_whose_end_was_lost_gets_no_later_waker),
        cmocka_unit_test(a_wait_that_is_open_at_the_end_is_still_awaited),
        cmocka_unit_test(brief_waits_with_no_stack_share_the_wakers_of_those_that_have_one),
        cmocka_unit_test(the_waker_of_a_stack_that_stays_in_a_pool_is_renewed_at_each_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
