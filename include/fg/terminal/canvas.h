/* A picture for a terminal: a grid of character cells in memory. No text can put a control
 * character in it. */
#ifndef FG_TERMINAL_CANVAS_H
#define FG_TERMINAL_CANVAS_H

#include "fg/base/buffer.h"

/* One of the terminal's numbered colours. 0 is its default. */
#define FG_INK(number) ((uint16_t)((number) + 1))

enum {
    FG_BOLD = 1,
    FG_REVERSE = 2,
    FG_UNDERLINE = 4,
};

/* Zeroed is plain text. */
struct fg_text_style {
    uint16_t foreground;
    uint16_t background;
    uint8_t attributes;
};

struct fg_canvas_cell {
    uint32_t characters[3]; /* one, and then its combining marks or zeroes */
    uint8_t width;          /* 0 for the second cell of a wide character */
    struct fg_text_style style;
};

/* What a terminal can show. */
struct fg_display {
    size_t width;
    size_t height;
    unsigned colours; /* 0, 8 or 256 */
    bool is_ascii;
};

/* Zeroed has no cells. */
struct fg_canvas {
    struct fg_display display;
    struct fg_canvas_cell *cells;
};

/* Makes the canvas blank, and of the display's size. */
void fg_canvas_reset(struct fg_canvas *canvas, struct fg_display display);
void fg_canvas_deinit(struct fg_canvas *canvas);
#define FG_AUTO_CANVAS FG_CLEANUP(fg_canvas_deinit)

static inline struct fg_canvas_cell *fg_canvas_at(const struct fg_canvas *canvas, size_t row,
                                                  size_t column)
{
    return &canvas->cells[row * canvas->display.width + column];
}

/* A stretch of one row, which is written from left to right. What falls outside it or outside the
 * canvas is dropped. */
struct fg_pen {
    struct fg_canvas *canvas;
    size_t row;
    size_t column;
    size_t end;
};

/* The whole of a row. */
static inline struct fg_pen fg_pen_at(struct fg_canvas *canvas, size_t row)
{
    return (struct fg_pen){canvas, row, 0, canvas->display.width};
}

/* Controls and invalid bytes are written as fg_add_printable has them. */
void fg_pen_write(struct fg_pen *pen, struct fg_span text, struct fg_text_style style);

/* Fills the rest of the stretch with a character that is one cell wide. */
void fg_pen_fill(struct fg_pen *pen, uint32_t character, struct fg_text_style style);

/* How many cells printable text takes, in any locale. */
size_t fg_cells_of(struct fg_span text);

/* Adds the row's characters, without the blanks at its end. */
void fg_canvas_add_row(struct fg_buffer *text, const struct fg_canvas *canvas, size_t row);

#endif
