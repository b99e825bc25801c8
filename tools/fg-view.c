/* fg-view: shows folded stacks as a flame graph in the terminal. */
#include <fcntl.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/base/program.h"
#include "fg/terminal/size.h"
#include "fg/terminal/terminal.h"
#include "fg/view/view.h"

const struct fg_program fg_program = {"fg-view", FG_EXIT_TROUBLE};

#define USUAL_WIDTH 80
#define LEAST_WIDTH 20
#define GREATEST_WIDTH 2000

struct options {
    struct fg_view_options view;
    bool prints_text;
};

#define FIELD(name) .offset = offsetof(struct options, view.name)

static const struct fg_option option_table[] = {
    {.help = "What to show"},
    {"invert", 0, NULL, "merge the stacks from their leaves", fg_set_true, FIELD(is_inverted)},
    {"reverse", 0, NULL, "the same", fg_set_true, FIELD(is_inverted)},
    {"peek", 0, "TEXT", "the callers and callees of the function that matches", fg_set_text,
     FIELD(peek)},
    {"zoom", 0, "TEXT", "zoom to the widest frame that matches", fg_set_text, FIELD(zoom)},
    {"search", 0, "TEXT", "mark the frames that match, and give their share", fg_set_text,
     FIELD(search)},
    {"match-case", 0, NULL, "these three do not ignore case", fg_set_true, FIELD(matches_case)},
    {"sort", 0, "ORDER", "of siblings: name, weight or time", fg_set_choice, FIELD(order),
     .choices = fg_view_order_names},
    {"flamechart", 0, NULL, "keep the input's order, as time, from left to right", fg_set_true,
     FIELD(folded.keeps_time_order)},
    {"upright", 0, NULL, "put the root at the bottom", fg_set_true, FIELD(is_upright)},
    {"relative", 0, NULL, "give shares of what a filter kept, not of the original", fg_set_true,
     FIELD(is_relative)},

    {.help = "On a terminal"},
    {"sum", 0, NULL, "start with the sum of the windows, not the latest", fg_set_true,
     FIELD(shows_sum)},
    {"no-mouse", 0, NULL, "leave the mouse to the terminal, for selecting text", fg_set_true,
     FIELD(ignores_mouse)},

    {.help = "As text"},
    {"text", 0, NULL, "print text even on a terminal", fg_set_true,
     .offset = offsetof(struct options, prints_text)},
    {"width", 0, "COLUMNS", "of the graph (COLUMNS, else the terminal's, else 80)", fg_set_number,
     FIELD(width), .minimum = LEAST_WIDTH, .maximum = GREATEST_WIDTH},
    {"depth", 0, "ROWS", "print at most this many beyond the zoom (60); 0 prints every row",
     fg_set_number, FIELD(depth), .maximum = FG_DEPTH_LIMIT},
    {"functions", 0, "N", "list the N functions with the most self (5), or none for 0",
     fg_set_number, FIELD(function_count), .maximum = 1000},

    {.help = "Input and output"},
    {"live", 0, NULL, "take each profile of a stream as a window; as text, print each", fg_set_true,
     FIELD(is_live)},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},
    FG_IO_OPTIONS_WITH(struct fg_view_options,
                       "write text to FILE, compressed if it ends in .gz or .zst"),
};

_Static_assert(offsetof(struct options, view) == 0, "the common options are found in `view`");

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Shows folded stacks as a flame graph in a terminal, where ? lists the keys.\n"
               "If the output is not a terminal, prints the graph as plain text.",
    .examples = "fg-record -d 10 -p 4100 | fg-fold | fg-view\n"
                "fg-record -p 4100 | fg-fold --every 1 | fg-view\n"
                "fg-diff before.folded after.folded | fg-view\n"
                "fg-view --peek malloc kiln.folded > ticket.txt",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

/* A COLUMNS that is not a positive number is ignored, as ls ignores it. */
static uint64_t usual_width(const char *path)
{
    const char *columns = getenv("COLUMNS");
    uint64_t width = 0;
    if (!columns || !fg_parse_decimal(fg_span_of(columns), &width) || width == 0)
        width = !path || strcmp(path, "-") == 0 ? fg_terminal_size().ws_col : 0;
    return width > 0 ? FG_MIN(FG_MAX(width, LEAST_WIDTH), GREATEST_WIDTH) : USUAL_WIDTH;
}

static void parse_options(int argc, char **argv, struct options *options)
{
    *options = (struct options){{.order = FG_FLAME_BY_TIME, .depth = 60, .function_count = 5}};
    struct fg_view_options *view = &options->view;
    fg_options_parse_io(&command, argc, argv, options, &view->io);
    if (view->peek && view->is_inverted)
        fg_usage_error("choose one of --peek and --invert");
    if (view->is_live && view->io.input_count > 1)
        fg_usage_error("--live: reads one stream; join the files with cat");
    if ((view->peek && !*view->peek) || (view->zoom && !*view->zoom))
        fg_usage_error("%s: the text is empty", view->peek && !*view->peek ? "--peek" : "--zoom");
    if (view->width == 0)
        view->width = usual_width(view->io.output);
    options->prints_text |= view->io.output && strcmp(view->io.output, "-") != 0;
}

/* -1 if the graph is to be printed instead. */
static int open_keyboard(const struct options *options)
{
    if (options->prints_text || !isatty(STDOUT_FILENO))
        return -1;
    const struct fg_log *log = &options->view.io.log;
    if (!fg_terminal_prepare()) {
        fg_log(log, "TERM names no known terminal that can move its cursor, so this is plain text");
        return -1;
    }
    int keyboard = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (keyboard < 0)
        fg_log(log, "/dev/tty cannot be opened to read keys, so this is plain text");
    return keyboard;
}

int main(int argc, char **argv)
{
    struct options options;
    parse_options(argc, argv, &options);
    struct fg_error error = {0};
    FG_AUTO_CLOSE int keyboard = open_keyboard(&options);
    int status;
    if (keyboard >= 0) {
        status = fg_view_explore(&options.view, keyboard, &error);
    } else {
        options.view.folded.live_warning =
            "the sum of the windows is printed when the input ends; --live prints each";
        status = fg_view_print(&options.view, &error);
    }
    return status == FG_EXIT_TROUBLE ? fg_report(&error) : fg_finish(status);
}
