#include "fixture.h"

#include "fg/terminal/keys.h"

#define KILN                      \
    "# fg v=1 unit=samples 0\n"   \
    "main;glaze;brush 3000\n"     \
    "main;glaze;malloc 2000\n"    \
    "main;glaze 1000\n"           \
    "main;trim;malloc;brk 3000\n" \
    "main;trim;Malloc_trim 990\n" \
    "main;tiny;malloc 6\n"        \
    "main;wee 4\n"

#define assert_selects(fixture, keys, name) \
    (press(fixture, keys), assert_string_equal(selected_name(fixture), name))

static struct fixture *kiln(void)
{
    return fixture_create(80, 16, profile_of(KILN));
}

TEST(the_arrows_reach_callees_cousins_and_narrow_frames)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    assert_selects(fixture, "kh", "all");
    assert_selects(fixture, "jjj", "brush");
    assert_selects(fixture, "ll", "Malloc_trim");
    assert_selects(fixture, "kj", "Malloc_trim");
    assert_selects(fixture, "kL", "trim");
    assert_selects(fixture, "l", "tiny");
    assert_contains(row_text(fixture, -3), "too narrow to draw");
    assert_string_equal(row_text(fixture, -2),
                        "total 6 samples (0.06%) \u00b7 self 0 samples (0%)");
    assert_selects(fixture, "j", "malloc");
    assert_selects(fixture, "kll", "wee");
    assert_selects(fixture, "gG", "brush");
    assert_selects(fixture, "uj", "glaze");
}

TEST(enter_zooms_and_escape_goes_back)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(30, 16, profile_of(KILN));
    press(fixture, "jjll\n");
    assert_string_equal(body_text(fixture), "|all 100% ____________________\n"
                                            "|main 100% ___________________\n"
                                            "@tiny 0.06% ==================\n"
                                            "|malloc 0.06% ================\n");
    assert_selects(fixture, "lkj", "tiny");
    press(fixture, "\033");
    assert_contains(body_text(fixture), "|glaze 60.00% ====|trim =====@\n");
}

TEST(inverting_merges_from_the_leaves)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    assert_selects(fixture, "vjll", "malloc");
    assert_contains(row_text(fixture, -2), "total 2,006 samples (20.06%)");
    assert_selects(fixture, "jj", "main");
    assert_selects(fixture, "vj", "main");
}

TEST(a_function_has_its_callers_above_and_its_callees_below)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(40, 16, profile_of(KILN));
    press(fixture, "f");
    assert_string_equal(row_text(fixture, -1), "Select a function first");
    press(fixture, "jjjlf");
    assert_string_equal(body_text(fixture), "|main 20.00% ===|main 30.00% ===========\n"
                                            "|glaze 20.00% ==|trim 30.00% ==========.\n"
                                            "@malloc 50.06% =========================\n"
                                            "|brk 30.00% ============\n");
    assert_selects(fixture, "kl", "tiny");
    assert_selects(fixture, "jj", "brk");
    assert_selects(fixture, "\033h", "brush");
}

TEST(a_search_is_for_a_name_then_a_part_then_a_pattern)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    press(fixture, "/mallo");
    assert_contains(row_text(fixture, -1), "matched 5,996 samples (59.96%) \u00b7 2 functions");
    press(fixture, "c");
    assert_contains(row_text(fixture, -1), "matched 5,006 samples (50.06%) \u00b7 1 function");
    assert_contains(body_text(fixture), "|malloc 20.00% #");
    press(fixture, "\x7f\ni");
    assert_contains(row_text(fixture, -1), "(50.06%)");
    press(fixture, "/^b.k");
    assert_contains(row_text(fixture, -1), "(30.00%) \u00b7 1 function by pattern");
    press(fixture, "(");
    assert_contains(row_text(fixture, -1), "missing closing parenthesis");
    press(fixture, "\x15[main]");
    assert_contains(row_text(fixture, -1), "no match");
    press(fixture, "\033");
    assert_contains(row_text(fixture, -1), "/mallo ");
    press(fixture, "\033");
    assert_contains(row_text(fixture, -1), "? help");
}

TEST(matches_are_visited_widest_first_and_one_escape_undoes_their_zooms)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    const struct fg_layout *layout = &fixture->console.explorer.layout;
    press(fixture, "/malloc\n");
    assert_contains(row_text(fixture, -1), "1 of 3");
    assert_contains(row_text(fixture, -2), "total 3,000");
    assert_contains(body_text(fixture), "=*\n");
    press(fixture, "nn");
    assert_contains(row_text(fixture, -1), "3 of 3");
    assert_contains(row_text(fixture, 0), "zoomed to 0.06%");
    press(fixture, "nN\033");
    assert_null(layout->zoom->parent);
    assert_int_equal(fixture->console.explorer.history.count, 0);

    press(fixture, "gjj\n/malloc\n");
    assert_contains(row_text(fixture, -2), "total 2,000");
    assert_contains(row_text(fixture, -1), "33.33% of zoom");
    press(fixture, "n");
    assert_contains(row_text(fixture, -2), "total 3,000");
}

TEST(the_table_sorts_follows_the_search_and_leads_to_callers)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    press(fixture, "tw/m.*[cn]$\n");
    assert_string_equal(body_text(fixture), "   SELF   SELF%   TOTAL  TOTAL%  FUNCTION\n"
                                            "      0      0%   10000    100%  main\n"
                                            "   2006  20.06%    5006  50.06%  malloc\n");
    press(fixture, "j\n");
    assert_string_equal(row_text(fixture, 0), "Callers and callees of malloc");
}

TEST(a_click_selects_a_second_zooms_and_the_right_button_goes_back)
{
    AUTO_FIXTURE struct fixture *fixture = kiln();
    size_t top = fixture->console.body.top;
    press_at(fixture, FG_KEY_CLICK, top + 2, 48);
    press_at(fixture, FG_KEY_CLICK, top + 8, 0);
    press_at(fixture, FG_KEY_CLICK, 0, 0);
    assert_string_equal(selected_name(fixture), "trim");
    assert_contains(body_text(fixture), "glaze");
    press_at(fixture, FG_KEY_CLICK, top + 2, 48);
    assert_contains(row_text(fixture, 0), "zoomed to 39.90%");
    press_at(fixture, FG_KEY_RIGHT_CLICK, 0, 0);
    press(fixture, "u");
    press_at(fixture, FG_KEY_CLICK, top + fixture->console.body.height - 3, 47);
    assert_string_equal(selected_name(fixture), "glaze");
}

TEST(the_deepest_stack_scrolls)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (int i = 1; i <= FG_DEPTH_LIMIT; i++)
        fg_buffer_printf(&text, "f%d%s", i, i < FG_DEPTH_LIMIT ? ";" : " 1\n");
    AUTO_FIXTURE struct fixture *fixture =
        fixture_create(40, 15, profile_of(fg_buffer_text(&text)));
    assert_contains(row_text(fixture, -3), "99991 rows below");
    press_at(fixture, FG_KEY_WHEEL_DOWN, 0, 0);
    assert_contains(row_text(fixture, 2), "|f3 ");
    press_at(fixture, FG_KEY_PAGE_DOWN, 0, 0);
    assert_contains(body_text(fixture), "@f9 ");
    press(fixture, "G");
    assert_contains(row_text(fixture, -4), "@f100000 ");
    press(fixture, "vG");
    assert_contains(row_text(fixture, -4), "@f1 ");
}

TEST(a_long_name_is_shown_whole)
{
    AUTO_FIXTURE struct fixture *fixture =
        fixture_create(20, 16, profile_of("a_name_that_takes_more_than_two_lines_of_twenty 1\n"));
    press(fixture, "j");
    assert_string_equal(row_text(fixture, -5), "a_name_that_takes_mo");
    assert_string_equal(row_text(fixture, -3), "_twenty");
}

TEST(what_is_gone_is_announced_and_drawn_by_the_widths_before)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(
        80, 16, profile_of("# fg v=1 diff=1 unit=us 0 0\nm;old 300 0\nm;kept 100 400\n"));
    assert_contains(row_text(fixture, 2), "300 us in frames that are gone");
    assert_selects(fixture, "jjl", "kept");
    assert_contains(row_text(fixture, -2), "total 100us -> 400us (+300us, +300%)");
    assert_selects(fixture, "bl", "old");
    assert_contains(body_text(fixture), "|kept +300% ++++++++@old gone ---");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_arrows_reach_callees_cousins_and_narrow_frames),
        cmocka_unit_test(enter_zooms_and_escape_goes_back),
        cmocka_unit_test(inverting_merges_from_the_leaves),
        cmocka_unit_test(a_function_has_its_callers_above_and_its_callees_below),
        cmocka_unit_test(a_search_is_for_a_name_then_a_part_then_a_pattern),
        cmocka_unit_test(matches_are_visited_widest_first_and_one_escape_undoes_their_zooms),
        cmocka_unit_test(the_table_sorts_follows_the_search_and_leads_to_callers),
        cmocka_unit_test(a_click_selects_a_second_zooms_and_the_right_button_goes_back),
        cmocka_unit_test(the_deepest_stack_scrolls),
        cmocka_unit_test(a_long_name_is_shown_whole),
        cmocka_unit_test(what_is_gone_is_announced_and_drawn_by_the_widths_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
