#include "fg/os/procfs.h"

#include "support/test.h"

#define RULE "-------------------------------------------------------------------\n"

TEST(the_scheduler_clock_is_read_to_the_nanosecond)
{
    uint64_t clock = 0;
    assert_true(fg_sched_parse(fg_span_of("cat (1, #threads: 1)\n" RULE
                                          "se.exec_start     :    35290311.002582\n"
                                          "se.vruntime       :     1461154.950161\n"),
                               &clock));
    assert_int_equal(clock, UINT64_C(35290311002582));
}

TEST(a_thread_name_cannot_pass_for_the_scheduler_clock)
{
    uint64_t clock = 0;
    assert_true(fg_sched_parse(
        fg_span_of("\nse.exec_start  (1, #threads: 1)\n" RULE "se.exec_start : 2.000001\n"),
        &clock));
    assert_int_equal(clock, 2000001);
    assert_false(fg_sched_parse(fg_span_of("cat (1, #threads: 1)\n" RULE), &clock));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scheduler_clock_is_read_to_the_nanosecond),
        cmocka_unit_test(a_thread_name_cannot_pass_for_the_scheduler_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
