#include "fg/base/clock.h"
#include "source/perf/attach.h"
#include "support/test.h"

static struct fg_event_spec found(const char *name)
{
    struct fg_event_spec event;
    struct fg_error error = {0};
    assert_true(fg_event_spec_parse(name, &event, &error));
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
    assert_true(found("cycles:u").excludes_kernel);
    assert_true(found("faults:k").excludes_user);
    assert_false(found("faults:uk").excludes_user);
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

TEST(of_two_events_on_a_thread_one_counts_on_each_cpu)
{
    struct fg_attachment attachment = {0};
    assert_true(fg_attachment_admits(&attachment, 7, 0, 100));
    assert_false(fg_attachment_admits(&attachment, 7, 0, 200));
    assert_true(fg_attachment_admits(&attachment, 7, 1, 201));
    assert_true(fg_attachment_admits(&attachment, 8, 0, 200));
    assert_true(fg_attachment_admits(&attachment, 7, 0, 100));
    fg_attachment_deinit(&attachment);
}

TEST(a_period_is_not_varied_where_the_kernel_would_skip_the_short_ones)
{
    struct fg_event_spec slow = found("cpu-clock");
    struct fg_event_spec fast = slow;
    fg_event_spec_set_period(&slow, &(struct fg_source_options){.period = 10 * FG_MILLISECOND});
    fg_event_spec_set_period(&fast, &(struct fg_source_options){.period = 100 * FG_MICROSECOND});
    assert_in_range(slow.least_period, 1, slow.period / 2);
    assert_int_equal(fast.least_period, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_period_is_not_varied_where_the_kernel_would_skip_the_short_ones),
        cmocka_unit_test(event_names_give_the_kernels_numbers),
        cmocka_unit_test(the_perf_controller_decides_the_hierarchy),
        cmocka_unit_test(of_two_events_on_a_thread_one_counts_on_each_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
