/* The notes become a list, and each section a table. */
#include "grid_markdown.h"

#include "markdown.h"

/* `cells` is NULL for the headings. */
static void add_markdown_cell(struct fg_buffer *markdown, const struct fg_grid *grid,
                              const struct grid_cell *cells, size_t column)
{
    const struct fg_column *kind = &grid->columns[column];
    if (!cells) {
        fg_buffer_add_text(markdown, kind->heading);
    } else if (cells[column].is_number) {
        if (fg_span_starts_with(cells[column].shown, "<"))
            fg_buffer_add_byte(markdown, '\\');
        fg_buffer_add(markdown, cells[column].shown);
    } else if (column + 1 < grid->column_count || (kind->wraps && !cells[column].is_command)) {
        fg_add_markdown_prose(markdown, cells[column].shown, FG_MARKDOWN_CELL);
    } else {
        struct fg_span text = cells[column].shown;
        size_t indent = cells[column].indent;
        while (kind->is_source && fg_span_skip(&text, " "))
            indent++;
        /* A cell loses ordinary spaces at its start. */
        for (; indent > 0; indent--)
            fg_buffer_add_text(markdown, "&ensp;");
        fg_add_markdown_code(markdown, text, FG_MARKDOWN_CELL);
    }
}

static void add_markdown_row(struct fg_buffer *markdown, const struct fg_grid *grid,
                             const struct grid_cell *cells)
{
    for (size_t column = 0; column < grid->column_count; column++) {
        if (!grid->columns[column].heading)
            continue;
        fg_buffer_add_text(markdown, "| ");
        add_markdown_cell(markdown, grid, cells, column);
        fg_buffer_add_byte(markdown, ' ');
    }
    fg_buffer_add_text(markdown, "|\n");
}

static void add_markdown_headings(struct fg_buffer *markdown, const struct fg_grid *grid)
{
    add_markdown_row(markdown, grid, NULL);
    for (size_t column = 0; column < grid->column_count; column++)
        if (grid->columns[column].heading)
            fg_buffer_add_text(markdown, grid->columns[column].is_text ? "| :-- " : "| --: ");
    fg_buffer_add_text(markdown, "|\n");
}

static void add_item(struct fg_buffer *markdown, struct fg_span note)
{
    fg_buffer_add_text(markdown, "- ");
    fg_add_markdown_prose(markdown, note, FG_MARKDOWN_LINE);
    fg_buffer_add_byte(markdown, '\n');
}

static void add_gap(struct fg_buffer *markdown, const struct fg_grid *grid)
{
    for (size_t column = 0; column + 1 < grid->column_count; column++)
        fg_buffer_add_text(markdown, grid->columns[column].heading ? "| " : "");
    fg_buffer_add_text(markdown, "| \u2026 |\n");
}

void fg_grid_write_markdown(const struct fg_grid *grid, struct fg_output *output)
{
    struct fg_buffer *markdown = fg_output_buffer(output);
    for (size_t i = 0; i < grid->notes.count; i++)
        add_item(markdown, grid->notes.items[i]);
    size_t rows = fg_grid_row_count(grid);
    for (size_t row = 0, next = 0; row < FG_MAX(rows, 1) && fg_output_advance(output); row++) {
        bool starts_table = row == 0;
        for (const struct grid_remark *remark; (remark = fg_grid_next_remark(grid, row, &next));) {
            if (remark->kind == REMARK_GAP) {
                add_gap(markdown, grid);
            } else if (remark->kind == REMARK_NOTE) {
                add_item(markdown, remark->text);
            } else {
                fg_buffer_add_text(markdown, "\n#### ");
                fg_add_markdown_code(markdown, remark->name, FG_MARKDOWN_LINE);
                fg_buffer_add_text(markdown, " \u00b7 ");
                fg_add_markdown_prose(markdown, remark->text, FG_MARKDOWN_LINE);
                fg_buffer_add_byte(markdown, '\n');
                starts_table = true;
            }
        }
        if (starts_table) {
            fg_buffer_add_byte(markdown, '\n');
            add_markdown_headings(markdown, grid);
        }
        if (row < rows)
            add_markdown_row(markdown, grid, &grid->cells.items[row * grid->column_count]);
    }
}
