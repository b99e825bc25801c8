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

/* Leading spaces are a tree's indentation, and stay. */
static void add_last_text(struct fg_buffer *line, struct fg_span text, size_t room)
{
    for (; fg_span_starts_with(text, " "); text = fg_span_drop(text, 1)) {
        fg_buffer_add_byte(line, ' ');
        room -= room > 0;
    }
    fg_fit_label(line, text, FG_MAX(room, NARROWEST_NAME));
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
        int padding =
            (int)(sheet->widths[column] - fg_columns_of(text) - (used == 0 ? strlen(lead) : 0));
        fg_buffer_printf(line, "%s%*s", used == 0 ? lead : GAP, kind->is_text ? 0 : padding, "");
        used += used == 0 ? 0 : strlen(GAP);
        if (kind->is_text && column == sheet->last) {
            add_last_text(line, text,
                          sheet->width == 0 ? SIZE_MAX : sheet->width - FG_MIN(used, sheet->width));
            break;
        }
        fg_buffer_printf(line, "%.*s%*s", FG_SPAN_ARGUMENTS(text), kind->is_text ? padding : 0, "");
        used += sheet->widths[column];
    }
    fg_buffer_add_byte(line, '\n');
}

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output)
{
    FG_AUTO_FREE size_t *widths = fg_allocate(grid->column_count, sizeof(*widths));
    struct sheet sheet = {grid, widths, .width = width};
    struct fg_buffer *text = fg_output_buffer(output);
    size_t note_width = width == 0 ? SIZE_MAX : FG_MAX(width, NARROWEST_NAME) - strlen(NOTE_MARK);
    for (size_t i = 0; i < grid->notes.count; i++) {
        for (struct fg_span rest = printable(&sheet, grid->notes.items[i]); rest.length > 0;) {
            struct fg_span line = fg_fit_line(&rest, note_width);
            fg_buffer_printf(text, NOTE_MARK "%.*s\n", FG_SPAN_ARGUMENTS(line));
        }
    }
    measure(&sheet);
    add_row(&sheet, NULL, text);
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        add_row(&sheet, &grid->cells.items[i], text);
    fg_buffer_deinit(&sheet.printable);
}
