/* Keys and folded text through fg-view. Three bytes choose the screen, the keys follow up to a form
 * feed, and the rest is the input. After each of its windows all the keys are pressed, and it is
 * printed as text. A key's byte from 0x80 up is a special key, and those from 0x90 up are clicks.
 */
#include "fg/base/utf8.h"
#include "support/fuzz.h"
#include "view/commands.h"
#include "view/draw.h"
#include "view/parts.h"
#include "view/text.h"

#define MOST_KEYS 64
#define MOST_WINDOWS 8

struct run {
    struct fg_console console;
    struct fg_canvas canvas;
    struct fg_display display;
    struct fg_span keys;
    struct fg_output *output;
};

static void draw(struct run *run)
{
    fg_draw_console(&run->canvas, &run->console, run->display);
    for (size_t i = 0; i < run->display.width * run->display.height; i++) {
        const struct fg_canvas_cell *cell = &run->canvas.cells[i];
        require(cell->width == 0 || !fg_is_control(cell->characters[0]), "no cell has a control");
        require((cell->width == 0) == (i > 0 && cell[-1].width == 2), "wide characters are whole");
    }
}

static struct fg_keystroke stroke_of(uint8_t byte)
{
    if (byte < 0x80)
        return (struct fg_keystroke){byte};
    if (byte < 0x90)
        return (struct fg_keystroke){FG_KEY_UP + (byte & 15)};
    return (struct fg_keystroke){FG_KEY_CLICK, byte & 15, (size_t)(byte - 0x90) / 16 * 9};
}

static bool take_window(void *context, struct fg_folded_part part, struct fg_error *error)
{
    struct run *run = context;
    struct fg_explorer *explorer = &run->console.explorer;
    if (!fg_window_store_add(&explorer->windows, part.profile, true, error))
        return false;
    draw(run);
    for (size_t i = 0; i < FG_MIN(run->keys.length, MOST_KEYS); i++) {
        fg_console_press(&run->console, stroke_of((uint8_t)run->keys.bytes[i]));
        draw(run);
    }
    fg_write_text_graph(run->output, explorer);
    return explorer->windows.count < MOST_WINDOWS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned colours[] = {0, 8, 256, 256};
    struct fg_span rest = {(const char *)data, size};
    struct run run = {.output = open_sink()};
    run.display.width = 1 + take_byte(&rest) % 100;
    run.display.height = 1 + take_byte(&rest) % 40;
    uint8_t choices = take_byte(&rest);
    run.display.colours = colours[choices & 3];
    run.display.is_ascii = choices & 4;
    run.keys = fg_span_split(&rest, '\f');
    struct fg_view_options options = {io_of(rest),
                                      .is_live = choices & 8,
                                      .zoom = choices & 16 ? "b" : NULL,
                                      .peek = choices & 32 ? "a" : NULL,
                                      .order = FG_FLAME_BY_TIME,
                                      .width = 40,
                                      .depth = 4,
                                      .function_count = 2};
    fg_console_init(&run.console, &options);
    run.console.explorer.input = FG_INPUT_OPEN;
    if (choices & 64)
        run.console.explorer.windows.recent_limit = run.console.explorer.windows.sum_limit = 0;
    fg_view_load_parts(&options, take_window, &run, &(struct fg_error){0});
    fg_console_deinit(&run.console);
    fg_canvas_deinit(&run.canvas);
    fg_output_destroy(run.output);
    return 0;
}
