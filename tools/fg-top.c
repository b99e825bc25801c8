/* fg-top: shows folded stacks as a table. */
#include "fg/base/program.h"
#include "fg/profile/folded.h"
#include "fg/render/screen.h"
#include "fg/render/top.h"

const struct fg_program fg_program = {"fg-top", FG_EXIT_TROUBLE};

#define UNSET UINT64_MAX
#define SHORT_TABLE_ROWS 30
#define TREE_MINIMUM 1

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_top_options top;
    struct fg_pattern_options matching;
    struct fg_grid_style style;
    const char *peek;
    int order;
    bool shows_tree;
    bool explains;
    bool is_live;
};

static const char *const order_names[] = {
    [FG_TOP_BY_SELF] = "self", [FG_TOP_BY_TOTAL] = "total", [FG_TOP_BY_NAME] = "name", NULL};

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "Instead of a row for each function"},
    {"tree", 0, NULL, "the call tree", fg_set_true, FIELD(shows_tree)},
    {"peek", 0, "PATTERN", "the callers and callees of the functions that match", fg_set_text,
     FIELD(peek)},
    {"explain", 0, NULL, "a few findings, in plain words", fg_set_true, FIELD(explains)},

    {.help = "Rows"},
    {"sort", 0, "ORDER", "self, total or name", fg_set_choice, FIELD(order),
     .choices = order_names},
    {"rows", 'n', "ROWS",
     "how many to show; 0 is all (30 functions on a terminal or in Markdown, else all)",
     fg_set_number, FIELD(top.rows), .maximum = UINT32_MAX},
    {"min", 0, "PERCENT", "leave out rows with a smaller total (1 for --tree, else 0)", fg_set_real,
     FIELD(top.minimum), .maximum = 100},
    {"depth", 0, "FRAMES", "leave out deeper frames of the tree", fg_set_number, FIELD(top.depth),
     .minimum = 1, .maximum = FG_DEPTH_LIMIT},
    {"relative", 0, NULL, "give shares of what a filter kept, not of the original", fg_set_true,
     FIELD(top.is_relative)},
    {"ignore-case", 'i', NULL, "the pattern matches either case", fg_set_true,
     FIELD(matching.ignores_case)},
    {"fixed-strings", 'F', NULL, "the pattern is plain text", fg_set_true,
     FIELD(matching.is_literal)},

    {.help = "Input and output"},
    {"live", 0, NULL, "show each profile of a stream as it arrives", fg_set_true, FIELD(is_live)},
    {"format", 0, "FORMAT", "text, markdown, json or csv", fg_set_choice, FIELD(style.format),
     .choices = fg_grid_format_names},
    {"no-diff", 0, NULL, "of two numbers that end a line, the first belongs to the name",
     fg_set_true, FIELD(folded.never_differential)},
    FG_IO_OPTIONS(struct options),
};

static const struct fg_command command = {
    .usage = "[OPTION]... [FILE]...",
    .summary = "Shows folded stacks as a table: each function's own weight, and its total with\n"
               "all that it calls.",
    .examples = "fg-record -- make | fg-fold | fg-top\n"
                "fg-top --explain kiln.folded\n"
                "fg-top --peek memcpy kiln.folded\n"
                "fg-record -p 4100 | fg-fold --every 1 | fg-top --live",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

static void check_options(const struct options *options)
{
    const struct fg_top_options *top = &options->top;
    if (options->shows_tree + options->explains + (options->peek != NULL) > 1)
        fg_usage_error("choose one of --tree, --peek and --explain");
    if (top->depth > 0 && !options->shows_tree)
        fg_usage_error("--depth: needs --tree; to cut the stacks themselves, use fg-filter");
    if (options->explains && (options->order >= 0 || top->rows != UNSET || top->minimum >= 0))
        fg_usage_error("--explain: chooses its own rows, so it takes no --sort, -n or --min");
    if (options->is_live && options->io.input_count > 1)
        fg_usage_error("--live: reads one stream; join the files with cat");
    if (options->is_live && options->style.format == FG_GRID_CSV)
        fg_usage_error("--live: CSV cannot hold several tables; use --format=json");
}

static void parse_options(int argc, char **argv, struct options *options)
{
    *options = (struct options){.top = {.rows = UNSET, .minimum = -1}, .order = -1};
    fg_options_parse_io(&command, argc, argv, options, &options->io);
    check_options(options);
    if (options->style.format == FG_GRID_TEXT)
        options->style.width = fg_screen_width(options->io.output);

    struct fg_top_options *top = &options->top;
    if (options->shows_tree)
        top->view = FG_TOP_TREE;
    if (options->peek)
        top->view = FG_TOP_PEEK;
    if (options->explains)
        top->view = FG_TOP_EXPLAIN;
    options->folded.keeps_windows = options->explains && !options->is_live;
    top->files = options->io.inputs;
    top->file_count = options->io.input_count;
    bool is_flat = top->view == FG_TOP_FUNCTIONS;
    if (options->order < 0)
        options->order = is_flat ? FG_TOP_BY_SELF : FG_TOP_BY_TOTAL;
    top->order = options->order;
    bool is_short = options->style.format == FG_GRID_MARKDOWN ||
                    (options->style.width > 0 && !options->is_live);
    if (top->rows == UNSET)
        top->rows = is_flat && is_short ? SHORT_TABLE_ROWS : 0;
    if (top->minimum < 0)
        top->minimum = options->shows_tree ? TREE_MINIMUM : 0;
}

static int show_once(struct options *options, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    FG_AUTO_PROFILE struct fg_profile *profile =
        output ? fg_folded_load(&options->io, &options->folded, error) : NULL;
    FG_AUTO_GRID struct fg_grid *grid =
        profile ? fg_top_tabulate(profile, &options->top, error) : NULL;
    if (!grid)
        return FG_EXIT_TROUBLE;
    if (options->peek && fg_grid_row_count(grid) == 0) {
        fg_log(&options->io.log, "--peek: no function matches '%s'%s", options->peek,
               options->top.minimum > 0 ? " and reaches --min" : "");
        return FG_EXIT_NEGATIVE;
    }
    fg_grid_write(grid, fg_profile_facts(profile), options->style, output, &options->io.log);
    return fg_output_finish(output, error) ? FG_EXIT_DONE : FG_EXIT_TROUBLE;
}

/* Shows each profile of the stream on `screen`, or else writes it to `output`. */
static bool show_windows(struct options *options, struct fg_input *input, struct fg_screen *screen,
                         struct fg_output *output, struct fg_error *error)
{
    for (bool is_first = true; screen || fg_output_flush(output, error); is_first = false) {
        FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
        enum fg_read status =
            fg_folded_read_window(profile, input, &options->folded, &options->io.log, error);
        if (status == FG_READ_END && is_first)
            return fg_fail(error,
                           "%s: the input ended with no profile; check the program that wrote it",
                           fg_input_name(input));
        if (status != FG_READ_MORE)
            return status == FG_READ_END;
        struct fg_grid *grid = fg_top_tabulate(profile, &options->top, error);
        if (!grid)
            return false;
        if (screen) {
            fg_screen_show(screen, grid);
            continue;
        }
        if (!is_first && fg_grid_is_for_people(options->style.format))
            fg_output_write(output, fg_span_of("\n"));
        fg_grid_write(grid, fg_profile_facts(profile), options->style, output, &options->io.log);
        fg_grid_destroy(grid);
    }
    return false;
}

static bool show_live(struct options *options, struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open(options->io.inputs[0], &options->io.log, error);
    if (!input)
        return false;
    if (options->style.width > 0 && fg_screen_is_available()) {
        FG_AUTO_SCREEN struct fg_screen *screen = fg_screen_open(&options->io.log, error);
        return screen && show_windows(options, input, screen, NULL, error);
    }
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_STREAM, error);
    return output && show_windows(options, input, NULL, output, error) &&
           fg_output_finish(output, error);
}

int main(int argc, char **argv)
{
    struct options options;
    parse_options(argc, argv, &options);
    struct fg_error error = {0};
    FG_AUTO_PATTERN struct fg_pattern *pattern =
        options.peek ? fg_pattern_create(fg_span_of(options.peek), options.matching, &error) : NULL;
    if (options.peek && !pattern)
        return fg_report(&error);
    options.top.pattern = pattern;
    if (options.is_live)
        return show_live(&options, &error) ? fg_finish(FG_EXIT_DONE) : fg_report(&error);
    int status = show_once(&options, &error);
    return status == FG_EXIT_TROUBLE ? fg_report(&error) : fg_finish(status);
}
