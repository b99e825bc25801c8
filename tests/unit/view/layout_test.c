#include "fixture.h"

#include <math.h>

static const struct fg_tile *box_of(const struct fg_layout *layout,
                                    const struct fg_flame_frame *frame)
{
    for (size_t i = 0; i < layout->tiles.count; i++)
        if (layout->tiles.items[i].frame == frame &&
            layout->tiles.items[i].kind <= FG_TILE_ANCESTOR)
            return &layout->tiles.items[i];
    return NULL;
}

static void check_tile(const struct fg_layout *layout, const struct fg_tile *tile)
{
    const struct fg_flame_frame *frame = tile->frame;
    const struct fg_tile *parent = frame->parent ? box_of(layout, frame->parent) : tile;
    assert_true(parent->start <= tile->start && tile->start < tile->end &&
                tile->end <= parent->end);
    if (tile->kind != FG_TILE_FRAME)
        return;
    double cells = (double)frame->weights[FG_AFTER] / (double)layout->zoom->weights[FG_AFTER] *
                   (double)layout->width;
    assert_true(cells >= 1 && fabs(cells - (double)(tile->end - tile->start)) < 1);
    for (size_t column = tile->start; column < tile->end; column++)
        assert_ptr_equal(fg_layout_frame_at(layout, frame->row, column), frame);

    bool has_narrow = false;
    for (size_t i = 0; i < frame->child_count; i++)
        has_narrow |= !box_of(layout, &frame->children[i]);
    bool has_mark = false;
    for (size_t i = 0; i < layout->tiles.count; i++) {
        const struct fg_tile *other = &layout->tiles.items[i];
        has_mark |= other->kind >= FG_TILE_CROWD && other->frame->parent == frame &&
                    other->frame->row != -1;
    }
    assert_int_equal(has_mark, has_narrow);
}

TEST(a_box_is_within_a_cell_of_its_width_inside_its_parent_and_the_rest_are_marked)
{
    static const char *const views[] = {"", "w", "v", "jj\n", "jf", "jfk\n"};
    for (unsigned seed = 0; seed < 240; seed++) {
        AUTO_FIXTURE struct fixture *fixture = fixture_create(1 + seed, 24, random_profile(seed));
        press(fixture, views[seed / 2 % FG_COUNT(views)]);
        const struct fg_layout *layout = &fixture->console.explorer.layout;
        assert_true(layout->tiles.count > 0);
        for (size_t i = 0; i < layout->tiles.count; i++)
            check_tile(layout, &layout->tiles.items[i]);
    }
}

TEST(narrow_frames_share_cells_after_their_siblings)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(
        20, 12, profile_of("a 4\nb 4\nc 4\nd 4\ne 4\nwide;x 99\nwide;y 1\nz;x 60\nz;y 1\nz 19\n"));
    assert_string_equal(body_text(fixture), "@all 100% ==========\n"
                                            "|wide ====|z =====::\n"
                                            "|x 49.50%.|x ===.\n");
}

TEST(a_flame_chart_keeps_gaps_and_repeats_in_their_places)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(
        20, 12, profile_of("# fg v=1 order=time 0\nm;z 50\nm 50\nm;tick 1\nm 49\nm;z 50\n"));
    assert_string_equal(body_text(fixture), "@all 100% ==========\n"
                                            "|m 100% ============\n"
                                            "|z ==     .    |z ==\n");
    press(fixture, "jjll\n");
    press(fixture, "\033w");
    assert_contains(body_text(fixture), "\n@z 50.00% .\n");
}

TEST(magnifying_centres_the_selection_and_marks_the_cut_edges)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(20, 12, profile_of("a 45\nb 10\nc 45\n"));
    press(fixture, "jl++");
    assert_string_equal(body_text(fixture), "<all 100% =========>\n"
                                            "<a ===@b =====|c ==>\n");
    press(fixture, "--");
    assert_contains(body_text(fixture), "|a 45.00%@b|c 45.00%\n");
}

TEST(a_box_is_divided_by_state_and_wakers_stand_apart)
{
    AUTO_FIXTURE struct fixture *fixture =
        fixture_create(40, 16, profile_of("m 20\nm;[runnable] 10\nm;[blocked];--;w 10\n"));
    assert_string_equal(body_text(fixture), "@all 100% ==========++++++++++----------\n"
                                            "|m 100% ============++++++++++----------\n"
                                            "|[blocked]|[runnabl\u2026\n"
                                            "|-- 25.00%\n"
                                            "|w 25.00%\n");
}

TEST(colour_needs_no_filling_and_tells_growth_from_shrinkage)
{
    AUTO_FIXTURE struct fixture *fixture =
        fixture_create(20, 12, profile_of("# fg v=1 diff=1 0 0\na 5 10\nb 20 10\n"));
    assert_contains(body_text(fixture), "\n|a +100% +|b -50% --\n");
    for (unsigned colours = 8; colours <= 256; colours *= 32) {
        fixture->display.colours = colours;
        redraw(fixture);
        assert_contains(body_text(fixture), "a +100%  ");
        size_t row = fixture->console.body.top + 1;
        assert_int_equal(fg_canvas_at(&fixture->canvas, row, 9)->style.background,
                         FG_INK(colours == 8 ? 1 : 210));
        assert_int_equal(fg_canvas_at(&fixture->canvas, row, 10)->style.background,
                         FG_INK(colours == 8 ? 4 : 111));
    }
}

TEST(every_page_can_be_drawn_at_every_small_size_and_shows_the_selection)
{
    AUTO_FIXTURE struct fixture *fixture = fixture_create(80, 24, random_profile(6));
    for (size_t size = 0; size < 22 * 12; size++) {
        fixture->display = (struct fg_display){1 + size % 12, 1 + size / 12};
        redraw(fixture);
        press(fixture, "/b\nxtjt?qsq0jj");
        assert_contains(body_text(fixture), "@");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_box_is_within_a_cell_of_its_width_inside_its_parent_and_the_rest_are_marked),
        cmocka_unit_test(narrow_frames_share_cells_after_their_siblings),
        cmocka_unit_test(a_flame_chart_keeps_gaps_and_repeats_in_their_places),
        cmocka_unit_test(magnifying_centres_the_selection_and_marks_the_cut_edges),
        cmocka_unit_test(a_box_is_divided_by_state_and_wakers_stand_apart),
        cmocka_unit_test(colour_needs_no_filling_and_tells_growth_from_shrinkage),
        cmocka_unit_test(every_page_can_be_drawn_at_every_small_size_and_shows_the_selection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
