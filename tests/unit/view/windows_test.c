#include "fixture.h"

static struct fixture *first_window(void)
{
    return fixture_create(80, 16, profile_of("main;glaze;brush 30\nmain;trim 70\n"));
}

TEST(the_zoom_the_selection_and_the_search_carry_over)
{
    AUTO_FIXTURE struct fixture *fixture = first_window();
    press(fixture, "jjh\n/brush\n");
    add_window(fixture, "other 50\nmain;glaze;air 40\nmain;glaze;brush 10\n");
    assert_contains(row_text(fixture, 0), "zoomed to 50.00%");
    assert_contains(row_text(fixture, 0), "LIVE \u00b7 window 2");
    assert_string_equal(selected_name(fixture), "brush");
    assert_contains(row_text(fixture, -1), "matched 10 (10.00%) \u00b7 20.00% of zoom");
}

TEST(they_outlast_windows_that_lack_the_frame_or_have_no_stacks)
{
    AUTO_FIXTURE struct fixture *fixture = first_window();
    press(fixture, "jjh\nj");
    add_window(fixture, "main;trim 5\n");
    assert_contains(row_text(fixture, 2), "The frame that was zoomed to is not here");
    assert_string_equal(selected_name(fixture), "main");
    add_window(fixture, "# fg v=1 total=0 0\n");
    assert_string_equal(body_text(fixture), "No stacks in this window\n");
    add_window(fixture, "main;glaze;brush 1\nmain 3\n");
    assert_contains(row_text(fixture, 0), "zoomed to 25.00%");
    assert_string_equal(selected_name(fixture), "brush");
}

TEST(a_pause_holds_a_window_or_the_sum_and_loses_nothing)
{
    AUTO_FIXTURE struct fixture *fixture = first_window();
    add_window(fixture, "main 20\n");
    press(fixture, "a ");
    add_window(fixture, "main 3\n");
    assert_contains(row_text(fixture, 0), "PAUSED \u00b7 sum of windows 1-2 of 3");
    assert_contains(row_text(fixture, -2), "total 120 ");
    press(fixture, "a");
    assert_contains(row_text(fixture, -2), "total 20 ");
    press(fixture, " ");
    assert_contains(row_text(fixture, -2), "total 3 ");
    press(fixture, "a");
    assert_contains(row_text(fixture, -2), "total 123 ");
}

TEST(brackets_step_through_the_windows)
{
    AUTO_FIXTURE struct fixture *fixture = first_window();
    add_window(fixture, "main 20\n");
    press(fixture, "[[");
    assert_string_equal(row_text(fixture, -1), "No earlier window is kept");
    add_window(fixture, "main 3\n");
    assert_contains(row_text(fixture, 0), "PAUSED \u00b7 window 1 of 3");
    press(fixture, "]a");
    assert_contains(row_text(fixture, -2), "total 123 ");
    press(fixture, "a");
    assert_contains(row_text(fixture, -2), "total 20 ");
}

TEST(the_end_of_the_input_shows_the_sum_unless_the_user_chose)
{
    static const char *const cases[][2] = {
        {"", "total 120 "}, {"aa", "total 20 "}, {" ", "total 20 "}};
    for (size_t i = 0; i < FG_COUNT(cases); i++) {
        AUTO_FIXTURE struct fixture *fixture = first_window();
        add_window(fixture, "main 20\n");
        press(fixture, cases[i][0]);
        fg_explorer_end_input(&fixture->console.explorer, false);
        redraw(fixture);
        assert_contains(row_text(fixture, -2), cases[i][1]);
    }
}

/* Every window has new names, as a JIT's can. The first 500 are watched, and the rest paused. */
TEST(memory_is_bounded_and_a_sum_is_always_that_of_the_windows_it_names)
{
    FG_CLEANUP(fg_window_store_deinit)
    struct fg_window_store store = {.recent_limit = 100000, .sum_limit = 10000};
    for (int number = 1; number <= 1000; number++) {
        FG_AUTO_FREE char *text = fg_format("main;lambda%d 1\n", number);
        assert_true(fg_window_store_add(&store, profile_of(text), true, &(struct fg_error){0}));
        fg_window_store_pause(&store, number >= 500 && number < 1000);
        assert_true(store.recent_footprint <= store.recent_limit);
        assert_true(store.sum.footprint + store.backlog.footprint < 3 * store.sum_limit);
        for (int shows_sum = 0; shows_sum <= 1; shows_sum++) {
            store.shows_sum = shows_sum;
            struct fg_window_range shown = fg_window_store_shown(&store);
            assert_int_equal(shown.last, store.is_paused ? 500 : number);
            assert_true(fg_profile_total(shown.profile, FG_AFTER) ==
                        fg_weight_of(shown.last - shown.first + 1));
        }
    }
    assert_true(store.sum.first > 500);
}

TEST(the_sum_of_a_file_never_starts_again)
{
    FG_CLEANUP(fg_window_store_deinit) struct fg_window_store store = {.shows_sum = true};
    for (int i = 0; i < 5; i++)
        assert_true(fg_window_store_add(&store, profile_of("a 1\n"), false, &(struct fg_error){0}));
    assert_true(fg_profile_total(fg_window_store_shown(&store).profile, FG_AFTER) ==
                fg_weight_of(5));
}

TEST(a_window_of_another_unit_is_refused)
{
    FG_CLEANUP(fg_window_store_deinit) struct fg_window_store store = {0};
    struct fg_error error = {0};
    assert_true(fg_window_store_add(&store, profile_of("# fg v=1 unit=us 0\na 1\n"), true, &error));
    assert_false(fg_window_store_add(&store, profile_of("# fg v=1 unit=B 0\na 1\n"), true, &error));
    assert_contains(error.message, "unit=B differs from unit=us");
    assert_int_equal(store.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_zoom_the_selection_and_the_search_carry_over),
        cmocka_unit_test(they_outlast_windows_that_lack_the_frame_or_have_no_stacks),
        cmocka_unit_test(a_pause_holds_a_window_or_the_sum_and_loses_nothing),
        cmocka_unit_test(brackets_step_through_the_windows),
        cmocka_unit_test(the_end_of_the_input_shows_the_sum_unless_the_user_chose),
        cmocka_unit_test(memory_is_bounded_and_a_sum_is_always_that_of_the_windows_it_names),
        cmocka_unit_test(the_sum_of_a_file_never_starts_again),
        cmocka_unit_test(a_window_of_another_unit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
