/* Bursts and gaps in simulated recordings: 99 samples a second, in windows of 20 ms. The random
 * numbers are seeded, so every run gives the same results. */
#include "fg/analyze/bursts.h"

#include <math.h>

#include "fg/profile/folded.h"
#include "support/test.h"

#define RATE 99.0
#define WINDOW 0.02

/* Recordings of each kind of steady work. */
#ifndef STEADY_RUNS
#define STEADY_RUNS 40
#endif

struct simulation {
    uint64_t random;
    double seconds;
    const char *facts;                  /* NULL for samples of CPU time */
    double pause_from, pause_to;        /* has no windows */
    double (*ticks)(size_t window);     /* gives that fact, or is NULL */
    double loss_at;                     /* the time of a window with `lost`, or 0 */
    FG_ARRAY(struct fg_buffer) lines;   /* by window */
    FG_ARRAY(uint64_t) totals, samples; /* likewise */
};

/* SplitMix64, as a real number between 0 and 1. */
static double uniform(struct simulation *simulation)
{
    uint64_t bits = simulation->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return ((double)((bits ^ bits >> 31) >> 11) + 0.5) / 0x1p53;
}

static double exponential(struct simulation *simulation, double mean)
{
    return -mean * log(uniform(simulation));
}

static void add(struct simulation *simulation, double time, const char *stack, uint64_t weight)
{
    size_t window = (size_t)(time / WINDOW);
    if (time >= simulation->seconds)
        return;
    FG_ARRAY_RESERVE(&simulation->lines, window + 1);
    FG_ARRAY_RESERVE(&simulation->totals, window + 1);
    FG_ARRAY_RESERVE(&simulation->samples, window + 1);
    FG_ARRAY_EXTEND(&simulation->lines, window + 1);
    FG_ARRAY_EXTEND(&simulation->totals, window + 1);
    FG_ARRAY_EXTEND(&simulation->samples, window + 1);
    fg_buffer_printf(&simulation->lines.items[window], "%s %llu\n", stack,
                     (unsigned long long)weight);
    simulation->totals.items[window] += weight;
    simulation->samples.items[window]++;
}

/* One of 200 functions, a few of which are far more common than the rest. */
static void add_ordinary(struct simulation *simulation, double time)
{
    int leaf = (int)pow(200, uniform(simulation));
    FG_AUTO_FREE char *stack = fg_format("app;main;serve;part%d;leaf%d", leaf % 7, leaf);
    add(simulation, time, stack, 1);
}

/* A thread that runs from `from` to `to`, in `stack` or else in ordinary work. */
static void run(struct simulation *simulation, double from, double to, const char *stack)
{
    for (long tick = lround(ceil(from * RATE)); (double)tick < to * RATE; tick++) {
        if (stack)
            add(simulation, (double)tick / RATE, stack, 1);
        else
            add_ordinary(simulation, (double)tick / RATE);
    }
}

/* Independent samples, as many threads give that each run briefly. */
static void scatter(struct simulation *simulation, double from, double to, double cpus)
{
    double time = from + exponential(simulation, 1 / (RATE * cpus));
    while (time < to) {
        add_ordinary(simulation, time);
        time += exponential(simulation, 1 / (RATE * cpus));
    }
}

/* A thread that is in `stack` from `from` to `to`, in microseconds. */
static void stay(struct simulation *simulation, double from, double to, const char *stack)
{
    for (long window = lround(from / WINDOW); window < lround(to / WINDOW); window++)
        add(simulation, ((double)window + 0.5) * WINDOW, stack, (uint64_t)(WINDOW * 1e6));
}

static struct fg_profile *finish(struct simulation *simulation)
{
    size_t count = (size_t)ceil(simulation->seconds / WINDOW - 1e-9);
    FG_ARRAY_EXTEND(&simulation->lines, count);
    FG_ARRAY_EXTEND(&simulation->totals, count);
    FG_ARRAY_EXTEND(&simulation->samples, count);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        double start = (double)i * WINDOW;
        if (start < simulation->pause_from || start >= simulation->pause_to) {
            bool has_loss = simulation->loss_at > 0 && i == (size_t)(simulation->loss_at / WINDOW);
            fg_buffer_printf(
                &text, "# fg %s total=%llu samples=%llu lost=%d window=%.3f duration=%.3f 0\n",
                simulation->facts ? simulation->facts : "mode=cpu unit=samples rate=99",
                (unsigned long long)simulation->totals.items[i],
                (unsigned long long)simulation->samples.items[i], has_loss ? 50 : 0, start,
                fmin(WINDOW, simulation->seconds - start));
            if (simulation->ticks) {
                text.count -= strlen("0\n");
                fg_buffer_printf(&text, "ticks=%g 0\n", simulation->ticks(i));
            }
            fg_buffer_add(&text, fg_buffer_span(&simulation->lines.items[i]));
        }
        fg_buffer_deinit(&simulation->lines.items[i]);
    }
    FG_ARRAY_FREE(&simulation->lines);
    FG_ARRAY_FREE(&simulation->totals);
    FG_ARRAY_FREE(&simulation->samples);

    const char *path = scratch_file("windows.folded", fg_buffer_span(&text));
    struct fg_io_options io = {.inputs = &path, .input_count = 1};
    struct fg_error error = {0};
    struct fg_profile *profile =
        fg_folded_load(&io, &(struct fg_folded_options){.keeps_windows = true}, &error);
    assert_string_equal(error.message, "");
    return profile;
}

static size_t count_groups(struct simulation *simulation)
{
    FG_AUTO_PROFILE struct fg_profile *profile = finish(simulation);
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
    assert_true(bursts.is_searched);
    return bursts.groups.count;
}

/* Each group is "KIND FROM-TO... [every PERIOD] [+RISEN] [-STOPPED]". */
static void assert_finds(struct simulation *simulation, const char *expected)
{
    static const char *const kinds[] = {"more", "gap", "other", "wait"};
    FG_AUTO_PROFILE struct fg_profile *profile = finish(simulation);
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = 0; i < bursts.groups.count; i++) {
        const struct fg_burst *group = &bursts.groups.items[i];
        fg_buffer_printf(&text, "%s%s", i > 0 ? "; " : "", kinds[group->kind]);
        for (size_t j = 0; j < group->episodes.count; j++)
            fg_buffer_printf(&text, " %g-%g", group->episodes.items[j].from,
                             group->episodes.items[j].to);
        if (group->period > 0)
            fg_buffer_printf(&text, " every %g", group->period);
        if (group->risen.node != FG_ROOT)
            fg_buffer_printf(&text, " +%s>%s", fg_node_text(profile, group->risen.branch).bytes,
                             fg_node_text(profile, group->risen.node).bytes);
        if (group->stopped.node != FG_ROOT)
            fg_buffer_printf(&text, " -%s", fg_node_text(profile, group->stopped.node).bytes);
    }
    assert_string_equal(fg_buffer_text(&text), expected);
}

/* A server with one thread, to which requests of one length come at random. */
static void serve(struct simulation *simulation, double load, double length)
{
    double free_at = 0;
    for (double arrival = 0; arrival < simulation->seconds;) {
        arrival += exponential(simulation, length / load);
        double start = fmax(arrival, free_at);
        free_at = start + length;
        run(simulation, start, free_at, NULL);
    }
}

/* A busy thread whose requests, of five kinds, each take a few samples. */
static void serve_mixture(struct simulation *simulation, double length)
{
    for (long request = 0; (double)request * length < simulation->seconds; request++) {
        FG_AUTO_FREE char *stack =
            fg_format("app;main;kind%d", (int)fmin(4, exponential(simulation, 1.2)));
        run(simulation, (double)request * length, (double)(request + 1) * length, stack);
    }
}

static void work_steadily(struct simulation *simulation, size_t kind)
{
    static const double cpus[] = {0.03, 0.3, 1, 4};
    if (kind < FG_COUNT(cpus))
        scatter(simulation, 0, simulation->seconds, cpus[kind]);
    else if (kind == 4)
        run(simulation, 0, simulation->seconds, NULL);
    else if (kind == 5)
        serve(simulation, 0.2, 0.03);
    else if (kind == 6)
        serve(simulation, 0.6, 0.02);
    else
        serve_mixture(simulation, 0.03);
}
#define STEADY_KINDS 8

TEST(steady_work_has_findings_in_under_one_recording_in_a_hundred)
{
    size_t alarms = 0;
    for (size_t kind = 0; kind < STEADY_KINDS; kind++) {
        for (uint64_t seed = 0; seed < STEADY_RUNS; seed++) {
            struct simulation simulation = {kind << 32 | seed, 20};
            work_steadily(&simulation, kind);
            alarms += count_groups(&simulation) > 0;
        }
    }
    /* Two standard deviations above a rate of 1%. */
    double expected = STEADY_KINDS * STEADY_RUNS / 100.0;
    assert_in_range(alarms, 0, (size_t)(expected + 2 * sqrt(expected)));
}

/* How many of 20 recordings of 30 s have one group, whose episode is the 200 ms of `stack`. */
static size_t count_detections(bool is_saturated, const char *stack, double cpus)
{
    size_t found = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct simulation simulation = {seed, 30};
        double start = 2 + 26 * uniform(&simulation);
        if (is_saturated) {
            run(&simulation, 0, start, NULL);
            run(&simulation, start + 0.2, 30, NULL);
        } else {
            scatter(&simulation, 0, start, cpus);
            scatter(&simulation, start + (stack ? 0 : 0.2), 30, cpus);
        }
        if (stack)
            run(&simulation, start, start + 0.2, stack);
        FG_AUTO_PROFILE struct fg_profile *profile = finish(&simulation);
        FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
        if (bursts.groups.count != 1 || bursts.groups.items[0].episodes.count != 1)
            continue;
        const struct fg_episode *episode = &bursts.groups.items[0].episodes.items[0];
        found += fabs(episode->from - start) <= 2 * WINDOW &&
                 fabs(episode->to - start - 0.2) <= 2 * WINDOW;
    }
    return found;
}

TEST(a_single_stall_of_200_ms_is_found_to_within_two_windows)
{
    assert_int_equal(count_detections(true, NULL, 0), 20);
    assert_int_equal(count_detections(true, "app;main;serve;keys", 0), 20);
    assert_int_equal(count_detections(false, "app;main;serve;keys", 0.1), 20);
    assert_int_equal(count_detections(false, "app;main;serve;keys", 4), 20);
    assert_int_equal(count_detections(false, NULL, 4), 20);
}

TEST(a_gap_is_found_in_work_whose_level_varies_widely)
{
    struct simulation simulation = {1, 20};
    for (int step = 0; step < 50; step++) {
        double start = 0.4 * step + (step % 10 == 3 ? 0.2 : 0);
        int threads = uniform(&simulation) < 0.3 ? 5 : 10;
        for (int thread = 0; thread < threads; thread++)
            run(&simulation, start, 0.4 * (step + 1), "app;serve");
    }
    assert_finds(&simulation, "gap 1.2-1.4 5.2-5.4 9.2-9.4 13.2-13.4 17.2-17.4 every 4 -serve");
}

TEST(repeats_are_one_group_and_causes_are_told_apart)
{
    struct simulation simulation = {1, 21};
    for (int second = 0; second < 20; second += 5) {
        run(&simulation, second, second + 2, NULL);
        run(&simulation, second + 2, second + 2.3, "app;main;serve;keys;scan;match");
        run(&simulation, second + 2.3, second + 4, NULL);
        run(&simulation, second + (second == 5 ? 4.2 : 4), second + 5, NULL);
    }
    run(&simulation, 20, 21, NULL);
    assert_finds(&simulation,
                 "other 2-2.3 7-7.3 12-12.3 17-17.3 every 5 +keys>match; gap 9-9.2 -serve");
}

TEST(gaps_of_very_different_lengths_are_two_groups)
{
    struct simulation simulation = {1, 20};
    static const double edges[] = {0, 2, 2.2, 6, 6.2, 7.5, 8.5, 10, 10.2, 20};
    for (size_t i = 0; i < FG_COUNT(edges); i += 2)
        run(&simulation, edges[i], edges[i + 1], "app;serve");
    assert_finds(&simulation, "gap 7.5-8.5 -serve; gap 2-2.2 6-6.2 10-10.2 every 4 -serve");
}

TEST(irregular_repeats_have_no_period)
{
    struct simulation simulation = {1, 20};
    static const double starts[] = {2, 5, 13, 14.5};
    for (size_t i = 0; i < FG_COUNT(starts); i++)
        run(&simulation, starts[i], starts[i] + 0.2, "app;main;compact");
    assert_finds(&simulation, "more 2-2.2 5-5.2 13-13.2 14.5-14.7 +app>compact");
}

TEST(more_of_the_usual_work_names_no_function)
{
    struct simulation simulation = {1, 20};
    run(&simulation, 0, 20, "app;main;serve");
    for (int thread = 0; thread < 4; thread++)
        run(&simulation, 8, 8.4, "app;main;serve");
    assert_finds(&simulation, "more 8-8.4");
}

TEST(a_collector_is_named_though_its_threads_have_different_names)
{
    struct simulation simulation = {1, 20};
    for (int thread = 0; thread < 2; thread++) {
        run(&simulation, 0, 8, "worker;start;handle");
        run(&simulation, 8.3, 20, "worker;start;handle");
        run(&simulation, 8, 8.3, thread ? "GC#1;start;gc;mark" : "GC#0;start;gc;mark");
    }
    assert_finds(&simulation, "other 8-8.3 +gc>mark -handle");
}

TEST(a_pause_lasts_until_the_usual_work_resumes)
{
    struct simulation simulation = {1, 20};
    for (int tenth = 0; tenth < 200; tenth++) {
        double time = tenth / 10.0;
        if (tenth >= 80 && tenth < 82)
            run(&simulation, time, time + 0.1, "GC;work;mark");
        else if (tenth == 82)
            run(&simulation, time, time + 0.1, "GC;work;move");
        else
            run(&simulation, time, time + 0.1, "worker;handle");
        /* Brief collections share all their code with the end of the long one. */
        if (tenth % 2 == 1 && (tenth < 79 || tenth > 83))
            run(&simulation, time, time + 0.04, "GC;work;move");
    }
    FG_AUTO_PROFILE struct fg_profile *profile = finish(&simulation);
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
    size_t found = 0;
    for (const struct fg_burst *group = bursts.groups.items;
         group < bursts.groups.items + bursts.groups.count; group++)
        found += fg_span_is(fg_node_text(profile, group->risen.node), "mark") &&
                 group->episodes.items[0].first == 400 && group->episodes.items[0].end == 415;
    assert_int_equal(found, 1);
}

TEST(idle_time_before_and_after_the_work_is_no_gap_and_the_work_no_burst)
{
    struct simulation simulation = {1, 20.003};
    run(&simulation, 0, 0.1, "app;main;start");
    run(&simulation, 4, 16, NULL);
    assert_finds(&simulation, "");
}

TEST(a_pause_of_the_recording_is_no_gap)
{
    struct simulation simulation = {1, 20, .pause_from = 8, .pause_to = 8.5};
    run(&simulation, 0, 20, NULL);
    assert_finds(&simulation, "");
}

TEST(lost_samples_are_no_gap)
{
    for (int is_lost = 0; is_lost < 2; is_lost++) {
        struct simulation simulation = {1, 20, .loss_at = is_lost ? 7.6 : 0};
        run(&simulation, 0, 8, NULL);
        run(&simulation, 8.5, 20, NULL);
        assert_finds(&simulation, is_lost ? "" : "gap 8-8.5 -serve");
    }
}

TEST(unsampled_time_is_no_burst_and_leaves_no_gap)
{
    struct simulation simulation = {1, 20};
    run(&simulation, 0, 8, NULL);
    run(&simulation, 8.5, 20, NULL);
    for (int sample = 0; sample < 50; sample++)
        add(&simulation, 8.7, "app;[unsampled]", 1);
    assert_finds(&simulation, "");
}

TEST(a_sample_that_makes_up_for_missed_ticks_is_neither_gap_nor_burst)
{
    struct simulation simulation = {1, 20};
    run(&simulation, 0, 8, "app;main;serve");
    add(&simulation, 8.29, "app;main;serve", 30);
    run(&simulation, 8.3, 20, "app;main;serve");
    assert_finds(&simulation, "");
}

TEST(phases_are_not_bursts_but_a_stall_within_one_is)
{
    struct simulation simulation = {1, 20};
    for (int phase = 0; phase < 10; phase++) {
        FG_AUTO_FREE char *stack = fg_format("cc;main;pass%d", phase);
        run(&simulation, 2 * phase, 2 * phase + 0.9, stack);
        run(&simulation, 2 * phase + 0.9, 2 * phase + 1.1, phase == 4 ? "cc;main;collect" : stack);
        run(&simulation, 2 * phase + 1.1, 2 * phase + 2, stack);
    }
    assert_finds(&simulation, "other 8.9-9.1 +collect>collect -pass4");
}

TEST(an_unusual_wait_is_named_by_its_own_frames_and_not_its_wakers)
{
    struct simulation simulation = {1, 20, "mode=off-cpu unit=us"};
    for (int thread = 0; thread < 10; thread++)
        stay(&simulation, 0, 20, "idle;start;futex;[blocked];--;[not-woken]");
    stay(&simulation, 0, 8, "app;main;poll;[blocked];--;send;client");
    stay(&simulation, 8, 8.2, "app;main;save;lock;futex;[blocked];--;unlock;flush;writer");
    stay(&simulation, 8.2, 12, "app;main;poll;[blocked];--;send;client");
    stay(&simulation, 12, 12.4, "app;main;poll;[blocked];--;close;reaper");
    stay(&simulation, 12.4, 20, "app;main;poll;[blocked];--;send;client");
    assert_finds(&simulation, "wait 8-8.2 +save>lock -poll");
}

TEST(a_gap_in_wall_clock_time_names_what_waited_in_its_place)
{
    struct simulation simulation = {1, 20, "mode=wall unit=us rate=99"};
    stay(&simulation, 0, 20, "idle;start;futex;[blocked]");
    stay(&simulation, 0, 8, "app;main;serve");
    stay(&simulation, 8, 8.2, "app;main;save;fsync;[blocked]");
    stay(&simulation, 8.2, 20, "app;main;serve");
    assert_finds(&simulation, "gap 8-8.2 +save>fsync -serve");
}

static double one_tick_from_8_to_8_3_s(size_t window)
{
    return window >= 400 && window < 414 ? 0 : window == 414 ? 1 : 2;
}

TEST(one_heavy_sample_of_wall_clock_time_is_no_burst)
{
    struct simulation simulation = {1, 20, "mode=wall unit=us rate=99",
                                    .ticks = one_tick_from_8_to_8_3_s};
    stay(&simulation, 0, 8, "app;serve");
    stay(&simulation, 8, 8.3, "app;read");
    stay(&simulation, 8.3, 12, "app;serve");
    stay(&simulation, 12, 12.3, "app;keys");
    stay(&simulation, 12.3, 20, "app;serve");
    assert_finds(&simulation, "other 12-12.3 +keys>keys -serve");
}

TEST(a_burst_does_not_reach_back_over_the_time_of_its_first_heavy_sample)
{
    struct simulation simulation = {1, 20, "mode=wall unit=us rate=99",
                                    .ticks = one_tick_from_8_to_8_3_s};
    stay(&simulation, 0, 8, "app;serve");
    stay(&simulation, 8, 8.5, "app;keys");
    stay(&simulation, 8.5, 20, "app;serve");
    assert_finds(&simulation, "other 8.28-8.5 +keys>keys -serve");
}

TEST(a_usual_wait_is_not_unusual_for_lacking_its_kernel_frames)
{
    struct simulation simulation = {1, 20, "mode=off-cpu unit=us"};
    stay(&simulation, 0, 8, "app;poll;entry_SYSCALL_64;do_poll;[blocked]");
    stay(&simulation, 8, 8.3, "app;poll;sys_poll;[blocked]");
    stay(&simulation, 8.3, 20, "app;poll;entry_SYSCALL_64;do_poll;[blocked]");
    assert_finds(&simulation, "");
}

TEST(too_few_windows_are_not_searched)
{
    struct simulation simulation = {1, 0.1};
    run(&simulation, 0, 0.1, NULL);
    FG_AUTO_PROFILE struct fg_profile *profile = finish(&simulation);
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
    assert_false(bursts.is_searched);
    assert_float_equal(bursts.window_seconds, WINDOW, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_work_has_findings_in_under_one_recording_in_a_hundred),
        cmocka_unit_test(a_single_stall_of_200_ms_is_found_to_within_two_windows),
        cmocka_unit_test(a_gap_is_found_in_work_whose_level_varies_widely),
        cmocka_unit_test(repeats_are_one_group_and_causes_are_told_apart),
        cmocka_unit_test(gaps_of_very_different_lengths_are_two_groups),
        cmocka_unit_test(irregular_repeats_have_no_period),
        cmocka_unit_test(more_of_the_usual_work_names_no_function),
        cmocka_unit_test(a_collector_is_named_though_its_threads_have_different_names),
        cmocka_unit_test(a_pause_lasts_until_the_usual_work_resumes),
        cmocka_unit_test(idle_time_before_and_after_the_work_is_no_gap_and_the_work_no_burst),
        cmocka_unit_test(a_pause_of_the_recording_is_no_gap),
        cmocka_unit_test(lost_samples_are_no_gap),
        cmocka_unit_test(unsampled_time_is_no_burst_and_leaves_no_gap),
        cmocka_unit_test(a_sample_that_makes_up_for_missed_ticks_is_neither_gap_nor_burst),
        cmocka_unit_test(phases_are_not_bursts_but_a_stall_within_one_is),
        cmocka_unit_test(an_unusual_wait_is_named_by_its_own_frames_and_not_its_wakers),
        cmocka_unit_test(a_gap_in_wall_clock_time_names_what_waited_in_its_place),
        cmocka_unit_test(one_heavy_sample_of_wall_clock_time_is_no_burst),
        cmocka_unit_test(a_burst_does_not_reach_back_over_the_time_of_its_first_heavy_sample),
        cmocka_unit_test(a_usual_wait_is_not_unusual_for_lacking_its_kernel_frames),
        cmocka_unit_test(too_few_windows_are_not_searched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
