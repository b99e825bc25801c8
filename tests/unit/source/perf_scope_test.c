#include <unistd.h>

#include "fg/tasks/roster.h"
#include "source/perf/attach.h"
#include "source/perf/cgroup.h"
#include "support/test.h"

/* Above the kernel's limit, so that /proc has nothing to add. */
#define ABSENT 5000000

static struct fg_perf_event found(const char *name)
{
    struct fg_perf_event event;
    struct fg_error error = {0};
    assert_true(fg_perf_event_find(name, &event, &error));
    return event;
}

TEST(event_names_give_the_kernels_numbers)
{
    assert_int_equal(found("cache-misses").type, PERF_TYPE_HARDWARE);
    assert_int_equal(found("cache-misses").config, PERF_COUNT_HW_CACHE_MISSES);
    assert_int_equal(found("branch-misses").type, PERF_TYPE_HARDWARE);
    assert_int_equal(found("branch-load-misses").config, 0x10005);
    assert_int_equal(found("LLC-stores").type, PERF_TYPE_HW_CACHE);
    assert_int_equal(found("LLC-stores").config, 0x102);
    assert_string_equal(found("cpu-cycles").unit, "cycles");
    assert_true(found("cycles:u").skips_kernel);
    assert_true(found("faults:k").skips_user);
    assert_false(found("faults:uk").skips_user);
}

static void assert_mount(const char *table, const char *expected)
{
    FG_AUTO_FREE char *mount = fg_cgroup_mount(scratch_file("mounts", fg_span_of(table)));
    assert_string_equal(mount ? mount : "none", expected);
}

TEST(the_perf_controller_decides_the_hierarchy)
{
    assert_mount("a /v2 cgroup2 rw 0 0\nb /v1 cgroup rw,cpu,perf_event 0 0\n", "/v1");
    assert_mount("b /v1 cgroup rw,cpu 0 0\na /v2 cgroup2 rw 0 0\n", "/v2");
    assert_mount("b /v1 cgroup rw,cpu 0 0\n", "none");
}

TEST(of_two_taps_on_a_thread_one_counts_on_each_cpu)
{
    struct fg_attachment attachment = {0};
    assert_true(fg_attachment_admits(&attachment, 7, 0, 100));
    assert_false(fg_attachment_admits(&attachment, 7, 0, 200));
    assert_true(fg_attachment_admits(&attachment, 7, 1, 201));
    assert_true(fg_attachment_admits(&attachment, 8, 0, 200));
    assert_true(fg_attachment_admits(&attachment, 7, 0, 100));
    fg_attachment_deinit(&attachment);
}

TEST(a_held_exit_follows_the_last_sample_but_precedes_a_reuse_of_the_id)
{
    static const enum fg_event_kind given[] = {FG_EVENT_EXIT, FG_EVENT_SAMPLE, FG_EVENT_FORK,
                                               FG_EVENT_EXIT};
    static const enum fg_event_kind expected[] = {FG_EVENT_SAMPLE, FG_EVENT_EXIT, FG_EVENT_FORK,
                                                  FG_EVENT_EXIT, FG_EVENT_PROGRESS};
    struct fg_queue *queue = fg_queue_create(1 << 20);
    struct fg_roster roster = {.holds_exits = true};
    for (size_t index = 0; index < FG_COUNT(given); index++) {
        struct fg_event event = {given[index], index, ABSENT, ABSENT + 1};
        if (event.kind == FG_EVENT_FORK)
            event.parent.pid = ABSENT;
        fg_roster_pass(&roster, &event, queue);
    }
    fg_roster_advance(&roster, UINT64_MAX, queue);
    fg_queue_end(queue, 9);
    for (size_t index = 0; index < FG_COUNT(expected); index++) {
        const struct fg_event *event = fg_queue_pop(queue);
        /* The survey says that the main thread has gone. */
        if (event->tid == ABSENT)
            event = fg_queue_pop(queue);
        assert_int_equal(event->kind, expected[index]);
    }
    fg_roster_deinit(&roster);
    fg_queue_destroy(queue);
}

/* Our own process stands in, since /proc must have something to describe. */
TEST(a_process_is_not_described_again_while_a_thread_outlives_the_main_one)
{
    pid_t pid = getpid();
    const struct fg_event given[] = {
        {FG_EVENT_EXEC, 1, pid, pid, .name = "main"},
        {FG_EVENT_FORK, 2, pid, ABSENT, .parent = {pid, pid}},
        {FG_EVENT_EXIT, 3, pid, pid},
        {FG_EVENT_SAMPLE, 4, pid, ABSENT},
        {FG_EVENT_EXIT, 5, pid, ABSENT},
    };
    struct fg_queue *queue = fg_queue_create(1 << 20);
    struct fg_roster roster = {0};
    for (size_t index = 0; index < FG_COUNT(given); index++)
        fg_roster_pass(&roster, &given[index], queue);
    fg_queue_end(queue, 9);
    for (size_t index = 0; index < FG_COUNT(given); index++)
        assert_int_equal(fg_queue_pop(queue)->kind, given[index].kind);
    assert_int_equal(roster.known.entries.count, 0);
    fg_roster_deinit(&roster);
    fg_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(event_names_give_the_kernels_numbers),
        cmocka_unit_test(the_perf_controller_decides_the_hierarchy),
        cmocka_unit_test(of_two_taps_on_a_thread_one_counts_on_each_cpu),
        cmocka_unit_test(a_held_exit_follows_the_last_sample_but_precedes_a_reuse_of_the_id),
        cmocka_unit_test(a_process_is_not_described_again_while_a_thread_outlives_the_main_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
