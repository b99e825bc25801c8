/* Lays out the rows of fg-top's tables. */
#include "fg/report/top.h"

#include "explain.h"
#include "fg/analyze/groups.h"
#include "fg/render/summary.h"
#include "listing.h"

enum {
    INDENT_LIMIT = 64, /* deeper frames line up, and only the DEPTH column shows their nesting */
    PEEK_INDENT = 2,
};

/* By whether the profile has states. */
static const struct fg_column function_columns[][9] = {
    {FG_WEIGHT_COLUMNS(NULL, NULL), {"FUNCTION", "name", true}},
    {FG_WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"), {"FUNCTION", "name", true}},
};
static const struct fg_column tree_columns[][10] = {
    {FG_WEIGHT_COLUMNS(NULL, NULL), {"DEPTH", "depth"}, {"FUNCTION", "name", true}},
    {FG_WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"), {"DEPTH", "depth"}, {"FUNCTION", "name", true}},
};

/* clang-format off */
#define GROUP_COLUMNS(heading)                                        \
    {{FG_WEIGHT_COLUMNS(NULL, NULL), {heading, "name", true}},        \
     {FG_WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"), {heading, "name", true}}}
/* clang-format on */

static const struct {
    const char *singular;
    const char *plural;
    struct fg_column columns[2][9];
} groupings[] = {
    [FG_TOP_PER_MODULE] = {"module", "modules", GROUP_COLUMNS("MODULE")},
    [FG_TOP_PER_FILE] = {"file", "files", GROUP_COLUMNS("FILE")},
    [FG_TOP_PER_THREAD] = {"thread", "threads", GROUP_COLUMNS("THREAD")},
    [FG_TOP_PER_PROCESS] = {"process", "processes", GROUP_COLUMNS("PROCESS")},
};

static const struct fg_column peek_columns[] = {
    {"ROLE", "role", true},    {"TOTAL", "total"},       {"TOTAL%", "total_percent"},
    {"PART%", "part_percent"}, {NULL, "function", true}, {"FUNCTION", "name", true},
};

static void add_row(const struct fg_top_writer *writer, const struct fg_top_row *row,
                    struct fg_span name)
{
    fg_top_add_weights(writer, &row->weights);
    if (row->depth > 0)
        fg_grid_add_weight(writer->grid, fg_weight_of(row->depth), NULL);
    fg_grid_add_indented(writer->grid, row->depth > 0 ? FG_MIN(row->depth - 1, INDENT_LIMIT) : 0,
                         name);
}

static void write_table(struct fg_top_writer *writer, bool is_tree)
{
    const struct fg_top *top = writer->top;
    struct fg_top_table table = is_tree ? fg_top_tree(top) : fg_top_functions(top);
    if (is_tree)
        fg_top_start_grid(writer, tree_columns[top->has_states], FG_COUNT(*tree_columns));
    else
        fg_top_start_grid(writer, function_columns[top->has_states], FG_COUNT(*function_columns));
    fg_top_note_omissions(writer, table.count,
                          is_tree ? "frames; see --min, --depth and -n" : "functions");
    for (size_t i = 0; i < table.rows.count; i++)
        add_row(writer, &table.rows.items[i], fg_top_text(top, table.rows.items[i].name));
    FG_ARRAY_FREE(&table.rows);
}

static void write_groups(struct fg_top_writer *writer, struct fg_error *error)
{
    const struct fg_top *top = writer->top;
    enum fg_top_grouping grouping = top->options->grouping;
    FG_CLEANUP(fg_groups_deinit) struct fg_groups groups = {0};
    if (!fg_top_groups(top, &groups, error))
        return;
    fg_top_start_grid(writer, groupings[grouping].columns[top->has_states],
                      FG_COUNT(*groupings->columns));
    if (groups.unknown > 0) {
        fg_add_share(&writer->text, groups.unknown, top->whole);
        fg_grid_add_note(writer->grid, "%s%s ends in frames whose %s is not known",
                         groups.unknown > top->total / 100 ? "Caution: " : "",
                         fg_buffer_text(&writer->text), groupings[grouping].singular);
    }
    fg_top_note_omissions(writer, groups.table.count, groupings[grouping].plural);
    for (size_t i = 0; i < groups.table.rows.count; i++) {
        const struct fg_top_row *row = &groups.table.rows.items[i];
        add_row(writer, row, fg_strings_get(&groups.names, row->name));
    }
}

static void write_peek(struct fg_top_writer *writer, struct fg_error *error)
{
    static const char *const roles[] = {[FG_PEEK_FUNCTION] = "function",
                                        [FG_PEEK_CALLER] = "caller",
                                        [FG_PEEK_SELF] = "self",
                                        [FG_PEEK_CALLEE] = "callee"};
    struct fg_peek peek = {0};
    if (!fg_top_peek(writer->top, &peek, error))
        return;
    fg_top_start_grid(writer, peek_columns, FG_COUNT(peek_columns));
    fg_top_note_omissions(writer, peek.functions, "functions that match");
    fg_top_note_omissions(writer, peek.calls, "callers and callees");
    const struct fg_peek_row *function = peek.rows.items;
    for (size_t i = 0; i < peek.rows.count; i++) {
        const struct fg_peek_row *row = &peek.rows.items[i];
        if (row->role == FG_PEEK_FUNCTION)
            function = row;
        fg_grid_add_text(writer->grid, fg_span_of(roles[row->role]));
        fg_top_add_weight(writer, row->weight);
        fg_grid_add_share(writer->grid, row->weight, function->weight);
        fg_grid_add_text(writer->grid, fg_top_text(writer->top, function->name));
        fg_grid_add_indented(writer->grid, row == function ? 0 : PEEK_INDENT,
                             fg_top_text(writer->top, row->name));
    }
    FG_ARRAY_FREE(&peek.rows);
}

struct fg_grid *fg_top_tabulate(const struct fg_profile *profile,
                                const struct fg_top_options *options, struct fg_error *error)
{
    FG_CLEANUP(fg_top_deinit) struct fg_top top;
    if (!fg_top_init(&top, profile, options, error))
        return NULL;
    struct fg_top_writer writer = {&top, fg_measure_of(profile).unit};
    if (options->view == FG_TOP_PEEK)
        write_peek(&writer, error);
    else if (options->view == FG_TOP_EXPLAIN)
        fg_write_findings(&writer);
    else if (options->view == FG_TOP_GROUPS)
        write_groups(&writer, error);
    else if (options->view == FG_TOP_LISTING)
        fg_write_listing(&writer, error);
    else
        write_table(&writer, options->view == FG_TOP_TREE);
    fg_buffer_deinit(&writer.text);
    return writer.grid;
}
