#include "support/test.h"

#include "fg/terminal/canvas.h"

static void write_at(struct fg_canvas *canvas, size_t column, size_t end, const char *text)
{
    fg_pen_write(&(struct fg_pen){canvas, 0, column, end}, fg_span_of(text),
                 (struct fg_text_style){0});
}

static void assert_row(const struct fg_canvas *canvas, const char *expected)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_canvas_add_row(&text, canvas, 0);
    assert_string_equal(fg_buffer_text(&text), expected);
}

TEST(text_stops_at_the_end_of_the_pen_and_of_the_canvas)
{
    FG_AUTO_CANVAS struct fg_canvas canvas = {0};
    fg_canvas_reset(&canvas, (struct fg_display){8, 1});
    write_at(&canvas, 0, 3, "glaze");
    write_at(&canvas, 6, 100, "trim");
    write_at(&canvas, 50, 100, "beyond");
    fg_pen_fill(&(struct fg_pen){&canvas, 1, 0, 8}, 'x', (struct fg_text_style){0});
    assert_row(&canvas, "gla   tr");
}

TEST(controls_and_invalid_bytes_are_escaped)
{
    FG_AUTO_CANVAS struct fg_canvas canvas = {0};
    fg_canvas_reset(&canvas, (struct fg_display){40, 1});
    write_at(&canvas, 0, 40, "a\033[2J\xff\xc2\x9b\n");
    assert_row(&canvas, "a\\x1b[2J\\xff\\xc2\\x9b\\x0a");
}

TEST(a_wide_character_takes_two_cells_or_none)
{
    FG_AUTO_CANVAS struct fg_canvas canvas = {0};
    fg_canvas_reset(&canvas, (struct fg_display){8, 1});
    write_at(&canvas, 0, 8, "........");
    write_at(&canvas, 0, 5, "\u6f22\u5b57\u304b");
    assert_row(&canvas, "\u6f22\u5b57 ...");
    write_at(&canvas, 1, 3, "ab");
    assert_row(&canvas, " ab  ...");
    write_at(&canvas, 0, 8, "\u6f22\u5b57");
    write_at(&canvas, 1, 8, "\u304b");
    assert_row(&canvas, " \u304b  ...");
}

TEST(a_combining_mark_takes_no_cell)
{
    FG_AUTO_CANVAS struct fg_canvas canvas = {0};
    fg_canvas_reset(&canvas, (struct fg_display){3, 1});
    write_at(&canvas, 0, 3, "\u0301ae\u0301o\u0302z");
    assert_row(&canvas, "ae\u0301o\u0302");
    assert_int_equal(fg_cells_of(fg_span_of("e\u0301\u6f22")), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stops_at_the_end_of_the_pen_and_of_the_canvas),
        cmocka_unit_test(controls_and_invalid_bytes_are_escaped),
        cmocka_unit_test(a_wide_character_takes_two_cells_or_none),
        cmocka_unit_test(a_combining_mark_takes_no_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
