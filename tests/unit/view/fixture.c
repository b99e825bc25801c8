#include "fixture.h"

#include "view/captions.h"
#include "view/commands.h"
#include "view/draw.h"

struct fg_profile *profile_of(const char *folded)
{
    struct fg_error error = {0};
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open(scratch_file("profile", fg_span_of(folded)), NULL, &error);
    struct fg_profile *profile = fg_profile_create();
    assert_true(fg_folded_read(profile, input, &(struct fg_folded_options){0},
                               &(struct fg_log){.is_strict = true}, &error));
    return profile;
}

struct fg_profile *random_profile(unsigned seed)
{
    static const char *const endings[] = {"", ";[runnable]", ";[blocked]", ";[blocked];--;a;e"};
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_printf(&text, "# fg v=1 unit=us%s 0\n", seed % 2 ? " order=time" : "");
    unsigned ending_count = 1 + seed / 2 % FG_COUNT(endings);
    for (int stack = 0; stack < 60; stack++) {
        for (int depth = rand_r(&seed) % 6; depth >= 0; depth--)
            fg_buffer_printf(&text, "%c%s", 'a' + rand_r(&seed) % 4, depth > 0 ? ";" : "");
        const char *ending = endings[(unsigned)rand_r(&seed) % ending_count];
        fg_buffer_printf(&text, "%s %d\n", ending, 1 << rand_r(&seed) % 10);
    }
    return profile_of(fg_buffer_text(&text));
}

void redraw(struct fixture *fixture)
{
    fg_draw_console(&fixture->canvas, &fixture->console, fixture->display);
}

struct fixture *fixture_create(size_t width, size_t height, struct fg_profile *profile)
{
    struct fixture *fixture = FG_NEW(struct fixture);
    fixture->options.order = FG_FLAME_BY_TIME;
    fixture->display = (struct fg_display){width, height};
    fg_console_init(&fixture->console, &fixture->options);
    assert_true(fg_window_store_add(&fixture->console.explorer.windows, profile, true,
                                    &(struct fg_error){0}));
    redraw(fixture);
    return fixture;
}

void fixture_cleanup(struct fixture **fixture)
{
    fg_console_deinit(&(*fixture)->console);
    fg_canvas_deinit(&(*fixture)->canvas);
    fg_buffer_deinit(&(*fixture)->text);
    free(*fixture);
}

void add_window(struct fixture *fixture, const char *folded)
{
    fixture->console.explorer.input = FG_INPUT_OPEN;
    assert_true(fg_window_store_add(&fixture->console.explorer.windows, profile_of(folded), true,
                                    &(struct fg_error){0}));
    redraw(fixture);
}

void press_at(struct fixture *fixture, uint32_t key, size_t row, size_t column)
{
    fg_console_press(&fixture->console, (struct fg_keystroke){key, row, column});
    redraw(fixture);
}

void press(struct fixture *fixture, const char *keys)
{
    for (; *keys; keys++)
        press_at(fixture, (unsigned char)*keys, 0, 0);
}

const char *row_text(struct fixture *fixture, int row)
{
    fixture->text.count = 0;
    fg_canvas_add_row(&fixture->text, &fixture->canvas,
                      (size_t)(row < 0 ? row + (int)fixture->display.height : row));
    return fg_buffer_text(&fixture->text);
}

const char *body_text(struct fixture *fixture)
{
    struct fg_buffer *text = &fixture->text;
    text->count = 0;
    for (size_t row = 0; row < fixture->console.body.height; row++) {
        fg_canvas_add_row(text, &fixture->canvas, fixture->console.body.top + row);
        fg_buffer_add_byte(text, '\n');
    }
    while (fg_span_ends_with(fg_buffer_span(text), "\n\n"))
        text->count--;
    return fg_buffer_text(text);
}

const char *selected_name(struct fixture *fixture)
{
    const struct fg_explorer *explorer = &fixture->console.explorer;
    fixture->text.count = 0;
    fg_buffer_add(&fixture->text, fg_frame_label(explorer, explorer->layout.selection));
    return fg_buffer_text(&fixture->text);
}
