/* A table binds each key to a command, for one page or for all. */
#include "commands.h"

#include "captions.h"
#include "fg/base/utf8.h"

#define WHEEL_ROWS 3
#define SEARCH_LIMIT 4096

static void tell(struct fg_console *console, const char *notice)
{
    console->notice.count = 0;
    fg_buffer_add_text(&console->notice, notice);
}

/* The graph. A `step` of 1 is down the screen or to the right. */

static void select_frame(struct fg_console *console, struct fg_flame_frame *frame)
{
    if (frame)
        fg_explorer_select(&console->explorer, frame);
    console->follows_selection = true;
}

static int row_step(const struct fg_console *console, int step)
{
    return console->is_upright ? -step : step;
}

static void move_vertically(struct fg_console *console, int step)
{
    struct fg_explorer *explorer = &console->explorer;
    select_frame(console, fg_explorer_next_row(explorer, explorer->layout.selection,
                                               row_step(console, step)));
}

static void move_sideways(struct fg_console *console, int step)
{
    const struct fg_layout *layout = &console->explorer.layout;
    select_frame(console, fg_layout_neighbour(layout, layout->selection, step > 0, abs(step) > 1));
}

static void move_to_end(struct fg_console *console, int step)
{
    struct fg_explorer *explorer = &console->explorer;
    struct fg_flame_frame *frame = step < 0 ? &explorer->flame->root : explorer->layout.selection;
    int away = frame->row < 0 || explorer->layout.zoom->row < 0 ? -1 : 1;
    explorer->deepest = explorer->layout.selection;
    for (struct fg_flame_frame *next;
         step > 0 && (next = fg_explorer_next_row(explorer, frame, away));)
        frame = next;
    select_frame(console, frame);
}

static void scroll_graph(struct fg_console *console, int rows)
{
    console->body.first_row += row_step(console, rows);
    console->follows_selection = false;
}

/* The selection comes along, in the widest box of the nearest row. */
static void page_graph(struct fg_console *console, int step)
{
    const struct fg_layout *layout = &console->explorer.layout;
    int32_t rows = row_step(console, step) * (int32_t)FG_MAX(console->body.height - 1, 1);
    int32_t row = layout->selection->row + rows;
    struct fg_flame_frame *best = NULL;
    for (size_t i = 0; i < layout->tiles.count; i++) {
        struct fg_flame_frame *frame = layout->tiles.items[i].frame;
        int32_t gain = best ? abs(best->row - row) - abs(frame->row - row) : 1;
        if (gain > 0 || (gain == 0 && fg_flame_weight(layout->flame, frame) >
                                          fg_flame_weight(layout->flame, best)))
            best = frame;
    }
    console->body.first_row += rows;
    select_frame(console, best);
}

static void zoom(struct fg_console *console, int unused)
{
    (void)unused;
    fg_explorer_zoom(&console->explorer, console->explorer.layout.selection);
}

static void magnify(struct fg_console *console, int step)
{
    struct fg_explorer *explorer = &console->explorer;
    unsigned old = explorer->place.magnification;
    if (old == (step > 0 ? FG_MOST_MAGNIFICATION : 0))
        return;
    struct fg_layout *layout = &explorer->layout;
    layout->magnification = explorer->place.magnification = old + (unsigned)step;
    layout->left = step > 0 ? layout->left * 2 : layout->left / 2;
    layout->centres_selection = true;
}

static void invert(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    bool is_inverted = explorer->place.kind == FG_FLAME_INVERTED;
    fg_explorer_show(explorer, is_inverted ? FG_FLAME_GRAPH : FG_FLAME_INVERTED);
    console->page = FG_PAGE_GRAPH;
}

static void peek(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    const struct fg_flame_frame *frame = explorer->layout.selection;
    if (frame->name == 0)
        tell(console, "Select a function first");
    else
        fg_explorer_peek(explorer, fg_profile_text(explorer->index.profile, frame->name),
                         frame->is_waker);
}

static void change_order(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    struct fg_flame_shape shape = explorer->flame->shape;
    unsigned count = FG_FLAME_BY_TIME + fg_flame_has_time(&explorer->index, shape);
    fg_explorer_arrange(explorer, (shape.order + 1) % count, explorer->side);
}

static void change_side(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    if (fg_shows_differential(explorer))
        fg_explorer_arrange(explorer, explorer->order,
                            explorer->side == FG_AFTER ? FG_BEFORE : FG_AFTER);
    else
        tell(console, "Only a differential has a side before; see fg-diff");
}

static void turn_over(struct fg_console *console, int unused)
{
    (void)unused;
    console->is_upright = !console->is_upright;
}

static void click_graph(struct fg_console *console, struct fg_keystroke stroke)
{
    struct fg_explorer *explorer = &console->explorer;
    size_t offset = fg_viewport_offset(console->body, stroke.row - console->body.top);
    struct fg_flame_frame *frame = fg_layout_frame_at(
        &explorer->layout, console->body.first_row + (int32_t)offset, stroke.column);
    if (frame == explorer->layout.selection)
        fg_explorer_zoom(explorer, frame);
    else if (frame)
        fg_explorer_select(explorer, frame);
    /* Scrolling would move the frame from under a second click. */
    console->follows_selection = false;
}

/* The search. */

static void clear_search(struct fg_console *console, int unused)
{
    (void)unused;
    console->explorer.search.count = 0;
    fg_explorer_change_search(&console->explorer);
}

static void start_search(struct fg_console *console, int unused)
{
    fg_replace_text(&console->old_search, fg_buffer_span(&console->explorer.search));
    clear_search(console, unused);
    console->is_typing = true;
}

static void change_case(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    explorer->matches_case = !explorer->matches_case;
    fg_explorer_change_search(explorer);
    if (explorer->search.count == 0)
        tell(console, explorer->matches_case ? "Searches match case" : "Searches ignore case");
}

static void go_to_match(struct fg_console *console, int step)
{
    struct fg_explorer *explorer = &console->explorer;
    if (explorer->search.count == 0)
        tell(console, "There is no search; press / to start one");
    else if (explorer->matches.name_count > 0 && !fg_explorer_go_to_match(explorer, step > 0))
        tell(console, explorer->place.kind == FG_FLAME_FUNCTION
                          ? "No match among these callers and callees; press 0 for the whole graph"
                          : "No match on this side of the differential; press b for the other");
    console->follows_selection = true;
}

static void type(struct fg_console *console, uint32_t key)
{
    struct fg_buffer *search = &console->explorer.search;
    if (key == FG_KEY_ENTER) {
        console->is_typing = false;
        fg_console_update(console);
        if (search->count > 0 && console->page == FG_PAGE_GRAPH)
            go_to_match(console, 1);
        return;
    }
    if (key == FG_KEY_ESCAPE || (key == FG_KEY_BACKSPACE && search->count == 0)) {
        fg_replace_text(search, fg_buffer_span(&console->old_search));
        console->is_typing = false;
    } else if (key == FG_KEY_UP) {
        fg_replace_text(search, fg_buffer_span(&console->old_search));
    } else if (key == FG_KEY_BACKSPACE) {
        while (--search->count > 0 && (search->items[search->count] & 0xc0) == 0x80)
            continue;
    } else if (key == FG_CONTROL('U') || key == FG_CONTROL('W')) {
        search->count = 0;
    } else if (key < FG_KEY_UP && !fg_is_control(key) && search->count < SEARCH_LIMIT) {
        fg_utf8_add(search, key);
    }
    fg_explorer_change_search(&console->explorer);
}

/* The table. */

static void choose_row(struct fg_console *console, size_t row)
{
    const struct fg_function_table *table = &console->table;
    if (table->names.count == 0)
        return;
    console->table_row = FG_MIN(row, table->names.count - 1);
    fg_replace_text(&console->table_function,
                    fg_shown_name(&console->explorer, table->names.items[console->table_row]));
}

static size_t moved(size_t position, int rows)
{
    return rows < 0 ? position - FG_MIN(position, (size_t)-rows) : position + (size_t)rows;
}

static void move_in_table(struct fg_console *console, int rows)
{
    choose_row(console, moved(console->table_row, rows));
}

static void page_table(struct fg_console *console, int step)
{
    int rows = step * (int)(FG_MAX(console->body.height, 2) - 1);
    console->table_top = moved(console->table_top, rows);
    move_in_table(console, rows);
}

static void peek_from_table(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    if (console->table.names.count == 0)
        return;
    choose_row(console, console->table_row);
    fg_name name = console->table.names.items[console->table_row];
    if (name == 0) {
        tell(console, "These stacks have no frames");
        return;
    }
    if (fg_call_index_functions(&explorer->index)[name].total[explorer->side] == 0)
        change_side(console, 0);
    fg_explorer_peek(explorer, fg_profile_text(explorer->index.profile, name), false);
    console->page = FG_PAGE_GRAPH;
}

static void change_table_order(struct fg_console *console, int unused)
{
    (void)unused;
    console->is_table_by_total = !console->is_table_by_total;
    console->is_table_current = false;
    console->table_function.count = 0;
}

static void click_table(struct fg_console *console, struct fg_keystroke stroke)
{
    size_t row = console->table_top + stroke.row - console->body.top - 1;
    if (stroke.row == console->body.top)
        change_table_order(console, 0);
    else if (row == console->table_row && console->table_function.count > 0)
        peek_from_table(console, 0);
    else if (row < console->table.names.count)
        choose_row(console, row);
}

/* The windows. */

static bool has_windows(struct fg_console *console)
{
    struct fg_explorer *explorer = &console->explorer;
    if (explorer->windows.count == 1 && explorer->input == FG_INPUT_ENDED) {
        tell(console, "This profile has no windows; see fg-fold --every");
        return false;
    }
    return true;
}

static bool has_input_ended(const struct fg_console *console)
{
    return console->explorer.input == FG_INPUT_ENDED || console->explorer.input == FG_INPUT_FAILED;
}

static void pause_windows(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_window_store *windows = &console->explorer.windows;
    if (has_input_ended(console) && !windows->is_paused)
        tell(console, "The input has ended");
    else
        fg_window_store_pause(windows, !windows->is_paused);
}

static void change_sum(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_window_store *windows = &console->explorer.windows;
    if (!has_windows(console))
        return;
    console->explorer.has_chosen_window = true;
    windows->shows_sum = !windows->shows_sum;
    /* The sum takes in what has come since the pause, and the window stays. */
    uint64_t paused_window = windows->paused_window;
    if (windows->shows_sum && windows->is_paused) {
        fg_window_store_pause(windows, false);
        fg_window_store_pause(windows, true);
        windows->paused_window = paused_window;
    }
}

static void step_window(struct fg_console *console, int step)
{
    if (has_windows(console) && !fg_window_store_step(&console->explorer.windows, step > 0))
        tell(console, step > 0 ? "This is the latest window" : "No earlier window is kept");
}

/* Pages, and the program. */

static void open_page(struct fg_console *console, int page)
{
    console->page_below = console->page;
    console->page = (enum fg_page)page;
    console->text_top = 0;
}

static void close_prose(struct fg_console *console, int unused)
{
    (void)unused;
    console->page = console->page_below;
}

static void scroll_prose(struct fg_console *console, int rows)
{
    console->text_top = moved(console->text_top, rows);
}

static void page_prose(struct fg_console *console, int step)
{
    scroll_prose(console, step * (int)FG_MAX(console->body.height - 1, 1));
}

static void go_back(struct fg_console *console, int unused)
{
    if (!fg_explorer_go_back(&console->explorer))
        clear_search(console, unused);
}

static void show_everything(struct fg_console *console, int unused)
{
    (void)unused;
    struct fg_explorer *explorer = &console->explorer;
    bool is_inverted = explorer->place.kind == FG_FLAME_INVERTED;
    fg_explorer_show(explorer, is_inverted ? FG_FLAME_INVERTED : FG_FLAME_GRAPH);
    console->page = FG_PAGE_GRAPH;
    console->follows_selection = true;
}

static void change_mouse(struct fg_console *console, int unused)
{
    (void)unused;
    console->uses_mouse = !console->uses_mouse;
    tell(console, console->uses_mouse ? "The mouse selects frames"
                                      : "The mouse selects text, until you press m again");
}

static void repaint(struct fg_console *console, int unused)
{
    (void)unused;
    console->needs_repaint = true;
}

static void quit(struct fg_console *console, int unused)
{
    (void)unused;
    console->has_quit = true;
}

enum {
    GRAPH = 1 << FG_PAGE_GRAPH,
    TABLE = 1 << FG_PAGE_TABLE,
    PROSE = 1 << FG_PAGE_HELP | 1 << FG_PAGE_STACK,
    FAR = 1 << 30,
};

static const struct {
    unsigned pages;
    uint32_t keys[6]; /* the rest are 0 */
    void (*run)(struct fg_console *console, int argument);
    int argument;
} bindings[] = {
    {GRAPH, {FG_KEY_UP, 'k'}, move_vertically, -1},
    {GRAPH, {FG_KEY_DOWN, 'j'}, move_vertically, 1},
    {GRAPH, {FG_KEY_LEFT, 'h'}, move_sideways, -1},
    {GRAPH, {FG_KEY_RIGHT, 'l'}, move_sideways, 1},
    {GRAPH, {'H'}, move_sideways, -2},
    {GRAPH, {'L'}, move_sideways, 2},
    {GRAPH, {FG_KEY_HOME, 'g'}, move_to_end, -1},
    {GRAPH, {FG_KEY_END, 'G'}, move_to_end, 1},
    {GRAPH, {FG_KEY_PAGE_UP, FG_CONTROL('U')}, page_graph, -1},
    {GRAPH, {FG_KEY_PAGE_DOWN, FG_CONTROL('D')}, page_graph, 1},
    {GRAPH, {FG_KEY_WHEEL_UP}, scroll_graph, -WHEEL_ROWS},
    {GRAPH, {FG_KEY_WHEEL_DOWN}, scroll_graph, WHEEL_ROWS},
    {GRAPH, {FG_KEY_ENTER}, zoom},
    {GRAPH, {FG_KEY_ESCAPE, FG_KEY_BACKSPACE, FG_KEY_RIGHT_CLICK}, go_back},
    {GRAPH, {'+', '='}, magnify, 1},
    {GRAPH, {'-'}, magnify, -1},
    {GRAPH, {'f'}, peek},
    {GRAPH, {'w'}, change_order},
    {GRAPH, {'b'}, change_side},
    {GRAPH, {'u'}, turn_over},
    {GRAPH, {'n'}, go_to_match, 1},
    {GRAPH, {'N'}, go_to_match, -1},
    {GRAPH, {'t', FG_KEY_TAB}, open_page, FG_PAGE_TABLE},
    {GRAPH, {'s'}, open_page, FG_PAGE_STACK},

    {TABLE, {FG_KEY_UP, 'k', 'N'}, move_in_table, -1},
    {TABLE, {FG_KEY_DOWN, 'j', 'n'}, move_in_table, 1},
    {TABLE, {FG_KEY_HOME, 'g'}, move_in_table, -FAR},
    {TABLE, {FG_KEY_END, 'G'}, move_in_table, FAR},
    {TABLE, {FG_KEY_PAGE_UP, FG_CONTROL('U')}, page_table, -1},
    {TABLE, {FG_KEY_PAGE_DOWN, FG_CONTROL('D')}, page_table, 1},
    {TABLE, {FG_KEY_WHEEL_UP}, move_in_table, -WHEEL_ROWS},
    {TABLE, {FG_KEY_WHEEL_DOWN}, move_in_table, WHEEL_ROWS},
    {TABLE, {FG_KEY_ENTER, 'f'}, peek_from_table},
    {TABLE, {'w'}, change_table_order},
    {TABLE,
     {'t', FG_KEY_TAB, FG_KEY_ESCAPE, FG_KEY_BACKSPACE, FG_KEY_RIGHT_CLICK},
     open_page,
     FG_PAGE_GRAPH},

    {GRAPH | TABLE, {'0'}, show_everything},
    {GRAPH | TABLE, {'v'}, invert},
    {GRAPH | TABLE, {'/', FG_CONTROL('F')}, start_search},
    {GRAPH | TABLE, {'i'}, change_case},
    {GRAPH | TABLE, {'x'}, clear_search},
    {GRAPH | TABLE, {' ', 'p'}, pause_windows},
    {GRAPH | TABLE, {'a'}, change_sum},
    {GRAPH | TABLE, {'['}, step_window, -1},
    {GRAPH | TABLE, {']'}, step_window, 1},
    {GRAPH | TABLE, {'?'}, open_page, FG_PAGE_HELP},
    {GRAPH | TABLE, {'q'}, quit},

    {PROSE, {FG_KEY_UP, 'k'}, scroll_prose, -1},
    {PROSE, {FG_KEY_DOWN, 'j', FG_KEY_ENTER}, scroll_prose, 1},
    {PROSE, {FG_KEY_HOME, 'g'}, scroll_prose, -FAR},
    {PROSE, {FG_KEY_END, 'G'}, scroll_prose, FAR},
    {PROSE, {FG_KEY_PAGE_UP, FG_CONTROL('U'), 'b'}, page_prose, -1},
    {PROSE, {FG_KEY_PAGE_DOWN, FG_CONTROL('D'), ' '}, page_prose, 1},
    {PROSE, {FG_KEY_WHEEL_UP}, scroll_prose, -WHEEL_ROWS},
    {PROSE, {FG_KEY_WHEEL_DOWN}, scroll_prose, WHEEL_ROWS},
    {PROSE, {'q', '?', 's', FG_KEY_ESCAPE, FG_KEY_BACKSPACE, FG_KEY_RIGHT_CLICK}, close_prose},

    {GRAPH | TABLE | PROSE, {'m'}, change_mouse},
    {GRAPH | TABLE | PROSE, {FG_CONTROL('L')}, repaint},
};

static void click(struct fg_console *console, struct fg_keystroke stroke)
{
    if (stroke.row < console->body.top || stroke.row >= console->body.top + console->body.height)
        return;
    if (console->page == FG_PAGE_GRAPH)
        click_graph(console, stroke);
    else if (console->page == FG_PAGE_TABLE)
        click_table(console, stroke);
}

void fg_console_press(struct fg_console *console, struct fg_keystroke stroke)
{
    console->notice.count = 0;
    if (console->is_typing) {
        type(console, stroke.key);
        return;
    }
    if (stroke.key == FG_KEY_CLICK)
        click(console, stroke);
    for (size_t i = 0; i < FG_COUNT(bindings); i++) {
        for (size_t j = 0; j < FG_COUNT(bindings[i].keys) && bindings[i].keys[j]; j++) {
            if (bindings[i].keys[j] == stroke.key && bindings[i].pages & 1U << console->page) {
                bindings[i].run(console, bindings[i].argument);
                return;
            }
        }
    }
}
