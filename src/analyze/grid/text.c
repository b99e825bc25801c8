/* A grid as aligned columns. */
#include "cells.h"
#include "fg/analyze/fit.h"
#include "fg/base/utf8.h"

#define GAP "  "
#define NOTE_MARK "# "

/* A name is never cut to less, even if its line then wraps. */
enum {
    NARROWEST_NAME = 16
};

struct sheet {
    const struct fg_grid *grid;
    size_t *widths; /* by column */
    size_t last;    /* of those that are shown */
    size_t width;
    struct fg_buffer printable;
};

static struct fg_span printable(struct sheet *sheet, struct fg_span text)
{
    sheet->printable.count = 0;
    fg_add_printable(&sheet->printable, text);
    return fg_buffer_span(&sheet->printable);
}

static void measure(struct sheet *sheet)
{
    const struct fg_grid *grid = sheet->grid;
    size_t mark = strlen("#");
    for (size_t column = 0; column < grid->column_count; column++) {
        if (!grid->columns[column].heading)
            continue;
        sheet->last = column;
        sheet->widths[column] = mark + strlen(grid->columns[column].heading);
        mark = 0;
        for (size_t i = column; i < grid->cells.count; i += grid->column_count)
            sheet->widths[column] = FG_MAX(
                sheet->widths[column], fg_columns_of(printable(sheet, grid->cells.items[i].shown)));
    }
}

static void add_spaces(struct fg_buffer *line, size_t count)
{
    for (; count > 0; count--)
        fg_buffer_add_byte(line, ' ');
}

static size_t room_after(const struct sheet *sheet, size_t used)
{
    return sheet->width == 0 ? SIZE_MAX : sheet->width - FG_MIN(used, sheet->width);
}

static void add_prose(const struct sheet *sheet, struct fg_buffer *line, struct fg_span text,
                      size_t used)
{
    while (text.length > 0) {
        fg_buffer_add(line, fg_fit_line(&text, FG_MAX(room_after(sheet, used), NARROWEST_NAME)));
        if (text.length > 0)
            fg_buffer_printf(line, "\n%*s", (int)used, "");
    }
}

/* Indentation gives way before the name becomes too short to read. Leading spaces stay. */
static void add_name(const struct sheet *sheet, struct fg_buffer *line, struct fg_span text,
                     size_t used, size_t indent)
{
    for (; fg_span_starts_with(text, " "); text = fg_span_drop(text, 1))
        indent++;
    size_t room = FG_MAX(room_after(sheet, used), NARROWEST_NAME);
    indent = FG_MIN(indent, room - NARROWEST_NAME);
    add_spaces(line, indent);
    fg_fit_label(line, text, room - indent);
}

/* `cells` is NULL for the headings. */
static void add_row(struct sheet *sheet, const struct fg_cell *cells, struct fg_buffer *line)
{
    const char *lead = cells ? "" : "#";
    size_t used = 0;
    for (size_t column = 0; column <= sheet->last; column++) {
        const struct fg_column *kind = &sheet->grid->columns[column];
        if (!kind->heading)
            continue;
        struct fg_span text =
            printable(sheet, cells ? cells[column].shown : fg_span_of(kind->heading));
        bool is_open = kind->is_text && column == sheet->last;
        size_t padding =
            is_open ? 0
                    : sheet->widths[column] - fg_columns_of(text) - (used == 0 ? strlen(lead) : 0);
        fg_buffer_add_text(line, used == 0 ? lead : GAP);
        add_spaces(line, kind->is_text ? 0 : padding);
        used += used == 0 ? 0 : strlen(GAP);
        if (is_open) {
            if (kind->wraps)
                add_prose(sheet, line, text, used);
            else
                add_name(sheet, line, text, used, cells ? cells[column].indent : 0);
            break;
        }
        fg_buffer_add(line, text);
        add_spaces(line, kind->is_text ? padding : 0);
        used += sheet->widths[column];
    }
    fg_buffer_add_byte(line, '\n');
}

/* With an `output`, `text` is its buffer. Stops after `row_limit` rows. */
static void add_lines(struct fg_buffer *text, const struct fg_grid *grid, size_t width,
                      size_t row_limit, struct fg_output *output)
{
    FG_AUTO_FREE size_t *widths = fg_allocate(grid->column_count, sizeof(*widths));
    struct sheet sheet = {grid, widths, .width = width};
    size_t note_width = FG_MAX(room_after(&sheet, strlen(NOTE_MARK)), NARROWEST_NAME);
    for (size_t i = 0; i < grid->notes.count; i++) {
        for (struct fg_span rest = printable(&sheet, grid->notes.items[i]); rest.length > 0;) {
            struct fg_span line = fg_fit_line(&rest, note_width);
            fg_buffer_printf(text, NOTE_MARK "%.*s\n", FG_SPAN_ARGUMENTS(line));
        }
    }
    measure(&sheet);
    add_row(&sheet, NULL, text);
    size_t rows = FG_MIN(fg_grid_row_count(grid), row_limit);
    for (size_t row = 0; row < rows && (!output || fg_output_advance(output)); row++)
        add_row(&sheet, &grid->cells.items[row * grid->column_count], text);
    fg_buffer_deinit(&sheet.printable);
}

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output)
{
    add_lines(fg_output_buffer(output), grid, width, SIZE_MAX, output);
}

void fg_grid_add_page(struct fg_buffer *page, const struct fg_grid *grid, size_t width,
                      size_t height)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_lines(&text, grid, width, height, NULL);
    struct fg_span rest = fg_buffer_span(&text);
    for (; height > 0 && rest.length > 0; height--) {
        fg_buffer_add(page, fg_span_split(&rest, '\n'));
        fg_buffer_add_byte(page, '\n');
    }
}
