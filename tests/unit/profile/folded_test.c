#include "profile/text.h"
#include "support/test.h"

TEST(equal_stacks_merge_and_lines_sort_bytewise)
{
    assert_folds_to(FILES("k;fire;vent 2\nk;fire.cold 1\nk;fire 3\nk;fire 2 7\nk;fire 4 1\n"
                          "k;\xc3\xa9 1\nk;fire;vent 2\nk;Fire 1\nk 1\n"),
                    "k 1\nk;Fire 1\nk;fire 2 7\nk;fire 3\nk;fire 4 1\nk;fire.cold 1\n"
                    "k;fire;vent 4\nk;\xc3\xa9 1\n");
}

TEST(weights_are_exact)
{
    assert_folds_to(FILES("a 0.1\na 0.2\nb 9007199254740993\nc 0.30000000000000004\n"
                          "d 0.9999999996\ne 5.\nf 007.50\ng 0\n"),
                    "a 0.3\nb 9007199254740993\nc 0.3\nd 1\ne 5\nf 7.5\n");
    assert_folds_to(FILES("a 18446744073709551614.5\na 0.5\n"), "a 18446744073709551615\n");
}

TEST(a_total_past_the_limit_names_its_line)
{
    assert_refused(FILES("a 18446744073709551615\nb 0.000000001\n"), "0.folded:2: the total");
    assert_refused(FILES("a 340282366920938463463374607431768211457\n"), "0.folded:1: the total");
    assert_refused(FILES("a 18446744073709551615 1\nb 1 1\nc 1 1\n"), "0.folded:2: the total");
}

TEST(files_are_read_as_people_save_them)
{
    assert_folds_to(FILES("Tracing... Hit Ctrl-C to end.\r\n\r\na;b\t1\r\na;b    2 \t\r\n#\n"
                          "# note 5\n\xef\xbb\xbf"
                          "a;b 4\n#c 1\na;b 8"),
                    "#c 1\na;b 15\n");
}

TEST(empty_names_and_the_empty_stack_pass_through)
{
    const char *text = " 5\n;  1\n;a 1\na;  2\na;;b 3\n";
    assert_folds_to(FILES(text), text);
}

TEST(two_numbers_are_a_differential_only_on_every_line)
{
    assert_folds_to(FILES("k;a 1 3\nk;a 2 4\nk;b 5 0\n"), "k;a 3 7\nk;b 5 0\n");
    assert_folds_to(FILES("k;a 1 3\nk;a 2 4\nk;a 1 3\n;b 1 1\nk;z 1\n"),
                    ";b 1 1\nk;a 1 6\nk;a 2 4\nk;z 1\n");
    assert_folds_to(FILES("k;a 1 3\nk;a 2 4\n# fg v=1 unit=us 0\n"),
                    "# fg v=1 unit=us total=7 0\nk;a 1 3\nk;a 2 4\n");
}

TEST(a_differential_is_not_added_to_a_plain_profile)
{
    assert_refused(FILES("a 1 2\n", "a 1\n"), "--no-diff");
    assert_refused(FILES("a 1\n", "a 1 2\n"), "--no-diff");
    assert_refused(FILES("a 1\n# fg v=1 diff=1 0 0\n"), "0.folded:2: a differential");
}

TEST(time_order_merges_only_neighbours)
{
    assert_folds_to(FILES("# fg v=1 order=time 0\nk;z 1\nk;z 1\nk 1\nk;z 1\nk;a;b 1\nk;z 1\n",
                          "# fg v=1 order=time 0\nk;z 1\nj 1\n"),
                    "# fg v=1 total=8 order=time 0\nk;z 2\nk 1\nk;z 1\nk;a;b 1\nk;z 2\nj 1\n");
}

TEST(time_order_is_dropped_unless_every_file_has_it)
{
    const char *timed = "# fg v=1 order=time 0\nk;z 1\nk;a 1\nk;z 1\n";
    assert_folds_to(FILES(timed, "k;a 1\n"), "k;a 2\nk;z 2\n");
    assert_folds_to(FILES("k;a 1\n", timed), "k;a 2\nk;z 2\n");
}

TEST(time_order_can_be_demanded_of_any_input)
{
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile =
        load_texts(FILES("k;z 1 1\nj;a 1 1\nk;z 1 1\nk;a 1\n"),
                   (struct fg_folded_options){.keeps_time_order = true}, &error);
    FG_AUTO_FREE char *text = write_text(profile);
    assert_string_equal(text, "# fg v=1 total=4 order=time 0\nk;z 1 1\nj;a 1 1\nk;z 1 1\nk;a 1\n");
}

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

/* The names begin alike, and one is longer than the stride at which lines are compared. */
static void add_random_stack(uint32_t *seed, struct fg_profile *profile, struct fg_buffer *text)
{
    static const char *const names[] = {
        "f", "f.c", "f x", "ff",
        "fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"};
    fg_name frames[5];
    size_t depth = 1 + next_random(seed) % FG_COUNT(frames);
    for (size_t i = 0; i < depth; i++) {
        const char *name = names[next_random(seed) % FG_COUNT(names)];
        frames[i] = fg_profile_intern(profile, fg_span_of(name));
        fg_buffer_printf(text, "%s%s", name, i + 1 < depth ? ";" : " 1\n");
    }
    struct fg_error error = {0};
    assert_true(fg_profile_add(profile, frames, depth, FG_AFTER, FG_WEIGHT_ONE, &error));
}

TEST(reading_text_builds_the_same_tree_as_adding_frames)
{
    for (uint32_t round = 0, seed = 1; round < 20; round++) {
        FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        for (int i = 0; i < 200; i++)
            add_random_stack(&seed, profile, &text);
        FG_AUTO_FREE char *sorted = write_text(profile);
        assert_folds_to(FILES(fg_buffer_text(&text)), sorted);
        assert_folds_to(FILES(sorted), sorted);

        struct fg_span previous = fg_span_of("");
        for (struct fg_span rest = fg_span_of(sorted); rest.length > 0;) {
            struct fg_span line = fg_span_split(&rest, '\n');
            assert_true(fg_span_compare(previous, line) < 0);
            previous = line;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_stacks_merge_and_lines_sort_bytewise),
        cmocka_unit_test(weights_are_exact),
        cmocka_unit_test(a_total_past_the_limit_names_its_line),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(empty_names_and_the_empty_stack_pass_through),
        cmocka_unit_test(two_numbers_are_a_differential_only_on_every_line),
        cmocka_unit_test(a_differential_is_not_added_to_a_plain_profile),
        cmocka_unit_test(time_order_merges_only_neighbours),
        cmocka_unit_test(time_order_is_dropped_unless_every_file_has_it),
        cmocka_unit_test(time_order_can_be_demanded_of_any_input),
        cmocka_unit_test(reading_text_builds_the_same_tree_as_adding_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
