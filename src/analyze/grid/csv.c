/* A grid as comma-separated values, by RFC 4180 but with LF. */
#include "cells.h"
#include "fg/base/utf8.h"

/* A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe
 * comes first. */
static void add_text(struct fg_buffer *csv, struct fg_span text)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    struct fg_span start = fg_span_trim(fg_buffer_span(&printable));
    bool is_formula = start.length > 0 && strchr("=+-@", start.bytes[0]);
    bool is_quoted = is_formula || strpbrk(fg_buffer_text(&printable), "\",; ");
    fg_buffer_printf(csv, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (size_t i = 0; i < printable.count; i++) {
        if (printable.items[i] == '"')
            fg_buffer_add_byte(csv, '"');
        fg_buffer_add_byte(csv, printable.items[i]);
    }
    fg_buffer_add_text(csv, is_quoted ? "\"" : "");
}

/* `cells` is NULL for the keys. */
static void add_row(struct fg_buffer *csv, const struct fg_grid *grid, const struct fg_cell *cells)
{
    const char *separator = "";
    for (size_t column = 0; column < grid->column_count; column++) {
        if (!grid->columns[column].key)
            continue;
        fg_buffer_add_text(csv, separator);
        separator = ",";
        if (!cells)
            fg_buffer_add_text(csv, grid->columns[column].key);
        else if (!cells[column].is_number)
            add_text(csv, cells[column].shown);
        else if (cells[column].exact)
            fg_buffer_add_text(csv, cells[column].exact);
    }
    fg_buffer_add_byte(csv, '\n');
}

void fg_grid_write_csv(const struct fg_grid *grid, struct fg_output *output)
{
    add_row(fg_output_buffer(output), grid, NULL);
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        add_row(fg_output_buffer(output), grid, &grid->cells.items[i]);
}
