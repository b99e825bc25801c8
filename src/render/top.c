/* Lays out the rows of fg-top's tables. */
#include "fg/render/top.h"

#include "explain.h"
#include "summary.h"

enum {
    INDENT_LIMIT = 64, /* deeper frames line up, and only the DEPTH column shows their nesting */
    PEEK_INDENT = 2,
};

/* The headings of the states are NULL for a profile that has none. */
/* clang-format off */
#define WEIGHT_COLUMNS(blocked, runnable)                     \
    {"SELF", "self"}, {"SELF%", "self_percent"},              \
    {"TOTAL", "total"}, {"TOTAL%", "total_percent"},          \
    {blocked, "total_blocked"}, {runnable, "total_runnable"}, \
    {NULL, "self_blocked"}, {NULL, "self_runnable"}
/* clang-format on */

/* By whether the profile has states. */
static const struct fg_column function_columns[][9] = {
    {WEIGHT_COLUMNS(NULL, NULL), {"FUNCTION", "name", true}},
    {WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"), {"FUNCTION", "name", true}},
};
static const struct fg_column tree_columns[][10] = {
    {WEIGHT_COLUMNS(NULL, NULL), {"DEPTH", "depth"}, {"FUNCTION", "name", true}},
    {WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"), {"DEPTH", "depth"}, {"FUNCTION", "name", true}},
};

static const struct fg_column peek_columns[] = {
    {"ROLE", "role", true},    {"TOTAL", "total"},       {"TOTAL%", "total_percent"},
    {"PART%", "part_percent"}, {NULL, "function", true}, {"FUNCTION", "name", true},
};

static void note_omissions(struct fg_top_writer *writer, struct fg_top_count count,
                           const char *things)
{
    if (count.selected != count.all)
        fg_grid_add_note(writer->grid, "Showing %zu of %zu %s", count.selected, count.all, things);
}

static void add_row(const struct fg_top_writer *writer, const struct fg_top_row *row)
{
    fg_top_add_weight(writer, row->weights.self);
    fg_top_add_weight(writer, row->weights.total);
    const fg_weight waits[] = {row->weights.total_wait.blocked, row->weights.total_wait.runnable,
                               row->weights.self_wait.blocked, row->weights.self_wait.runnable};
    for (size_t i = 0; i < FG_COUNT(waits); i++) {
        if (writer->top->has_unknown_states)
            fg_grid_add_number(writer->grid, "-", NULL);
        else
            fg_grid_add_weight(writer->grid, waits[i], writer->unit);
    }
    if (row->depth > 0)
        fg_grid_add_weight(writer->grid, fg_weight_of(row->depth), NULL);
    fg_grid_add_indented(writer->grid, row->depth > 0 ? FG_MIN(row->depth - 1, INDENT_LIMIT) : 0,
                         fg_top_text(writer->top, row->name));
}

static void write_table(struct fg_top_writer *writer, bool is_tree)
{
    const struct fg_top *top = writer->top;
    struct fg_top_table table = is_tree ? fg_top_tree(top) : fg_top_functions(top);
    if (is_tree)
        fg_top_start_grid(writer, tree_columns[top->has_states], FG_COUNT(*tree_columns));
    else
        fg_top_start_grid(writer, function_columns[top->has_states], FG_COUNT(*function_columns));
    note_omissions(writer, table.count,
                   is_tree ? "frames; see --min, --depth and -n" : "functions");
    for (size_t i = 0; i < table.rows.count; i++)
        add_row(writer, &table.rows.items[i]);
    FG_ARRAY_FREE(&table.rows);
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
    note_omissions(writer, peek.functions, "functions that match");
    note_omissions(writer, peek.calls, "callers and callees");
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
    else
        write_table(&writer, options->view == FG_TOP_TREE);
    fg_buffer_deinit(&writer.text);
    return writer.grid;
}
