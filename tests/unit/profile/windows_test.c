#include "fg/profile/windows.h"

#include <inttypes.h>

#include "fg/base/clock.h"
#include "profile/text.h"
#include "support/test.h"

#define UNDATED(offset, length, total) \
    "# fg window=" #offset " duration=" #length " total=" #total " 0\n"
#define DATED(seconds, offset, length, total)                                        \
    "# fg start=1970-01-01T00:01:" #seconds "Z window=" #offset " duration=" #length \
    " total=" #total " 0\n"

static struct fg_profile *load(const char *const *texts)
{
    struct fg_error error = {0};
    struct fg_profile *profile =
        load_texts(texts, (struct fg_folded_options){.keeps_windows = true}, &error);
    assert_string_equal(error.message, "");
    return profile;
}

/* Each window is "START+LENGTH:" in milliseconds, and "LEAF=WEIGHT" for each run. */
static void assert_windows_of(const struct fg_profile *profile, const char *expected)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    size_t count;
    const struct fg_window *windows = fg_profile_windows(profile, &count);
    for (size_t i = 0; i < count; i++) {
        fg_buffer_printf(&text, "%s%" PRIu64 "+%" PRIu64 ":", i > 0 ? " " : "",
                         windows[i].start / FG_MILLISECOND, windows[i].length / FG_MILLISECOND);
        for (size_t j = 0; j < windows[i].run_count; j++) {
            fg_buffer_printf(&text, "%s=", fg_node_text(profile, windows[i].runs[j].node).bytes);
            fg_add_weight(&text, windows[i].runs[j].weights[FG_AFTER]);
        }
    }
    assert_string_equal(fg_buffer_text(&text), expected);
}

static void assert_windows(const char *const *texts, const char *expected)
{
    FG_AUTO_PROFILE struct fg_profile *profile = load(texts);
    assert_windows_of(profile, expected);
}

static const char stream[] =
    UNDATED(5, 1, 3) "m;a 1\nm;b 2\n" UNDATED(6, 1, 0) UNDATED(8, 0, 4) "m;a 4\n";

TEST(windows_keep_their_stacks_and_gaps)
{
    FG_AUTO_PROFILE struct fg_profile *profile = load(FILES(stream));
    assert_windows_of(profile, "0+1000:a=1b=2 1000+1000: 3000+1:a=4");
    uint64_t date;
    assert_false(fg_profile_windows_date(profile, &date));
    FG_AUTO_FREE char *text = write_text(profile);
    assert_string_equal(text, "# fg v=1 total=7 duration=2 0\nm;a 5\nm;b 2\n");
}

TEST(windows_are_kept_only_on_request)
{
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile =
        load_texts(FILES(stream), (struct fg_folded_options){0}, &error);
    assert_windows_of(profile, "");
}

TEST(dates_place_files_that_are_named_in_any_order)
{
    FG_AUTO_PROFILE struct fg_profile *profile =
        load(FILES(DATED(30, 0, 1, 2) "b 2\n", DATED(10, 7, 1, 1) "a 1\n"));
    assert_windows_of(profile, "0+1000:a=1 20000+1000:b=2");
    uint64_t date;
    assert_true(fg_profile_windows_date(profile, &date));
    assert_int_equal(date, 70 * FG_SECOND);
    assert_windows(FILES(DATED(10, 7, 1, 1) "a 1\n", UNDATED(0, 1, 2) "b 2\n"),
                   "0+1000:b=2 7000+1000:a=1");
}

TEST(windows_of_two_hosts_are_joined)
{
    const char *first = DATED(10, 0, 1, 1) "a 1\n" DATED(11, 1, 1, 2) "a 2\n";
    assert_windows(FILES(first, DATED(10.4, 0, 1, 3) "b 3\n" DATED(11.4, 1, 1, 4) "b 4\n"),
                   "0+1000:a=1b=3 1000+1000:a=2b=4");
    assert_windows(FILES(first, DATED(10.6, 0, 1, 3) "b 3\n" DATED(11.6, 1, 1, 4) "b 4\n"),
                   "0+1000:a=1 1000+600:b=3a=2 1600+1000:b=4");
}

TEST(a_long_idle_window_does_not_swallow_another_recording)
{
    assert_windows(FILES(UNDATED(0, 9000, 0), UNDATED(2, 1, 1) "a 1\n" UNDATED(3, 1, 2) "a 2\n"),
                   "0+2000: 2000+1000:a=1 3000+1000:a=2");
}

TEST(weight_outside_a_marked_window_leaves_none)
{
    assert_windows(FILES(stream, "a 1\n"), "");
    assert_windows(FILES("a 1\n" UNDATED(0, 1, 1) "a 1\n"), "");
    assert_windows(FILES(UNDATED(0, 1, 2) "a 1\n# fg total=1 0\na 1\n"), "");
    assert_windows(FILES(UNDATED(mixed, 1, 1) "a 1\n"), "");
    assert_windows(FILES("# fg window=0 0\na 1\n"), "");
}

TEST(moved_lines_leave_no_windows_and_removed_lines_do)
{
    assert_windows(FILES(UNDATED(0, 1, 2) UNDATED(1, 1, 3) "a 2\nb 3\n"), "");
    assert_windows(FILES(UNDATED(0, 1, 2) UNDATED(1, 1, 3) "a 2\n"), "");
    assert_windows(FILES(UNDATED(0, 1, 2) "a 1\n" UNDATED(1, 1, 3) UNDATED(2, 1, 3) "b 2\n"),
                   "0+1000:a=1 1000+1000: 2000+1000:b=2");
}

TEST(differentials_and_charts_have_no_windows)
{
    assert_windows(FILES("# fg diff=1 window=0 duration=1 0 0\na 1 2\n"), "");
    assert_windows(FILES("# fg order=time window=0 duration=1 0\na 1\n"), "");
    assert_windows(FILES("# fg order=time window=0 duration=1 0\na 1\nb 1\na 1\n", stream), "");
}

TEST(reversal_carries_the_windows_over)
{
    struct fg_profile *profile = load(FILES(stream));
    FG_AUTO_PROFILE struct fg_profile *reversed = fg_profile_reverse(profile);
    fg_profile_destroy(profile);
    assert_windows_of(reversed, "0+1000:m=1m=2 1000+1000: 3000+1:m=4");
    FG_AUTO_PROFILE struct fg_profile *first = fg_profile_extract_marked(reversed, 0);
    FG_AUTO_FREE char *text = write_text(first);
    assert_string_equal(text, "# fg v=1 total=3 duration=1 window=5 reversed=1 0\na;m 1\nb;m 2\n");
}

TEST(merging_drops_the_mark_even_if_both_have_the_same)
{
    const char *window = UNDATED(5, 1, 1) "a 1\n";
    assert_folds_to(FILES(window), "# fg v=1 total=1 duration=1 window=5 0\na 1\n");
    assert_folds_to(FILES(window, window), "# fg v=1 total=2 duration=2 0\na 2\n");
    assert_folds_to(FILES(window, "a 1\n"), "a 2\n");
    assert_folds_to(FILES(UNDATED(5, 1, 1) "a 2\n"), "# fg v=1 total=2 duration=1 0\na 2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_keep_their_stacks_and_gaps),
        cmocka_unit_test(windows_are_kept_only_on_request),
        cmocka_unit_test(dates_place_files_that_are_named_in_any_order),
        cmocka_unit_test(windows_of_two_hosts_are_joined),
        cmocka_unit_test(a_long_idle_window_does_not_swallow_another_recording),
        cmocka_unit_test(weight_outside_a_marked_window_leaves_none),
        cmocka_unit_test(moved_lines_leave_no_windows_and_removed_lines_do),
        cmocka_unit_test(differentials_and_charts_have_no_windows),
        cmocka_unit_test(reversal_carries_the_windows_over),
        cmocka_unit_test(merging_drops_the_mark_even_if_both_have_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
