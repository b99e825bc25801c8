/* Divides the screen's rows, giving up captions as it gets smaller, and draws each part. */
#include "draw.h"

#include "captions.h"
#include "fg/base/utf8.h"
#include "fg/render/summary.h"
#include "help.h"

/* The least heights of a screen that has each of these. */
enum {
    HEIGHT_FOR_NAME = 2,
    HEIGHT_FOR_FIGURES = 4,
    HEIGHT_FOR_TITLE = 6,
    HEIGHT_FOR_PROMPT = 7,
    HEIGHT_FOR_CAUTIONS = 8,
    HEIGHT_FOR_MEASURE = 10,
    HEIGHT_FOR_LEGEND = 14,
    HEIGHT_FOR_WRAPPING = 20,
    HEIGHT_FOR_WHOLE_MEASURE = 32,
};

/* How many rows are kept in view beyond the selection, and before the zoom. */
#define SCROLL_MARGIN 2

static const struct fg_text_style plain = {0};
static const struct fg_text_style bold = {.attributes = FG_BOLD};
static const struct fg_text_style bar = {.attributes = FG_REVERSE};
static const struct fg_text_style bold_bar = {.attributes = FG_REVERSE | FG_BOLD};

/* Of the reds, this one can be read on both black and white. */
static struct fg_text_style alert_style(struct fg_display display)
{
    return (struct fg_text_style){display.colours == 256 ? FG_INK(166)
                                  : display.colours      ? FG_INK(1)
                                                         : 0,
                                  .attributes = FG_BOLD};
}

static size_t count_lines(struct fg_span lines)
{
    size_t count = 0;
    for (; lines.length > 0; count++)
        fg_span_split(&lines, '\n');
    return count;
}

/* Writes at most `most` rows, the first with `pen`, and returns how many. An ellipsis says that
 * there is more. */
static size_t write_wrapped(struct fg_pen pen, struct fg_span text, size_t most,
                            struct fg_text_style style)
{
    FG_AUTO_BUFFER struct fg_buffer lines = {0};
    size_t width = pen.end - FG_MIN(pen.column, pen.end);
    fg_add_wrapped(&lines, text, width);
    struct fg_span rest = fg_buffer_span(&lines);
    size_t count = 0;
    for (; count < most && rest.length > 0 && width > 0; count++, pen.row++) {
        struct fg_pen line = pen;
        fg_pen_write(&line, fg_span_split(&rest, '\n'), style);
        if (count + 1 == most && rest.length > 0) {
            line.column = FG_MIN(line.column + 1, line.end - 1);
            fg_pen_write(&line, fg_span_of("\u2026"), style);
        }
    }
    return count;
}

/* Writes at the right end of the stretch, and takes that part from it. */
static void write_at_right(struct fg_pen *pen, struct fg_span text, struct fg_text_style style)
{
    size_t cells = fg_cells_of(text);
    if (cells == 0 || pen->column + cells > pen->end)
        return;
    fg_pen_write(&(struct fg_pen){pen->canvas, pen->row, pen->end - cells, pen->end}, text, style);
    pen->end -= FG_MIN(cells + 2, pen->end - pen->column);
}

static void draw_title(struct fg_canvas *canvas, struct fg_console *console)
{
    struct fg_pen pen = fg_pen_at(canvas, 0);
    fg_pen_fill(&pen, ' ', bar);
    pen.column = 0;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_caption_window(&text, &console->explorer);
    write_at_right(&pen, fg_buffer_span(&text), bold_bar);
    text.count = 0;
    if (console->page == FG_PAGE_TABLE)
        fg_add_clause(&text, "Functions by %s%s",
                      fg_shows_differential(&console->explorer) ? "change in " : "",
                      console->is_table_by_total ? "total" : "self");
    else if (console->page == FG_PAGE_HELP)
        fg_add_clause(&text, "Help");
    else
        fg_caption_title(&text, &console->explorer);
    write_wrapped(pen, fg_buffer_span(&text), 1, bold_bar);
}

static size_t draw_legend(struct fg_canvas *canvas, const struct fg_explorer *explorer, size_t row)
{
    struct fg_legend legend = fg_legend_of(explorer, canvas->display);
    struct fg_pen pen = fg_pen_at(canvas, row);
    for (size_t i = 0; i < legend.colour_count; i++) {
        fg_write_legend_entry(&pen, legend.entries[i]);
        fg_pen_write(&pen, fg_span_of("  "), plain);
    }
    if (explorer->index.gone > 0 && explorer->side == FG_AFTER) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        fg_add_rounded_amount(&text, explorer->index.gone,
                              fg_measure_of(explorer->index.profile).unit);
        fg_buffer_add_text(&text, " in frames that are gone: press b");
        fg_pen_write(&pen, fg_buffer_span(&text), bold);
    }
    return legend.colour_count > 0;
}

/* Returns the first row below. */
static size_t draw_heading(struct fg_canvas *canvas, struct fg_console *console)
{
    const struct fg_explorer *explorer = &console->explorer;
    size_t height = canvas->display.height;
    size_t most = height >= HEIGHT_FOR_WRAPPING ? 2 : 1;
    size_t row = height >= HEIGHT_FOR_TITLE;
    if (row > 0)
        draw_title(canvas, console);
    if (console->page == FG_PAGE_HELP || console->page == FG_PAGE_STACK)
        return row;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_caption_measure(&text, explorer);
    if (height >= HEIGHT_FOR_MEASURE)
        row += write_wrapped(fg_pen_at(canvas, row), fg_buffer_span(&text),
                             height >= HEIGHT_FOR_WHOLE_MEASURE ? most : 1, plain);
    text.count = 0;
    if (console->failure)
        fg_add_clause(&text, "Error: %s", console->failure);
    fg_caption_wanted(&text, explorer);
    if (explorer->is_zoom_missing)
        fg_add_clause(&text, "The frame that was zoomed to is not here; this is the nearest");
    fg_caption_cautions(&text, explorer);
    if (height >= HEIGHT_FOR_CAUTIONS)
        row += write_wrapped(fg_pen_at(canvas, row), fg_buffer_span(&text), most,
                             alert_style(canvas->display));
    if (height >= HEIGHT_FOR_LEGEND && console->page == FG_PAGE_GRAPH)
        row += draw_legend(canvas, explorer, row);
    if (explorer->windows.count > 1 || explorer->input != FG_INPUT_ENDED)
        row = console->heading_height = FG_MAX(console->heading_height, row);
    return row;
}

/* `covered` rows at the bottom of the body are hidden by a long name. */
static void scroll_graph(struct fg_console *console, size_t covered)
{
    struct fg_explorer *explorer = &console->explorer;
    const struct fg_layout *layout = &explorer->layout;
    int32_t height = (int32_t)console->body.height;
    int32_t margin = FG_MIN(SCROLL_MARGIN, (height - 1) / 2);
    int32_t first = console->body.first_row;
    if (explorer->has_jumped) {
        int32_t row = layout->zoom->row;
        first = row > 0 ? row - margin : row < 0 ? row + margin + 1 - height : -(height / 2);
        explorer->has_jumped = false;
        console->follows_selection = true;
    }
    first = FG_MAX(FG_MIN(first, layout->last_row + 1 - height), layout->first_row);
    if (console->follows_selection) {
        int32_t row = layout->selection->row;
        int32_t before = FG_MIN(margin, row - layout->first_row);
        int32_t after = FG_MIN(margin, layout->last_row - row);
        int32_t *hidden_side = console->is_upright ? &before : &after;
        *hidden_side = FG_MAX(*hidden_side, (int32_t)covered);
        first = FG_MIN(FG_MAX(first, row + after + 1 - height), row - before);
    }
    console->body.first_row = first;
}

static void draw_graph(struct fg_canvas *canvas, struct fg_console *console, size_t covered)
{
    struct fg_explorer *explorer = &console->explorer;
    explorer->layout.width = canvas->display.width;
    fg_lay_out_tiles(&explorer->layout);
    scroll_graph(console, covered);
    fg_draw_tiles(canvas, console->body, explorer, true);
    if (explorer->layout.tiles.count == 0) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        fg_caption_emptiness(&text, explorer);
        write_wrapped(fg_pen_at(canvas, console->body.top), fg_buffer_span(&text), 1, plain);
    }
}

static void draw_table(struct fg_canvas *canvas, struct fg_console *console, size_t covered)
{
    size_t has_headings = console->body.height > 1;
    size_t height = console->body.height - has_headings;
    size_t seen = FG_MAX(height - FG_MIN(covered, height), 1);
    size_t count = console->table.names.count;
    size_t top = FG_MIN(console->table_top, count - FG_MIN(count, seen));
    top = FG_MIN(FG_MAX(top + seen, console->table_row + 1) - seen, console->table_row);
    console->table_top = top;

    FG_AUTO_BUFFER struct fg_buffer lines = {0};
    fg_function_table_add_lines(&lines, &console->table, &console->explorer, top, height,
                                canvas->display);
    struct fg_span rest = fg_buffer_span(&lines);
    struct fg_span headings = fg_span_split(&rest, '\n');
    struct fg_pen pen = fg_pen_at(canvas, console->body.top);
    if (has_headings)
        fg_pen_write(&pen, headings, (struct fg_text_style){.attributes = FG_BOLD | FG_UNDERLINE});
    for (size_t i = 0; rest.length > 0; i++) {
        struct fg_text_style style = top + i == console->table_row ? bold_bar : plain;
        pen = fg_pen_at(canvas, console->body.top + has_headings + i);
        fg_pen_write(&pen, fg_span_split(&rest, '\n'), style);
        fg_pen_fill(&pen, ' ', style);
    }
}

/* What the lines below the body say. */
struct status {
    struct fg_buffer name;
    struct fg_buffer figures;
};

static void status_deinit(struct status *status)
{
    fg_buffer_deinit(&status->name);
    fg_buffer_deinit(&status->figures);
}

static void describe_selection(struct status *status, struct fg_console *console)
{
    struct fg_explorer *explorer = &console->explorer;
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    if (console->page == FG_PAGE_GRAPH) {
        const struct fg_flame_frame *frame = explorer->layout.selection;
        fg_add_displayable(&name, fg_frame_label(explorer, frame), console->display);
        fg_caption_frame(&status->figures, explorer, frame);
    } else if (console->table.names.count > 0) {
        fg_name function = console->table.names.items[console->table_row];
        fg_add_displayable(&name, fg_shown_name(explorer, function), console->display);
        fg_caption_function(&status->figures, explorer, function);
    }
    fg_add_wrapped(&status->name, fg_buffer_span(&name), console->display.width);
}

static void describe_position(struct fg_buffer *text, const struct fg_console *console)
{
    const struct fg_layout *layout = &console->explorer.layout;
    if (console->page == FG_PAGE_TABLE) {
        size_t count = console->table.names.count;
        fg_add_clause(text, "%zu of %zu", FG_MIN(console->table_row + 1, count), count);
        return;
    }
    if (fg_layout_is_narrow(layout, layout->selection))
        fg_add_clause(text, "too narrow to draw");
    int32_t hidden[] = {console->body.first_row - layout->first_row,
                        layout->last_row + 1 - console->body.first_row -
                            (int32_t)console->body.height};
    for (size_t is_below = 0; is_below < FG_COUNT(hidden); is_below++) {
        int32_t count = hidden[is_below != console->is_upright];
        if (count > 0)
            fg_add_clause(text, "%d %s %s", count, count == 1 ? "row" : "rows",
                          is_below ? "below" : "above");
    }
}

/* A long name takes `covered` rows of the body too. */
static void draw_name(struct fg_canvas *canvas, const struct fg_console *console,
                      struct fg_span lines, size_t covered)
{
    size_t last = console->body.top + console->body.height;
    for (size_t row = last - covered; row <= last; row++) {
        struct fg_pen pen = fg_pen_at(canvas, row);
        fg_pen_write(&pen, fg_span_split(&lines, '\n'), bold_bar);
        struct fg_pen rest = pen;
        fg_pen_fill(&pen, ' ', bar);
        if (row < last)
            continue;
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        if (lines.length > 0) {
            rest.column = 0;
            fg_buffer_add_text(&text, "\u2026");
        } else {
            rest.column += 2;
            describe_position(&text, console);
        }
        write_at_right(&rest, fg_buffer_span(&text), bar);
    }
}

struct hint {
    const char *key;
    const char *meaning;
};

static void write_hints(struct fg_pen *pen, const struct hint *hints)
{
    for (; hints->key; hints++) {
        if (pen->column + strlen(hints->key) + 1 + strlen(hints->meaning) > pen->end)
            return;
        fg_pen_write(pen, fg_span_of(hints->key), bold);
        pen->column++;
        fg_pen_write(pen, fg_span_of(hints->meaning), plain);
        pen->column += 2;
    }
}

static void draw_hints(struct fg_pen *pen, const struct fg_console *console)
{
    static const struct hint first[] = {{"?", "help"}, {"q", "quit"}, {0}};
    static const struct hint live[] = {{"Space", "pause"}, {"a", "sum"}, {0}};
    static const struct hint ended[] = {{"[ ]", "windows"}, {0}};
    static const struct hint back[] = {{"Esc", "back"}, {0}};
    static const struct hint graph[] = {
        {"Enter", "zoom"}, {"/", "search"}, {"v", "invert"}, {"f", "callers"},
        {"t", "table"},    {"s", "stack"},  {"w", "order"},  {0}};
    static const struct hint table[] = {
        {"Enter", "callers"}, {"t", "graph"}, {"/", "search"}, {"w", "order"}, {0}};
    const struct fg_explorer *explorer = &console->explorer;
    write_hints(pen, first);
    if (explorer->input == FG_INPUT_OPEN)
        write_hints(pen, live);
    else if (explorer->windows.count > 1)
        write_hints(pen, ended);
    if (explorer->history.count > 0 && console->page == FG_PAGE_GRAPH)
        write_hints(pen, back);
    write_hints(pen, console->page == FG_PAGE_GRAPH ? graph : table);
}

/* Of a long search, the end is shown, since that is where one types. */
static void draw_search(struct fg_pen *pen, const struct fg_console *console)
{
    const struct fg_explorer *explorer = &console->explorer;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_add_displayable(&text, fg_buffer_span(&explorer->search), console->display);
    struct fg_span shown = fg_buffer_span(&text);
    bool is_cut = fg_cells_of(shown) > pen->end / 2;
    for (size_t cells = fg_cells_of(shown); cells > pen->end / 2;) {
        struct fg_span whole = shown;
        fg_utf8_next(&shown);
        cells -= fg_cells_of(fg_span_between(whole.bytes, shown.bytes));
    }
    fg_pen_write(pen, fg_span_of(is_cut ? "/\u2026" : "/"), bold);
    fg_pen_write(pen, shown,
                 explorer->matches.name_count > 0 ? fg_match_style(console->display) : bold);
    fg_pen_write(pen, fg_span_of(" "), console->is_typing ? bar : plain);
    pen->column++;
    text.count = 0;
    if (explorer->tour_position > 0)
        fg_add_clause(&text, "%zu of %zu%s", explorer->tour_position, explorer->tour.frames.count,
                      explorer->tour.is_cut ? "+" : "");
    if (explorer->search.count > 0)
        fg_caption_matches(&text, explorer);
    if (explorer->matches_case)
        fg_add_clause(&text, "case matters");
    write_wrapped(*pen, fg_buffer_span(&text), 1, plain);
}

static void draw_prompt(struct fg_canvas *canvas, const struct fg_console *console)
{
    struct fg_pen pen = fg_pen_at(canvas, canvas->display.height - 1);
    fg_pen_fill(&pen, ' ', plain);
    pen.column = 0;
    if (console->notice.count > 0 && !console->is_typing)
        write_wrapped(pen, fg_buffer_span(&console->notice), 1, alert_style(canvas->display));
    else if (console->is_typing || console->explorer.search.count > 0)
        draw_search(&pen, console);
    else
        draw_hints(&pen, console);
}

static void draw_prose_page(struct fg_canvas *canvas, struct fg_console *console)
{
    static const struct hint more[] = {{"Space", "more"}, {0}};
    static const struct hint always[] = {{"Up Down", "scroll"}, {"q", "back"}, {0}};
    size_t height = canvas->display.height;
    bool has_prompt = height >= HEIGHT_FOR_FIGURES;
    console->body.height = height - console->body.top - has_prompt;
    bool has_more = console->page == FG_PAGE_HELP ? fg_draw_help(canvas, console)
                                                  : fg_draw_stack(canvas, console);
    struct fg_pen pen = fg_pen_at(canvas, has_prompt ? height - 1 : height);
    if (has_more)
        write_hints(&pen, more);
    write_hints(&pen, always);
}

void fg_draw_console(struct fg_canvas *canvas, struct fg_console *console,
                     struct fg_display display)
{
    size_t height = display.height;
    if (display.width != console->display.width || height != console->display.height)
        console->heading_height = 0;
    console->display = display;
    console->explorer.layout.width = display.width;
    fg_console_update(console);
    fg_canvas_reset(canvas, display);
    console->body.is_upright = console->is_upright;
    console->body.top = draw_heading(canvas, console);
    if (console->page == FG_PAGE_HELP || console->page == FG_PAGE_STACK) {
        draw_prose_page(canvas, console);
        return;
    }

    console->body.height = height - console->body.top - (height >= HEIGHT_FOR_NAME) -
                           (height >= HEIGHT_FOR_FIGURES) - (height >= HEIGHT_FOR_PROMPT);
    FG_CLEANUP(status_deinit) struct status status = {0};
    describe_selection(&status, console);
    size_t name_lines = count_lines(fg_buffer_span(&status.name));
    size_t covered = FG_MIN(FG_MAX(name_lines, 1) - 1, console->body.height / 3);
    if (console->page == FG_PAGE_GRAPH)
        draw_graph(canvas, console, covered);
    else
        draw_table(canvas, console, covered);
    draw_name(canvas, console, fg_buffer_span(&status.name), covered);
    write_wrapped(fg_pen_at(canvas, console->body.top + console->body.height + 1),
                  fg_buffer_span(&status.figures), 1, plain);
    if (height >= HEIGHT_FOR_PROMPT || console->is_typing)
        draw_prompt(canvas, console);
}
