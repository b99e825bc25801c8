#include "profile/text.h"
#include "support/test.h"

static const char *const hosts[] = {
    "# fg v=1 mode=cpu unit=us total=10 samples=5 rate=99 duration=1.50 cpus=8 lost=1 "
    "start=2026-03-02T00:00:00.000Z command=a%20b zone=x 0\nk;a 10\n",
    "# fg v=1 mode=cpu unit=us total=20 of=50 samples=7 rate=49 duration=2 cpus=8 lost=2 "
    "start=2026-03-01T00:00:00.000Z command=a%20b partial=1 0\nk;b 20\n",
    "# fg v=1 area=%3B mode=cpu unit=us total=5 samples=1 rate=99 duration=0.25 cpus=4 "
    "start=2026-03-03T00:00:00.000Z command=a%20b zone=y 0\nk;a 5\n",
};

static const char fleet[] =
    "# fg v=1 mode=cpu unit=us total=35 of=65 samples=13 rate=mixed duration=3.75 cpus=mixed "
    "start=2026-03-01T00:00:00.000Z command=a%20b partial=1 area=%3B zone=mixed 0\n"
    "k;a 15\nk;b 20\n";

TEST(any_order_and_grouping_gives_the_same_bytes)
{
    for (size_t first = 0; first < 3; first++) {
        for (size_t step = 1; step < 3; step++) {
            const char *a = hosts[first];
            const char *b = hosts[(first + step) % 3];
            const char *c = hosts[(first + 2 * step) % 3];
            FG_AUTO_FREE char *pair = fold_texts(FILES(a, b));
            FG_AUTO_FREE char *joined = fg_format("%s%s%s", a, b, c);
            assert_folds_to(FILES(a, b, c), fleet);
            assert_folds_to(FILES(pair, c), fleet);
            assert_folds_to(FILES(c, "", pair), fleet);
            assert_folds_to(FILES(joined), fleet);
        }
    }
}

TEST(different_measures_are_refused_naming_both)
{
    assert_refused(FILES("# fg unit=us 0\na 1\n", "# fg unit=ns 0\na 1\n"),
                   "0.folded: unit=ns differs from unit=us");
    assert_refused(FILES("# fg mode=cpu 0\na 1\n# fg mode=wall 0\n"),
                   "0.folded:3: mode=wall differs from mode=cpu");
    assert_refused(FILES("# fg event=a 0\na 1\n", "# fg event=b 0\na 1\n"),
                   "event=b differs from event=a");
    assert_refused(FILES("# fg unit=samples rate=99 0\na 1\n", "# fg unit=samples rate=9 0\na 1\n"),
                   "rate=9 differs from rate=99");
}

TEST(a_file_with_no_facts_makes_the_counters_unknown)
{
    const char *expected = "# fg v=1 unit=us total=3 0\na 3\n";
    assert_folds_to(FILES("# fg unit=us total=1 samples=1 lost=0 0\na 1\n", "a 2\n"), expected);
    assert_folds_to(FILES("# fg unit=us total=1 samples=1 lost=0 0\na 1\na 2\n"), expected);
}

TEST(missing_weight_makes_the_total_an_original)
{
    assert_folds_to(
        FILES("# fg unit=samples total=100 samples=100 lost=10 duration=2 0\na 25\n"),
        "# fg v=1 unit=samples total=25 of=100 samples=25 duration=2 lost=3 missing=75 0\na 25\n");
    assert_folds_to(FILES("# fg unit=us total=100 of=400 samples=7 0\na 25\n"),
                    "# fg v=1 unit=us total=25 of=400 missing=75 0\na 25\n");
}

TEST(a_file_that_stops_within_a_line_is_partial)
{
    assert_folds_to(FILES("# fg total=100 0\na 2"),
                    "# fg v=1 total=2 of=100 partial=1 missing=98 0\na 2\n");
    assert_folds_to(FILES("# fg total=2 0\na 2"), "a 2\n");
}

TEST(a_differential_is_believed_only_with_its_mark)
{
    const char *marked = "# fg v=1 diff=1 unit=us total=2 samples=4 before.total=1 "
                         "before.samples=3 0 0\na 1 2\n";
    assert_folds_to(FILES(marked, marked), "# fg v=1 diff=1 unit=us total=4 samples=8 "
                                           "before.total=2 before.samples=6 0 0\na 2 4\n");
    assert_folds_to(FILES("a 1 2\n# fg unit=us total=9 samples=9 0 0\n# fg unit=us total=8 0 0\n"),
                    "# fg v=1 diff=1 unit=us total=2 before.total=1 0 0\na 1 2\n");
}

TEST(too_many_keys_are_refused_on_one_line_or_over_many)
{
    FG_AUTO_BUFFER struct fg_buffer one = {0};
    FG_AUTO_BUFFER struct fg_buffer many = {0};
    fg_buffer_add_text(&one, "# fg");
    for (int i = 0; i < 300; i++) {
        fg_buffer_printf(&one, " key%d=1", i);
        fg_buffer_printf(&many, "# fg key%d=1 0\n", i);
    }
    assert_refused(FILES(fg_buffer_text(&one)), "limit of 256 keys");
    assert_refused(FILES(fg_buffer_text(&many)), "limit of 256 keys");
}

TEST(a_later_version_is_refused)
{
    assert_refused(FILES("# fg v=2 0\na 1\n"), "v=2");
}

TEST(a_comment_that_starts_like_facts_is_a_comment)
{
    assert_folds_to(FILES("# fg is short for flame graph, unit=none\na 1 2\n"), "a 1 2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_grouping_gives_the_same_bytes),
        cmocka_unit_test(different_measures_are_refused_naming_both),
        cmocka_unit_test(a_file_with_no_facts_makes_the_counters_unknown),
        cmocka_unit_test(missing_weight_makes_the_total_an_original),
        cmocka_unit_test(a_file_that_stops_within_a_line_is_partial),
        cmocka_unit_test(a_differential_is_believed_only_with_its_mark),
        cmocka_unit_test(too_many_keys_are_refused_on_one_line_or_over_many),
        cmocka_unit_test(a_later_version_is_refused),
        cmocka_unit_test(a_comment_that_starts_like_facts_is_a_comment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
