#include "subject.h"

#include "fg/analyze/describe.h"

struct fg_span fg_subject_text(const struct fg_subject *subject, fg_name name)
{
    struct fg_span text = fg_profile_text(subject->profile, name);
    return text.length > 0 ? text : fg_span_of("[nameless]");
}

struct fg_grid *fg_subject_start_grid(const struct fg_subject *subject,
                                      const struct fg_column *columns, size_t column_count)
{
    struct fg_grid *grid = fg_grid_create(columns, column_count);
    FG_AUTO_BUFFER struct fg_buffer measure = {0};
    fg_describe_measure(&measure, subject->profile, fg_measure_of(subject->profile));
    if (subject->original > subject->total)
        fg_add_clause(&measure, subject->options->is_relative ? "shares are of what was kept"
                                                              : "shares are of the original");
    fg_grid_add_note(grid, fg_buffer_span(&measure));

    FG_AUTO_BUFFER struct fg_buffer cautions = {0};
    FG_AUTO_BUFFER struct fg_buffer remarks = {0};
    fg_describe_flaws(&cautions, &remarks, subject->profile, subject->tree);
    if (fg_profile_is_reversed(subject->profile))
        fg_add_clause(&cautions, "The stacks are reversed, so self is that of the outermost frames "
                                 "and callers are shown as callees");
    if (cautions.count > 0) {
        FG_AUTO_FREE char *note = fg_format("Caution: %s", fg_buffer_text(&cautions));
        fg_grid_add_note(grid, fg_span_of(note));
    }
    fg_grid_add_note(grid, fg_buffer_span(&remarks));
    if (subject->total == 0)
        fg_grid_add_note(grid, fg_span_of("No stacks"));
    return grid;
}

void fg_subject_add_weight(const struct fg_subject *subject, struct fg_grid *grid, fg_weight weight)
{
    fg_grid_add_weight(grid, weight, subject->unit);
    fg_grid_add_share(grid, weight, subject->whole);
}

void fg_subject_add_weights(const struct fg_subject *subject, struct fg_grid *grid,
                            const struct fg_function_weight *weights)
{
    fg_subject_add_weight(subject, grid, weights->self);
    fg_subject_add_weight(subject, grid, weights->total);
    const fg_weight waits[] = {weights->total_wait.blocked, weights->total_wait.runnable,
                               weights->self_wait.blocked, weights->self_wait.runnable};
    for (size_t i = 0; i < FG_COUNT(waits); i++) {
        if (subject->has_unknown_states)
            fg_grid_add_number(grid, "-", NULL);
        else
            fg_grid_add_weight(grid, waits[i], subject->unit);
    }
}

size_t fg_subject_limit(const struct fg_subject *subject, size_t count)
{
    return subject->options->rows > 0 ? FG_MIN(count, subject->options->rows) : count;
}

void fg_note_omissions(struct fg_grid *grid, size_t shown, size_t count, const char *things)
{
    if (shown == count)
        return;
    FG_AUTO_FREE char *note = fg_format("Showing %zu of %zu %s", shown, count, things);
    fg_grid_add_note(grid, fg_span_of(note));
}

struct fg_ranked fg_subject_rank(const struct fg_subject *subject, fg_name name, fg_weight self,
                                 fg_weight total)
{
    struct fg_ranked row = {.text = fg_subject_text(subject, name), .id = name};
    if (subject->options->order != FG_TOP_BY_NAME) {
        bool is_by_self = subject->options->order == FG_TOP_BY_SELF;
        row.weights[0] = is_by_self ? self : total;
        row.weights[1] = is_by_self ? total : self;
    }
    return row;
}

size_t fg_subject_rank_functions(const struct fg_subject *subject,
                                 const struct fg_function_weight *functions, const bool *matches,
                                 struct fg_ranking *rows)
{
    size_t count = 0;
    for (fg_name name = 0; name < fg_profile_name_count(subject->profile); name++) {
        const struct fg_function_weight *function = &functions[name];
        if (matches && !matches[name])
            continue;
        count += function->total > 0;
        if (function->total >= subject->minimum)
            FG_ARRAY_PUSH(rows, fg_subject_rank(subject, name, function->self, function->total));
    }
    fg_ranking_sort(rows);
    return count;
}
