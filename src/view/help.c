/* Wraps prose into the body of the screen. */
#include "help.h"

#include "captions.h"
#include "fg/base/utf8.h"
#include "fg/render/summary.h"

#define KEYS_WIDTH 17

/* A row with no meaning is a heading. */
static const struct {
    const char *keys;
    const char *meaning;
} key_help[] = {
    {"Moving"},
    {"arrows, h j k l", "select a caller, the widest callee, or a neighbour"},
    {"H  L", "select the next frame that is wide enough to draw"},
    {"g  G", "select the root, or the end of the widest stack"},
    {"PgUp  PgDn", "scroll by a screen"},
    {"Enter", "zoom to the frame"},
    {"Escape", "undo the last zoom or change of view; then clear the search"},
    {"0", "show everything"},
    {"+  -", "magnify around the selection, or undo that"},
    {"Views"},
    {"v", "invert the graph: merge the stacks from their leaves"},
    {"f", "show the function's callers and callees"},
    {"t, Tab", "show the table of functions, or the graph"},
    {"s", "show the frame's whole name, figures and stack"},
    {"w", "order by name, weight or time; in the table, self or total"},
    {"u", "put the root at the bottom, or at the top"},
    {"b", "in a differential, draw the widths before, or after"},
    {"Search"},
    {"/", "search for a name, else part of one, else a pattern"},
    {"n  N", "go to the next or previous match, widest first"},
    {"i  x", "match case or ignore it; clear the search"},
    {"Windows"},
    {"Space, p", "pause, or follow the input again"},
    {"a", "show the sum of all windows, or one window"},
    {"[  ]", "step to the previous or the next window"},
    {"Ctrl-C", "end the recording and keep looking; after that, quit"},
    {"Mouse"},
    {"click", "select a frame; click it again to zoom"},
    {"right click", "as Escape"},
    {"m", "give the mouse to the terminal to select text, or take it"},
    {"Other"},
    {"Ctrl-L  q", "redraw the screen; quit"},
};

struct prose {
    struct fg_canvas *canvas;
    struct fg_console *console;
    bool is_counting; /* and not yet drawing */
    size_t line_count;
    struct fg_buffer words;
};

static const struct fg_text_style plain = {0};
static const struct fg_text_style bold = {.attributes = FG_BOLD};

/* A pen for the next line, which writes nothing unless that line is on the screen. */
static struct fg_pen start_line(struct prose *prose)
{
    const struct fg_console *console = prose->console;
    size_t line = prose->line_count++ - console->text_top;
    struct fg_pen pen = fg_pen_at(prose->canvas, console->body.top + line);
    if (prose->is_counting || line >= console->body.height)
        pen.end = 0;
    return pen;
}

/* Writes the words, with `label` in the indentation of their first line. */
static void write_words(struct prose *prose, const char *label, size_t indent)
{
    size_t width = prose->canvas->display.width;
    FG_AUTO_BUFFER struct fg_buffer lines = {0};
    indent = FG_MIN(indent, width / 2);
    fg_add_wrapped(&lines, fg_buffer_span(&prose->words), width - indent);
    for (struct fg_span rest = fg_buffer_span(&lines); rest.length > 0; label = "") {
        struct fg_pen pen = start_line(prose);
        fg_pen_write(&pen, fg_span_of(label), bold);
        pen.column = indent;
        fg_pen_write(&pen, fg_span_split(&rest, '\n'), plain);
    }
    prose->words.count = 0;
}

static void write_heading(struct prose *prose, const char *heading)
{
    if (prose->line_count > 0)
        start_line(prose);
    struct fg_pen pen = start_line(prose);
    fg_pen_write(&pen, fg_span_of(heading),
                 (struct fg_text_style){.attributes = FG_BOLD | FG_UNDERLINE});
}

void fg_write_legend_entry(struct fg_pen *pen, struct fg_legend_entry entry)
{
    FG_AUTO_BUFFER struct fg_buffer sample = {0};
    fg_utf8_add(&sample, entry.character);
    fg_utf8_add(&sample, entry.character);
    fg_pen_write(pen, fg_buffer_span(&sample), entry.style);
    fg_pen_write(pen, fg_span_of(" "), plain);
    fg_pen_write(pen, fg_span_of(entry.meaning), plain);
}

static void write_keys(struct prose *prose)
{
    for (size_t i = 0; i < FG_COUNT(key_help); i++) {
        if (!key_help[i].meaning) {
            write_heading(prose, key_help[i].keys);
            continue;
        }
        fg_buffer_add_text(&prose->words, key_help[i].meaning);
        write_words(prose, key_help[i].keys, KEYS_WIDTH);
    }
}

static void write_legend(struct prose *prose)
{
    write_heading(prose, "Reading the graph");
    fg_buffer_add_text(&prose->words,
                       "A box's width is its share of the weight, to the nearest character. Left "
                       "to right is time only in a flame chart. Narrower frames come after their "
                       "siblings; the arrows reach them all, and @ marks one that is selected.");
    write_words(prose, "", 0);
    struct fg_legend legend = fg_legend_of(&prose->console->explorer, prose->canvas->display);
    fg_legend_add_marks(&legend, prose->canvas->display,
                        (struct fg_narrow_marks){true, true, true});
    for (size_t i = 0; i < legend.count; i++) {
        struct fg_pen pen = start_line(prose);
        fg_write_legend_entry(&pen, legend.entries[i]);
    }
}

static void write_help(struct prose *prose)
{
    const struct fg_console *console = prose->console;
    write_keys(prose);
    write_legend(prose);
    write_heading(prose, "This profile");
    fg_caption_measure(&prose->words, &console->explorer);
    write_words(prose, "", 0);
    fg_caption_cautions(&prose->words, &console->explorer);
    write_words(prose, "", 0);
    fg_buffer_add(&prose->words, fg_buffer_span(&console->explorer.remarks));
    write_words(prose, "", 0);
    if (console->messages.count > 0)
        write_heading(prose, "Messages");
    for (struct fg_span rest = fg_buffer_span(&console->messages); rest.length > 0;) {
        fg_buffer_add(&prose->words, fg_span_split(&rest, '\n'));
        write_words(prose, "", 0);
    }
}

static void write_name(struct prose *prose, const struct fg_flame_frame *frame, const char *label,
                       size_t indent)
{
    fg_add_displayable(&prose->words, fg_frame_label(&prose->console->explorer, frame),
                       prose->canvas->display);
    write_words(prose, label, indent);
}

static void write_stack(struct prose *prose)
{
    struct fg_explorer *explorer = &prose->console->explorer;
    const struct fg_flame_frame *selection = explorer->layout.selection;
    write_heading(prose, "This frame");
    write_name(prose, selection, "", 0);
    fg_caption_frame(&prose->words, explorer, selection);
    write_words(prose, "", 0);
    if (fg_is_function_frame(explorer, selection)) {
        write_heading(prose, "All frames of the function");
        fg_caption_function(&prose->words, explorer, selection->name);
        write_words(prose, "", 0);
    }

    FG_ARRAY(const struct fg_flame_frame *) frames = {0};
    for (const struct fg_flame_frame *frame = selection; frame; frame = frame->parent)
        if (frame->parent || explorer->place.kind == FG_FLAME_FUNCTION)
            FG_ARRAY_PUSH(&frames, frame);
    if (frames.count > 0)
        write_heading(prose, "Stack, callers first");
    FG_AUTO_BUFFER struct fg_buffer share = {0};
    for (size_t i = 0; i < frames.count; i++) {
        const struct fg_flame_frame *frame =
            frames.items[selection->leads_to_callers ? i : frames.count - 1 - i];
        share.count = 0;
        fg_add_share(&share, fg_flame_weight(explorer->flame, frame),
                     fg_whole_of(explorer, explorer->side));
        write_name(prose, frame, fg_buffer_text(&share), sizeof(">99.99%"));
    }
    FG_ARRAY_FREE(&frames);
}

static bool draw_prose(struct fg_canvas *canvas, struct fg_console *console,
                       void (*write)(struct prose *))
{
    struct prose prose = {canvas, console, .is_counting = true};
    write(&prose);
    size_t last_top = prose.line_count - FG_MIN(console->body.height, prose.line_count);
    console->text_top = FG_MIN(console->text_top, last_top);
    prose.line_count = 0;
    prose.is_counting = false;
    write(&prose);
    fg_buffer_deinit(&prose.words);
    return console->text_top < last_top;
}

bool fg_draw_help(struct fg_canvas *canvas, struct fg_console *console)
{
    return draw_prose(canvas, console, write_help);
}

bool fg_draw_stack(struct fg_canvas *canvas, struct fg_console *console)
{
    return draw_prose(canvas, console, write_stack);
}
