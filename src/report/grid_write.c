/* Writes a table as CSV or JSON, or passes it to the writer of another format. */
#include <yajl/yajl_gen.h>

#include "fg/base/utf8.h"
#include "grid_markdown.h"
#include "grid_text.h"

const char *const fg_grid_format_names[] = {[FG_GRID_TEXT] = "text",
                                            [FG_GRID_JSON] = "json",
                                            [FG_GRID_CSV] = "csv",
                                            [FG_GRID_MARKDOWN] = "markdown",
                                            NULL};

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
    for (size_t i = 0; i < grid->remarks.count; i++)
        if (grid->remarks.items[i].kind == REMARK_NOTE)
            fg_log(log, "%s: %s", grid->remarks.items[i].name.bytes,
                   grid->remarks.items[i].text.bytes);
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
    for (size_t i = 0; i < grid->remarks.count; i++) {
        const struct grid_remark *remark = &grid->remarks.items[i];
        FG_AUTO_FREE char *note = fg_format("%s: %s", remark->name.bytes, remark->text.bytes);
        if (remark->kind == REMARK_NOTE)
            add_json_string(json, fg_span_of(note));
    }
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
        fg_grid_write_markdown(grid, output);
    else
        fg_grid_write_text(grid, style.width, output);
}
