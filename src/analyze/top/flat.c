/* One row for each function. */
#include "subject.h"

static const struct fg_column plain_columns[] = {FG_WEIGHT_COLUMNS(NULL, NULL),
                                                 {"FUNCTION", "name", true}};
static const struct fg_column state_columns[] = {FG_WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"),
                                                 {"FUNCTION", "name", true}};

struct fg_grid *fg_top_functions(const struct fg_subject *subject)
{
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(subject->profile, FG_AFTER);
    /* The root is no function, and has a row only for the stacks with no frames. */
    struct fg_function_weight *root = &functions[fg_profile_name(subject->profile, FG_ROOT)];
    root->total = root->self;
    root->total_wait = root->self_wait;

    FG_AUTO_RANKING struct fg_ranking rows = {0};
    size_t count = fg_subject_rank_functions(subject, functions, NULL, &rows);
    rows.count = fg_subject_limit(subject, rows.count);

    struct fg_grid *grid = fg_subject_start_grid(
        subject, subject->has_states ? state_columns : plain_columns, FG_COUNT(plain_columns));
    fg_note_omissions(grid, rows.count, count, "functions");
    for (size_t i = 0; i < rows.count; i++) {
        fg_subject_add_weights(subject, grid, &functions[rows.items[i].id]);
        fg_grid_add_text(grid, rows.items[i].text);
    }
    return grid;
}
