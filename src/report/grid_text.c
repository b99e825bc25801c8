/* Aligns the columns of a table, and fits its last one to the terminal. */
#include "grid_text.h"

#include "fg/base/utf8.h"
#include "fg/render/elide.h"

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
        if (kind->is_source && text.length == 0)
            break;
        fg_buffer_add_text(line, used == 0 ? lead : GAP);
        add_spaces(line, kind->is_text ? 0 : padding);
        used += used == 0 ? 0 : strlen(GAP);
        if (is_unpadded) {
            if (kind->is_source || (cells && cells[column].is_command))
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

static void add_note(struct text_layout *layout, struct fg_buffer *text, struct fg_span note)
{
    size_t width = room_after(layout, strlen(NOTE_MARK));
    for (struct fg_span rest = printable(layout, note); rest.length > 0;) {
        struct fg_span line = fg_wrap_line(&rest, width);
        fg_buffer_printf(text, NOTE_MARK "%.*s\n", FG_SPAN_ARGUMENTS(line));
    }
}

static void add_remark(struct text_layout *layout, struct fg_buffer *text,
                       const struct grid_remark *remark)
{
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    if (remark->kind == REMARK_HEADING) {
        fg_buffer_add_text(text, "#\n");
        fg_buffer_add(&words, remark->name);
        fg_buffer_add_text(&words, " \u00b7 ");
    }
    fg_buffer_add(&words, remark->kind == REMARK_GAP ? fg_span_of("...") : remark->text);
    add_note(layout, text, fg_buffer_span(&words));
}

/* With an `output`, `text` is its buffer. Stops after `row_limit` rows. */
static void add_lines(struct fg_buffer *text, const struct fg_grid *grid, size_t width,
                      size_t row_limit, struct fg_output *output)
{
    FG_AUTO_FREE size_t *widths = fg_allocate(grid->column_count, sizeof(*widths));
    struct text_layout layout = {grid, widths, .width = width};
    for (size_t i = 0; i < grid->notes.count; i++)
        add_note(&layout, text, grid->notes.items[i]);
    measure_columns(&layout);
    size_t rows = FG_MIN(fg_grid_row_count(grid), row_limit);
    if (rows == 0)
        add_text_row(&layout, NULL, text);
    for (size_t row = 0, next = 0; row < rows && (!output || fg_output_advance(output)); row++) {
        bool starts_table = row == 0;
        for (const struct grid_remark *remark; (remark = fg_grid_next_remark(grid, row, &next));) {
            starts_table |= remark->kind == REMARK_HEADING;
            add_remark(&layout, text, remark);
        }
        if (starts_table)
            add_text_row(&layout, NULL, text);
        add_text_row(&layout, &grid->cells.items[row * grid->column_count], text);
    }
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

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output)
{
    add_lines(fg_output_buffer(output), grid, width, SIZE_MAX, output);
}
