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

struct books {
    struct fg_ledger ledger;
    uint64_t weights[3][SITE_COUNT]; /* by state */
    uint64_t lost;
    uint64_t look_time;
    int looks;
};

static void collect(void *context, const struct fg_event *event)
{
    struct books *books = context;
    const struct fg_sample *sample = &event->sample;
    if (event->kind == FG_EVENT_LOST)
        books->lost += event->lost;
    else
        books->weights[sample->state][sample->kernel_frames ? *sample->kernel_frames : NOWHERE] +=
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

static void change(struct books *books, enum fg_event_kind kind, uint64_t time)
{
    fg_ledger_follow(&books->ledger, &(struct fg_event){kind, time * FG_MICROSECOND, PID, PID});
}

static void launch(struct books *books)
{
    *books = (struct books){.ledger = {true, collect, books}};
    change(books, FG_EVENT_EXEC, 0);
}

static void move(struct books *books, uint64_t time, enum fg_thread_state state, enum site site)
{
    struct fg_event event = event_at(time, site);
    if (site != NOWHERE)
        fg_ledger_leave(&books->ledger, &event);
    fg_ledger_switch(&books->ledger, &event, state);
}

static void block(struct books *books, uint64_t from, uint64_t to, enum site site)
{
    move(books, from, FG_BLOCKED, site);
    move(books, to, FG_RUNNING, NOWHERE);
}

static void finish(struct books *books, uint64_t time)
{
    fg_ledger_end(&books->ledger, time * FG_MICROSECOND);
    fg_ledger_deinit(&books->ledger);
}

static bool see_lock(void *context, pid_t pid, pid_t tid, struct fg_sighting *sighting)
{
    struct books *books = context;
    assert_int_equal(pid, tid);
    books->looks++;
    *sighting =
        (struct fg_sighting){false, true, stack_at(LOCK), books->look_time * FG_MICROSECOND};
    return true;
}

static void look(struct books *books, uint64_t time)
{
    books->look_time = time;
    fg_ledger_inspect(&books->ledger, time * FG_MICROSECOND, see_lock);
}

TEST(every_microsecond_goes_to_one_state)
{
    struct books books;
    launch(&books);
    block(&books, 100, 400, PIPE);
    struct fg_event tick = event_at(450, LOOP);
    fg_ledger_tick(&books.ledger, &tick);
    move(&books, 500, FG_RUNNABLE, LOOP);
    move(&books, 570, FG_RUNNING, NOWHERE);
    move(&books, 600, FG_BLOCKED, LOCK);
    finish(&books, 1000);
    assert_int_equal(books.weights[FG_RUNNING][LOOP], 230);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 300);
    assert_int_equal(books.weights[FG_RUNNABLE][LOOP], 70);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 400);
}

TEST(bursts_that_no_tick_hits_still_count)
{
    struct books books;
    launch(&books);
    for (uint64_t time = 0; time < 1000; time += 100)
        block(&books, time + 5, time + 100, PIPE);
    finish(&books, 1000);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 50);
}

TEST(switches_from_two_taps_count_once)
{
    struct books books;
    launch(&books);
    move(&books, 10, FG_BLOCKED, PIPE);
    block(&books, 11, 50, NOWHERE);
    move(&books, 51, FG_RUNNING, NOWHERE);
    finish(&books, 60);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 40);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 20);
}

TEST(thinned_waits_go_to_stacks_of_their_own_length)
{
    struct books books;
    launch(&books);
    uint64_t time = 0;
    for (int turn = 0; turn < 100; turn++, time += 2010) {
        block(&books, time, time + 10, turn % 10 == 5 ? PIPE : NOWHERE);
        block(&books, time + 10, time + 2010, turn == 50 ? LOCK : NOWHERE);
    }
    block(&books, time, time + 20000, NOWHERE);
    finish(&books, time + 20000);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 1000);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 200000);
    assert_int_equal(books.weights[FG_BLOCKED][NOWHERE], 20000);
}

TEST(thinned_waits_are_shared_by_length_though_the_copy_shortens_them)
{
    struct books books;
    launch(&books);
    uint64_t time = 0;
    for (int turn = 0; turn < 40000; turn++) {
        bool is_long = turn % 4 == 0;
        uint64_t copying = turn % 97 == 0 ? 15 : 0;
        struct fg_event sample = event_at(time, is_long ? LOCK : PIPE);
        if (copying > 0)
            fg_ledger_leave(&books.ledger, &sample);
        uint64_t end = time + (is_long ? 200 : 70);
        block(&books, time + copying, end, NOWHERE);
        time = end;
    }
    finish(&books, time);
    assert_in_range(books.weights[FG_BLOCKED][LOCK], 1940000, 2060000);
    assert_in_range(books.weights[FG_BLOCKED][PIPE], 2040000, 2160000);
}

TEST(a_rest_is_divided_as_the_stint_after_it)
{
    struct books books;
    launch(&books);
    fg_ledger_rest(&books.ledger, 0, see_lock);
    block(&books, 5, 10, LOOP);
    fg_ledger_resume(&books.ledger, 0, 3000 * FG_MICROSECOND, 1000 * FG_MICROSECOND);
    block(&books, 3100, 3400, PIPE);
    block(&books, 3400, 4500, LOCK);
    finish(&books, 4500);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 400);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 1200);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 2900);
}

TEST(a_thread_that_ends_in_a_rest_keeps_its_whole_time)
{
    struct books books;
    launch(&books);
    block(&books, 250, 1000, PIPE);
    fg_ledger_rest(&books.ledger, 1000 * FG_MICROSECOND, see_lock);
    finish(&books, 2000);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 500);
    assert_int_equal(books.weights[FG_BLOCKED][NOWHERE], 750);
}

TEST(a_look_counts_only_if_the_wait_outlasts_it)
{
    struct books books;
    launch(&books);
    move(&books, 0, FG_BLOCKED, NOWHERE);
    look(&books, 10000);
    look(&books, 20000);
    move(&books, 30000, FG_RUNNING, NOWHERE);
    move(&books, 30000, FG_BLOCKED, NOWHERE);
    look(&books, 50001);
    move(&books, 50000, FG_RUNNING, NOWHERE);
    finish(&books, 50000);
    assert_int_equal(books.looks, 2);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 30000);
    assert_int_equal(books.weights[FG_BLOCKED][NOWHERE], 20000);
}

TEST(a_wait_from_before_the_start_comes_piece_by_piece)
{
    struct books books = {.ledger = {false, collect, &books}};
    fg_ledger_adopt(&books.ledger, PID, PID, 0);
    look(&books, 5);
    fg_ledger_settle(&books.ledger, FG_SECOND);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 1000000);
    finish(&books, 1500000);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 1500000);
}

TEST(missing_switches_are_lost_time_not_a_long_wait)
{
    struct books books;
    launch(&books);
    move(&books, 10, FG_BLOCKED, PIPE);
    fg_ledger_skip(&books.ledger, 20 * FG_MICROSECOND, 900 * FG_MICROSECOND);
    move(&books, 500, FG_RUNNING, NOWHERE);
    block(&books, 950, 1000, LOCK);
    finish(&books, 1000);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 10);
    assert_int_equal(books.lost, 880);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 60);
    assert_int_equal(books.weights[FG_BLOCKED][LOCK], 50);
}

TEST(nothing_counts_after_an_exit)
{
    struct books books;
    launch(&books);
    change(&books, FG_EVENT_EXIT, 10);
    block(&books, 11, 20, PIPE);
    finish(&books, 1000);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 10);
    assert_int_equal(books.weights[FG_BLOCKED][PIPE], 0);
}

TEST(a_stack_is_not_reused_in_another_program)
{
    struct books books;
    launch(&books);
    struct fg_event tick = event_at(10, LOOP);
    fg_ledger_tick(&books.ledger, &tick);
    change(&books, FG_EVENT_EXEC, 15);
    finish(&books, 40);
    assert_int_equal(books.weights[FG_RUNNING][LOOP], 15);
    assert_int_equal(books.weights[FG_RUNNING][NOWHERE], 25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_microsecond_goes_to_one_state),
        cmocka_unit_test(bursts_that_no_tick_hits_still_count),
        cmocka_unit_test(switches_from_two_taps_count_once),
        cmocka_unit_test(thinned_waits_go_to_stacks_of_their_own_length),
        cmocka_unit_test(thinned_waits_are_shared_by_length_though_the_copy_shortens_them),
        cmocka_unit_test(a_rest_is_divided_as_the_stint_after_it),
        cmocka_unit_test(a_thread_that_ends_in_a_rest_keeps_its_whole_time),
        cmocka_unit_test(a_look_counts_only_if_the_wait_outlasts_it),
        cmocka_unit_test(a_wait_from_before_the_start_comes_piece_by_piece),
        cmocka_unit_test(missing_switches_are_lost_time_not_a_long_wait),
        cmocka_unit_test(nothing_counts_after_an_exit),
        cmocka_unit_test(a_stack_is_not_reused_in_another_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
