/* Stores the cells of a table, and writes them as aligned text, Markdown, CSV or JSON. */
#include "fg/render/grid.h"

#include <yajl/yajl_gen.h>

#include "amount.h"
#include "elide.h"
#include "fg/base/arena.h"
#include "fg/base/utf8.h"
#include "markdown.h"

struct grid_cell {
    struct fg_span shown; /* any bytes */
    const char *exact;    /* of a number that is known */
    bool is_number;
    bool is_command;
    uint32_t indent;
};

/* A column's previous share. Sorted rows often repeat it, and formatting one is slow. */
struct cached_share {
    fg_weight part;
    fg_weight whole;
    struct grid_cell cell;
};

struct fg_grid {
    const struct fg_column *columns;
    size_t column_count;
    FG_ARRAY(struct grid_cell) cells;
    FG_ARRAY(struct fg_span) notes;
    struct cached_share *last_shares; /* by column */
    struct fg_arena arena;
};

const char *const fg_grid_format_names[] = {[FG_GRID_TEXT] = "text",
                                            [FG_GRID_JSON] = "json",
                                            [FG_GRID_CSV] = "csv",
                                            [FG_GRID_MARKDOWN] = "markdown",
                                            NULL};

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

size_t fg_grid_row_count(const struct fg_grid *grid)
{
    return grid->cells.count / grid->column_count;
}

#define GAP "  "
#define NOTE_MARK "# "

/* A name is never cut to less, even if its line then wraps. */
#define NARROWEST_NAME ((size_t)16)

struct text_layout {
    const struct fg_grid *grid;
    size_t *widths; /* by column */
    size_t last;    /* of those that are shown */
    size_t width;
    struct fg_buffer printable;
};

static struct fg_span printable(struct text_layout *layout, struct fg_span text)
{
    layout->printable.count = 0;
    fg_add_printable(&layout->printable, text);
    return fg_buffer_span(&layout->printable);
}

static void measure_columns(struct text_layout *layout)
{
    const struct fg_grid *grid = layout->grid;
    size_t mark = strlen("#");
    for (size_t column = 0; column < grid->column_count; column++) {
        if (!grid->columns[column].heading)
            continue;
        layout->last = column;
        layout->widths[column] = mark + strlen(grid->columns[column].heading);
        mark = 0;
        for (size_t i = column; i < grid->cells.count; i += grid->column_count)
            layout->widths[column] =
                FG_MAX(layout->widths[column],
                       fg_columns_of(printable(layout, grid->cells.items[i].shown)));
    }
}

static void add_spaces(struct fg_buffer *line, size_t count)
{
    for (; count > 0; count--)
        fg_buffer_add_byte(line, ' ');
}

static size_t room_after(const struct text_layout *layout, size_t used)
{
    return layout->width == 0 ? SIZE_MAX : FG_MAX(layout->width, used + NARROWEST_NAME) - used;
}

static void add_prose(const struct text_layout *layout, struct fg_buffer *line, struct fg_span text,
                      size_t used)
{
    while (text.length > 0) {
        fg_buffer_add(line, fg_wrap_line(&text, room_after(layout, used)));
        if (text.length > 0)
            fg_buffer_printf(line, "\n%*s", (int)used, "");
    }
}

/* The indentation is reduced before the name becomes too short to read. Leading spaces stay. */
static void add_name(const struct text_layout *layout, struct fg_buffer *line, struct fg_span text,
                     size_t used, size_t indent)
{
    for (; fg_span_starts_with(text, " "); text = fg_span_drop(text, 1))
        indent++;
    size_t room = room_after(layout, used);
    indent = FG_MIN(indent, room - NARROWEST_NAME);
    add_spaces(line, indent);
    fg_elide_name(line, text, room - indent);
}

/* `cells` is NULL for the headings. */
static void add_text_row(struct text_layout *layout, const struct grid_cell *cells,
                         struct fg_buffer *line)
{
    const char *lead = cells ? "" : "#";
    size_t used = 0;
    for (size_t column = 0; column <= layout->last; column++) {
        const struct fg_column *kind = &layout->grid->columns[column];
        if (!kind->heading)
            continue;
        struct fg_span text =
            printable(layout, cells ? cells[column].shown : fg_span_of(kind->heading));
        bool is_unpadded = kind->is_text && column == layout->last;
        size_t padding = is_unpadded ? 0
                                     : layout->widths[column] - fg_columns_of(text) -
                                           (used == 0 ? strlen(lead) : 0);
        fg_buffer_add_text(line, used == 0 ? lead : GAP);
        add_spaces(line, kind->is_text ? 0 : padding);
        used += used == 0 ? 0 : strlen(GAP);
        if (is_unpadded) {
            if (cells && cells[column].is_command)
                fg_buffer_add(line, text);
            else if (kind->wraps)
                add_prose(layout, line, text, used);
            else
                add_name(layout, line, text, used, cells ? cells[column].indent : 0);
            break;
        }
        fg_buffer_add(line, text);
        add_spaces(line, kind->is_text ? padding : 0);
        used += layout->widths[column];
    }
    fg_buffer_add_byte(line, '\n');
}

/* With an `output`, `text` is its buffer. Stops after `row_limit` rows. */
static void add_lines(struct fg_buffer *text, const struct fg_grid *grid, size_t width,
                      size_t row_limit, struct fg_output *output)
{
    FG_AUTO_FREE size_t *widths = fg_allocate(grid->column_count, sizeof(*widths));
    struct text_layout layout = {grid, widths, .width = width};
    size_t note_width = room_after(&layout, strlen(NOTE_MARK));
    for (size_t i = 0; i < grid->notes.count; i++) {
        for (struct fg_span rest = printable(&layout, grid->notes.items[i]); rest.length > 0;) {
            struct fg_span line = fg_wrap_line(&rest, note_width);
            fg_buffer_printf(text, NOTE_MARK "%.*s\n", FG_SPAN_ARGUMENTS(line));
        }
    }
    measure_columns(&layout);
    add_text_row(&layout, NULL, text);
    size_t rows = FG_MIN(fg_grid_row_count(grid), row_limit);
    for (size_t row = 0; row < rows && (!output || fg_output_advance(output)); row++)
        add_text_row(&layout, &grid->cells.items[row * grid->column_count], text);
    fg_buffer_deinit(&layout.printable);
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
        /* A cell loses ordinary spaces at its start. */
        for (size_t i = 0; i < cells[column].indent; i++)
            fg_buffer_add_text(markdown, "&ensp;");
        fg_add_markdown_code(markdown, cells[column].shown, FG_MARKDOWN_CELL);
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

static void write_markdown(const struct fg_grid *grid, struct fg_output *output)
{
    struct fg_buffer *markdown = fg_output_buffer(output);
    for (size_t i = 0; i < grid->notes.count; i++) {
        fg_buffer_add_text(markdown, "- ");
        fg_add_markdown_prose(markdown, grid->notes.items[i], FG_MARKDOWN_LINE);
        fg_buffer_add_text(markdown, i + 1 < grid->notes.count ? "\n" : "\n\n");
    }
    add_markdown_headings(markdown, grid);
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        add_markdown_row(markdown, grid, &grid->cells.items[i]);
}

/* A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe
 * comes first. */
static void add_csv_text(struct fg_buffer *csv, struct fg_span text)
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
static void add_csv_row(struct fg_buffer *csv, const struct fg_grid *grid,
                        const struct grid_cell *cells)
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
            add_csv_text(csv, cells[column].shown);
        else if (cells[column].exact)
            fg_buffer_add_text(csv, cells[column].exact);
    }
    fg_buffer_add_byte(csv, '\n');
}

/* As RFC 4180 has it, but with LF. */
static void write_csv(const struct fg_grid *grid, struct fg_output *output,
                      const struct fg_log *log)
{
    for (size_t i = 0; i < grid->notes.count; i++)
        fg_log(log, "%s", grid->notes.items[i].bytes);
    add_csv_row(fg_output_buffer(output), grid, NULL);
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        add_csv_row(fg_output_buffer(output), grid, &grid->cells.items[i]);
}

static void print_json(void *buffer, const char *bytes, size_t length)
{
    fg_buffer_add(buffer, (struct fg_span){bytes, length});
}

/* JSON must be valid UTF-8, and may well be shown on a terminal. */
static void add_json_string(yajl_gen json, struct fg_span text)
{
    FG_AUTO_BUFFER struct fg_buffer escaped = {0};
    if (fg_plain_length(text) < text.length) {
        fg_add_printable(&escaped, text);
        text = fg_buffer_span(&escaped);
    }
    yajl_gen_string(json, (const unsigned char *)text.bytes, text.length);
}

static void add_json_facts(yajl_gen json, const struct fg_facts *facts)
{
    yajl_gen_map_open(json);
    for (size_t i = 0; i < facts->list.count; i++) {
        struct fg_span key = fg_span_of(facts->list.items[i].key);
        struct fg_span value = fg_span_of(facts->list.items[i].value);
        add_json_string(json, key);
        fg_weight number;
        if (!fg_span_ends_with(key, "command") && fg_weight_parse(value, &number) &&
            number <= FG_WEIGHT_LIMIT) {
            FG_AUTO_BUFFER struct fg_buffer exact = {0};
            fg_add_weight(&exact, number);
            yajl_gen_number(json, exact.items, exact.count);
        } else {
            add_json_string(json, value);
        }
    }
    yajl_gen_map_close(json);
}

static void add_json_row(yajl_gen json, const struct fg_grid *grid, const struct grid_cell *cells)
{
    yajl_gen_map_open(json);
    for (size_t column = 0; column < grid->column_count; column++) {
        if (!grid->columns[column].key)
            continue;
        add_json_string(json, fg_span_of(grid->columns[column].key));
        if (!cells[column].is_number)
            add_json_string(json, cells[column].shown);
        else if (cells[column].exact)
            yajl_gen_number(json, cells[column].exact, strlen(cells[column].exact));
        else
            yajl_gen_null(json);
    }
    yajl_gen_map_close(json);
}

static void write_json(const struct fg_grid *grid, const struct fg_facts *facts,
                       struct fg_output *output)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    if (!json)
        fg_out_of_memory();
    yajl_gen_config(json, yajl_gen_print_callback, print_json, fg_output_buffer(output));
    yajl_gen_map_open(json);
    add_json_string(json, fg_span_of("facts"));
    add_json_facts(json, facts);
    add_json_string(json, fg_span_of("notes"));
    yajl_gen_array_open(json);
    for (size_t i = 0; i < grid->notes.count; i++)
        add_json_string(json, grid->notes.items[i]);
    yajl_gen_array_close(json);
    add_json_string(json, fg_span_of("rows"));
    yajl_gen_array_open(json);
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        add_json_row(json, grid, &grid->cells.items[i]);
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    yajl_gen_free(json);
    fg_output_write(output, fg_span_of("\n"));
}

void fg_grid_write(const struct fg_grid *grid, const struct fg_facts *facts,
                   struct fg_grid_style style, struct fg_output *output, const struct fg_log *log)
{
    if (style.format == FG_GRID_JSON)
        write_json(grid, facts, output);
    else if (style.format == FG_GRID_CSV)
        write_csv(grid, output, log);
    else if (style.format == FG_GRID_MARKDOWN)
        write_markdown(grid, output);
    else
        add_lines(fg_output_buffer(output), grid, style.width, SIZE_MAX, output);
}
