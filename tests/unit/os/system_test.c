#include "fg/os/system.h"

#include "support/test.h"

TEST(a_list_of_cpus_has_numbers_and_ranges)
{
    struct fg_cpus cpus = {0};
    const int expected[] = {0, 1, 2, 8};
    assert_true(fg_cpus_parse(fg_span_of("0-2,8"), &cpus));
    assert_int_equal(cpus.count, FG_COUNT(expected));
    assert_memory_equal(cpus.items, expected, sizeof(expected));
    FG_ARRAY_FREE(&cpus);
}

TEST(a_bad_list_of_cpus_is_refused)
{
    const char *const lists[] = {"", "a", "3-1", "1-", "-1", "0,,1", "0-99999999999"};
    for (size_t index = 0; index < FG_COUNT(lists); index++) {
        struct fg_cpus cpus = {0};
        assert_false(fg_cpus_parse(fg_span_of(lists[index]), &cpus));
        FG_ARRAY_FREE(&cpus);
    }
}

TEST(chosen_cpus_must_be_online_and_count_once)
{
    struct fg_cpus cpus = {0};
    struct fg_error error = {0};
    assert_true(fg_cpus_parse(fg_span_of("0-3"), &cpus));
    assert_true(fg_cpus_select(&cpus, "3,1,1", &error));
    assert_int_equal(cpus.count, 2);
    assert_int_equal(cpus.items[0], 1);
    assert_false(fg_cpus_select(&cpus, "1-2", &error));
    assert_contains(error.message, "CPU 2 is not online");
    assert_false(fg_cpus_select(&cpus, "all", &error));
    assert_contains(error.message, "not a list of CPUs");
    FG_ARRAY_FREE(&cpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_cpus_has_numbers_and_ranges),
        cmocka_unit_test(a_bad_list_of_cpus_is_refused),
        cmocka_unit_test(chosen_cpus_must_be_online_and_count_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
