/* Puts text into cells, by the widths that Unicode gives its characters. */
#include "fg/terminal/canvas.h"

#include <uniwidth.h>

#include "fg/base/utf8.h"

void fg_canvas_reset(struct fg_canvas *canvas, struct fg_display display)
{
    size_t count = display.width * display.height;
    canvas->display = display;
    canvas->cells = fg_reallocate(canvas->cells, FG_MAX(count, 1), sizeof(*canvas->cells));
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = (struct fg_canvas_cell){{' '}, 1};
}

void fg_canvas_deinit(struct fg_canvas *canvas)
{
    free(canvas->cells);
    *canvas = (struct fg_canvas){0};
}

static size_t width_of(uint32_t character)
{
    int width = uc_width(character, "UTF-8");
    return width < 0 ? 1 : (size_t)width;
}

size_t fg_cells_of(struct fg_span text)
{
    size_t cells = fg_plain_length(text);
    for (text = fg_span_drop(text, cells); text.length > 0;)
        cells += width_of(fg_utf8_next(&text));
    return cells;
}

static size_t room_of(const struct fg_pen *pen)
{
    size_t end = FG_MIN(pen->end, pen->canvas->display.width);
    return pen->row < pen->canvas->display.height && pen->column < end ? end - pen->column : 0;
}

static void put(struct fg_pen *pen, struct fg_canvas_cell content)
{
    struct fg_canvas_cell *cell = fg_canvas_at(pen->canvas, pen->row, pen->column++);
    /* Half of a wide character cannot stay. */
    if (cell->width != 1) {
        struct fg_canvas_cell *other = cell->width == 0 ? cell - 1 : cell + 1;
        *other = (struct fg_canvas_cell){{' '}, 1, other->style};
    }
    *cell = content;
}

static void add_mark(struct fg_canvas_cell *cell, uint32_t mark)
{
    for (size_t i = 1; cell && i < FG_COUNT(cell->characters); i++) {
        if (cell->characters[i] == 0) {
            cell->characters[i] = mark;
            return;
        }
    }
}

void fg_pen_write(struct fg_pen *pen, struct fg_span text, struct fg_text_style style)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    struct fg_canvas_cell *last = NULL;
    for (struct fg_span rest = fg_buffer_span(&printable); rest.length > 0;) {
        uint32_t character = fg_utf8_next(&rest);
        size_t width = width_of(character);
        if (width == 0) {
            add_mark(last, character);
            continue;
        }
        if (width > room_of(pen)) {
            fg_pen_fill(pen, ' ', style);
            return;
        }
        last = fg_canvas_at(pen->canvas, pen->row, pen->column);
        put(pen, (struct fg_canvas_cell){{character}, 1, style});
        if (width == 2) {
            put(pen, (struct fg_canvas_cell){{0}, 0, style});
            last->width = 2;
        }
    }
}

void fg_pen_fill(struct fg_pen *pen, uint32_t character, struct fg_text_style style)
{
    while (room_of(pen) > 0)
        put(pen, (struct fg_canvas_cell){{character}, 1, style});
}

void fg_canvas_add_row(struct fg_buffer *text, const struct fg_canvas *canvas, size_t row)
{
    size_t start = text->count;
    for (size_t column = 0; column < canvas->display.width; column++) {
        const struct fg_canvas_cell *cell = fg_canvas_at(canvas, row, column);
        for (size_t i = 0; i < FG_COUNT(cell->characters) && cell->characters[i]; i++)
            fg_utf8_add(text, cell->characters[i]);
    }
    while (text->count > start && FG_ARRAY_LAST(text) == ' ')
        text->count--;
}
