/* fg-top: shows folded stacks as a table. */
#include "fg/base/program.h"
#include "fg/profile/folded.h"
#include "fg/report/dot.h"
#include "fg/report/screen.h"
#include "fg/report/top.h"

const struct fg_program fg_program = {"fg-top", FG_EXIT_TROUBLE};

#define UNSET UINT64_MAX
#define SHORT_TABLE_ROWS 30
#define TREE_MINIMUM 1
#define GRAPH_FUNCTIONS 50
#define GRAPH_MINIMUM 0.5

/* The value of --format after those of a grid. */
#define FORMAT_DOT (FG_GRID_MARKDOWN + 1)

struct options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    struct fg_top_options top;
    struct fg_pattern_options matching;
    struct fg_grid_style style;
    const char *peek;
    const char *list;
    FG_ARRAY(const char *) source_folders;
    int grouping;
    int order;
    int format;
    bool shows_tree;
    bool explains;
    bool is_live;
};

static const char *const order_names[] = {
    [FG_TOP_BY_SELF] = "self", [FG_TOP_BY_TOTAL] = "total", [FG_TOP_BY_NAME] = "name", NULL};

static const char *const grouping_names[] = {[FG_TOP_PER_MODULE] = "module",
                                             [FG_TOP_PER_FILE] = "file",
                                             [FG_TOP_PER_THREAD] = "thread",
                                             [FG_TOP_PER_PROCESS] = "process",
                                             NULL};

static const char *const format_names[] = {
    [FG_GRID_TEXT] = "text",         [FG_GRID_JSON] = "json", [FG_GRID_CSV] = "csv",
    [FG_GRID_MARKDOWN] = "markdown", [FORMAT_DOT] = "dot",    NULL};

/* The option has no offset, so `field` is all the options. */
static bool add_source_folder(const struct fg_option *option, const char *value, void *field,
                              struct fg_error *error)
{
    (void)option;
    if (*value == '\0')
        return fg_fail(error, "it needs a folder");
    FG_ARRAY_PUSH(&((struct options *)field)->source_folders, value);
    return true;
}

#define FIELD(name) .offset = offsetof(struct options, name)

static const struct fg_option option_table[] = {
    {.help = "Instead of a row for each function"},
    {"tree", 0, NULL, "the call tree", fg_set_true, FIELD(shows_tree)},
    {"peek", 0, "PATTERN", "the callers and callees of the functions that match", fg_set_text,
     FIELD(peek)},
    {"list", 0, "PATTERN", "the source of the functions that match, with the weight of each line",
     fg_set_text, FIELD(list)},
    {"by", 0, "GROUP", "a row for each module, file, thread or process", fg_set_choice,
     FIELD(grouping), .choices = grouping_names},
    {"explain", 0, NULL, "a few findings, in plain words", fg_set_true, FIELD(explains)},

    {.help = "Rows"},
    {"sort", 0, "ORDER", "self, total or name", fg_set_choice, FIELD(order),
     .choices = order_names},
    {"rows", 'n', "ROWS",
     "how many to show; 0 is all (30 on a terminal or in Markdown, 50 in dot, else all)",
     fg_set_number, FIELD(top.rows), .maximum = UINT32_MAX},
    {"min", 0, "PERCENT", "leave out rows with a smaller total (1 for --tree, 0.5 for dot, else 0)",
     fg_set_real, FIELD(top.minimum), .maximum = 100},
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
    {"format", 0, "FORMAT", "text, markdown, json, csv, or dot for a call graph", fg_set_choice,
     FIELD(format), .choices = format_names},
    {"source-dir", 0, "DIR",
     "where --list may read source files; repeat it for several (default: .)", add_source_folder},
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
                "fg-record --lines -- ./kiln | fg-fold | fg-top --list glaze\n"
                "fg-fold --modules kiln.samples | fg-top --by module\n"
                "fg-top --format dot kiln.folded | dot -Tsvg > calls.svg\n"
                "fg-record -p 4100 | fg-fold --every 1 | fg-top --live",
    .options = option_table,
    .option_count = FG_COUNT(option_table),
};

static void check_options(const struct options *options)
{
    const struct fg_top_options *top = &options->top;
    int other_views = options->shows_tree + options->explains + (options->list != NULL) +
                      (options->grouping >= 0);
    if (other_views + (options->peek != NULL) > 1)
        fg_usage_error("choose one of --tree, --peek, --list, --by and --explain");
    if (options->format == FORMAT_DOT && (other_views > 0 || options->order >= 0))
        fg_usage_error("--format dot: draws a call graph, so it takes no --sort, and of the other "
                       "views only --peek");
    if (options->source_folders.count > 0 && !options->list)
        fg_usage_error("--source-dir: needs --list");
    if (options->is_live && (options->list || options->format == FORMAT_DOT))
        fg_usage_error("--live: shows tables; save the profile for --list or --format dot");
    if (top->depth > 0 && !options->shows_tree)
        fg_usage_error("--depth: needs --tree; to cut the stacks themselves, use fg-filter");
    if (options->explains && (options->order >= 0 || top->rows != UNSET || top->minimum >= 0))
        fg_usage_error("--explain: chooses its own rows, so it takes no --sort, -n or --min");
    if (options->is_live && options->io.input_count > 1)
        fg_usage_error("--live: reads one stream; join the files with cat");
    if (options->is_live && options->format == FG_GRID_CSV)
        fg_usage_error("--live: CSV cannot hold several tables; use --format=json");
}

static enum fg_top_view view_of(const struct options *options)
{
    if (options->format == FORMAT_DOT)
        return FG_TOP_CALL_GRAPH;
    if (options->peek || options->list)
        return options->peek ? FG_TOP_PEEK : FG_TOP_LISTING;
    if (options->shows_tree || options->explains)
        return options->shows_tree ? FG_TOP_TREE : FG_TOP_EXPLAIN;
    return options->grouping >= 0 ? FG_TOP_GROUPS : FG_TOP_FUNCTIONS;
}

static void set_defaults(struct options *options)
{
    struct fg_top_options *top = &options->top;
    bool is_flat = top->view == FG_TOP_FUNCTIONS || top->view == FG_TOP_GROUPS;
    bool is_graph = top->view == FG_TOP_CALL_GRAPH;
    if (options->order < 0)
        options->order = is_flat ? FG_TOP_BY_SELF : FG_TOP_BY_TOTAL;
    bool is_short =
        options->format == FG_GRID_MARKDOWN || (options->style.width > 0 && !options->is_live);
    if (top->rows == UNSET && is_graph)
        top->rows = GRAPH_FUNCTIONS;
    if (top->rows == UNSET)
        top->rows = is_flat && is_short ? SHORT_TABLE_ROWS : 0;
    if (top->minimum < 0 && is_graph)
        top->minimum = GRAPH_MINIMUM;
    if (top->minimum < 0)
        top->minimum = options->shows_tree ? TREE_MINIMUM : 0;
}

static void parse_options(int argc, char **argv, struct options *options)
{
    *options = (struct options){.top = {.rows = UNSET, .minimum = -1}, .grouping = -1, .order = -1};
    fg_options_parse_io(&command, argc, argv, options, &options->io);
    check_options(options);
    if (options->format != FORMAT_DOT)
        options->style.format = options->format;
    if (options->format == FG_GRID_TEXT)
        options->style.width = fg_screen_width(options->io.output);
    options->folded.keeps_windows = options->explains && !options->is_live;

    struct fg_top_options *top = &options->top;
    top->view = view_of(options);
    set_defaults(options);
    top->order = options->order;
    top->grouping = FG_MAX(options->grouping, 0);
    top->files = options->io.inputs;
    top->file_count = options->io.input_count;
    top->source_folders = options->source_folders.items;
    top->source_folder_count = options->source_folders.count;
}

static int report_no_match(const struct options *options, bool may_be_small)
{
    fg_log(&options->io.log, "--%s: no function matches '%s'%s", options->peek ? "peek" : "list",
           fg_pattern_text(options->top.pattern), may_be_small ? " and reaches --min" : "");
    return FG_EXIT_NEGATIVE;
}

/* These two return the exit status. */

static int write_table(const struct options *options, const struct fg_profile *profile,
                       struct fg_output *output, struct fg_error *error)
{
    FG_AUTO_GRID struct fg_grid *grid = fg_top_tabulate(profile, &options->top, error);
    if (!grid)
        return FG_EXIT_TROUBLE;
    if (options->top.pattern && fg_grid_row_count(grid) == 0)
        return report_no_match(options, options->top.minimum > 0);
    fg_grid_write(grid, fg_profile_facts(profile), options->style, output, &options->io.log);
    return FG_EXIT_DONE;
}

static int write_graph(const struct options *options, const struct fg_profile *profile,
                       struct fg_output *output, struct fg_error *error)
{
    FG_CLEANUP(fg_call_graph_deinit) struct fg_call_graph graph = {0};
    FG_CLEANUP(fg_top_deinit) struct fg_top top;
    if (!fg_top_init(&top, profile, &options->top, error) ||
        !fg_top_call_graph(&top, &graph, error))
        return FG_EXIT_TROUBLE;
    if (options->peek && graph.total == 0)
        return report_no_match(options, false);
    fg_write_dot(&top, &graph, output);
    return FG_EXIT_DONE;
}

static int show_once(struct options *options, struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output =
        fg_output_open(options->io.output, FG_OUTPUT_ATOMIC, error);
    FG_AUTO_PROFILE struct fg_profile *profile =
        output ? fg_folded_load(&options->io, &options->folded, error) : NULL;
    if (!profile)
        return FG_EXIT_TROUBLE;
    int status = options->format == FORMAT_DOT ? write_graph(options, profile, output, error)
                                               : write_table(options, profile, output, error);
    return status != FG_EXIT_DONE || fg_output_finish(output, error) ? status : FG_EXIT_TROUBLE;
}

/* Shows each profile of the stream on `screen`, or else writes it to `output`. */
static bool show_windows(struct options *options, struct fg_input *input, struct fg_screen *screen,
                         struct fg_output *output, struct fg_error *error)
{
    for (bool is_first = true; screen || fg_output_flush(output, error); is_first = false) {
        FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
        enum fg_read status = fg_folded_read_window(profile, input, &options->folded,
                                                    &options->io.log, is_first, error);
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

static int show(struct options *options, struct fg_error *error)
{
    const char *text = options->peek ? options->peek : options->list;
    FG_AUTO_PATTERN struct fg_pattern *pattern =
        text ? fg_pattern_create(fg_span_of(text), options->matching, error) : NULL;
    if (text && !pattern)
        return FG_EXIT_TROUBLE;
    options->top.pattern = pattern;
    if (options->is_live)
        return show_live(options, error) ? FG_EXIT_DONE : FG_EXIT_TROUBLE;
    return show_once(options, error);
}

int main(int argc, char **argv)
{
    struct options options;
    parse_options(argc, argv, &options);
    struct fg_error error = {0};
    int status = show(&options, &error);
    FG_ARRAY_FREE(&options.source_folders);
    return status == FG_EXIT_TROUBLE ? fg_report(&error) : fg_finish(status);
}
