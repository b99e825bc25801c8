/* Stores the cells and the notes of a table. */
#include "grid_cells.h"

#include "fg/render/amount.h"

struct fg_grid *fg_grid_create(const struct fg_column *columns, size_t column_count)
{
    struct fg_grid *grid = FG_NEW(struct fg_grid);
    grid->columns = columns;
    grid->column_count = column_count;
    grid->last_shares = fg_allocate(column_count, sizeof(*grid->last_shares));
    return grid;
}

void fg_grid_destroy(struct fg_grid *grid)
{
    if (!grid)
        return;
    FG_ARRAY_FREE(&grid->cells);
    FG_ARRAY_FREE(&grid->notes);
    FG_ARRAY_FREE(&grid->remarks);
    fg_arena_deinit(&grid->arena);
    free(grid->last_shares);
    free(grid);
}

static struct fg_span keep(struct fg_grid *grid, struct fg_span text)
{
    return (struct fg_span){fg_arena_copy(&grid->arena, text), text.length};
}

void fg_grid_add_text(struct fg_grid *grid, struct fg_span text)
{
    if (grid->cells.count >= grid->column_count) {
        struct fg_span above = grid->cells.items[grid->cells.count - grid->column_count].shown;
        if (fg_span_equals(text, above)) {
            FG_ARRAY_PUSH(&grid->cells, (struct grid_cell){above});
            return;
        }
    }
    FG_ARRAY_PUSH(&grid->cells, (struct grid_cell){keep(grid, text)});
}

void fg_grid_add_indented(struct fg_grid *grid, size_t indent, struct fg_span text)
{
    FG_ARRAY_PUSH(&grid->cells, (struct grid_cell){keep(grid, text), .indent = (uint32_t)indent});
}

void fg_grid_add_command(struct fg_grid *grid, struct fg_span text)
{
    FG_ARRAY_PUSH(&grid->cells, (struct grid_cell){keep(grid, text), .is_command = true});
}

void fg_grid_add_number(struct fg_grid *grid, const char *shown, const char *exact)
{
    FG_ARRAY_PUSH(&grid->cells,
                  (struct grid_cell){keep(grid, fg_span_of(shown)),
                                     exact ? keep(grid, fg_span_of(exact)).bytes : NULL, true});
}

void fg_grid_add_weight(struct fg_grid *grid, fg_weight weight, const char *unit)
{
    FG_AUTO_BUFFER struct fg_buffer shown = {0};
    FG_AUTO_BUFFER struct fg_buffer exact = {0};
    fg_add_compact_amount(&shown, weight, unit);
    fg_add_weight(&exact, weight);
    fg_grid_add_number(grid, fg_buffer_text(&shown), fg_buffer_text(&exact));
}

void fg_grid_add_share(struct fg_grid *grid, fg_weight part, fg_weight whole)
{
    struct cached_share *last = &grid->last_shares[grid->cells.count % grid->column_count];
    if (last->cell.is_number && last->part == part && last->whole == whole) {
        FG_ARRAY_PUSH(&grid->cells, last->cell);
        return;
    }
    FG_AUTO_BUFFER struct fg_buffer shown = {0};
    fg_add_share(&shown, part, FG_MAX(whole, 1));
    FG_AUTO_FREE char *exact =
        fg_format("%.6g", whole > 0 ? 100 * (double)part / (double)whole : 0);
    fg_grid_add_number(grid, fg_buffer_text(&shown), exact);
    *last = (struct cached_share){part, whole, FG_ARRAY_LAST(&grid->cells)};
}

void fg_grid_add_note(struct fg_grid *grid, const char *format, ...)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (text.count > 0)
        FG_ARRAY_PUSH(&grid->notes, keep(grid, fg_buffer_span(&text)));
}

static void add_remark(struct fg_grid *grid, enum grid_remark_kind kind, struct fg_span text)
{
    struct fg_span name =
        grid->remarks.count > 0 ? FG_ARRAY_LAST(&grid->remarks).name : fg_span_of("");
    FG_ARRAY_PUSH(&grid->remarks,
                  (struct grid_remark){kind, fg_grid_row_count(grid), name, keep(grid, text)});
}

void fg_grid_start_section(struct fg_grid *grid, struct fg_span name, struct fg_span details)
{
    add_remark(grid, REMARK_HEADING, details);
    FG_ARRAY_LAST(&grid->remarks).name = keep(grid, name);
}

void fg_grid_add_section_note(struct fg_grid *grid, const char *format, ...)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    add_remark(grid, REMARK_NOTE, fg_buffer_span(&text));
}

void fg_grid_add_gap(struct fg_grid *grid)
{
    add_remark(grid, REMARK_GAP, fg_span_of(""));
}

size_t fg_grid_row_count(const struct fg_grid *grid)
{
    return grid->cells.count / grid->column_count;
}
