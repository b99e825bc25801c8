/* What the views of fg-top share. */
#ifndef FG_ANALYZE_TOP_SUBJECT_H
#define FG_ANALYZE_TOP_SUBJECT_H

#include "fg/analyze/functions.h"
#include "fg/analyze/top.h"
#include "fg/profile/tree.h"

struct fg_subject {
    const struct fg_profile *profile; /* equal stacks are merged, and a state is always a leaf */
    const struct fg_tree *tree;
    const struct fg_top_options *options;
    const uint8_t *roles; /* by name */
    const char *unit;
    fg_weight total;
    fg_weight original; /* before any filter */
    fg_weight whole;    /* what shares are of */
    fg_weight minimum;  /* of a row's total; more than 0 */
    bool has_states;
    bool has_unknown_states; /* there are waits, but another profiler has not told them apart */
};

static inline bool fg_subject_is_state(const struct fg_subject *subject, fg_node node)
{
    return fg_role_is_state(subject->roles[fg_profile_name(subject->profile, node)]);
}

/* The name as it is shown, which is never empty. */
struct fg_span fg_subject_text(const struct fg_subject *subject, fg_name name);

/* A grid with the notes on what was measured and what the profile lacks. */
struct fg_grid *fg_subject_start_grid(const struct fg_subject *subject,
                                      const struct fg_column *columns, size_t column_count);

/* Adds a weight's two cells: its amount and its share. */
void fg_subject_add_weight(const struct fg_subject *subject, struct fg_grid *grid,
                           fg_weight weight);

/* Adds the cells of FG_WEIGHT_COLUMNS. */
void fg_subject_add_weights(const struct fg_subject *subject, struct fg_grid *grid,
                            const struct fg_function_weight *weights);

/* The headings of the states are NULL for a profile that has none. */
/* clang-format off */
#define FG_WEIGHT_COLUMNS(blocked, runnable)                             \
    {"SELF", "self"}, {"SELF%", "self_percent"},                         \
    {"TOTAL", "total"}, {"TOTAL%", "total_percent"},                     \
    {blocked, "total_blocked"}, {runnable, "total_runnable"},            \
    {NULL, "self_blocked"}, {NULL, "self_runnable"}
/* clang-format on */

/* How many of `count` rows may be shown. */
size_t fg_subject_limit(const struct fg_subject *subject, size_t count);

/* Adds a note, unless all are shown. `things` is a plural. */
void fg_note_omissions(struct fg_grid *grid, size_t shown, size_t count, const char *things);

/* A row to be put in order: the greatest weights first, and then by name. */
struct fg_ranked {
    fg_weight weights[2];
    struct fg_span text;
    uint32_t group; /* comes before all else */
    uint32_t id;
};

struct fg_ranking {
    struct fg_ranked *items;
    size_t count;
    size_t capacity;
};

void fg_ranking_sort(struct fg_ranking *ranking);
void fg_ranking_deinit(struct fg_ranking *ranking);
#define FG_AUTO_RANKING FG_CLEANUP(fg_ranking_deinit)

/* In a sorted ranking, the index of the first row whose group is `group` or a later one. */
size_t fg_ranking_find(const struct fg_ranking *ranking, uint32_t group);

/* The row of something called `name`, for the order that the options ask for. */
struct fg_ranked fg_subject_rank(const struct fg_subject *subject, fg_name name, fg_weight self,
                                 fg_weight total);

/* Fills `rows`, in order, with the functions that match and reach the minimum. Returns how many
 * match and have any weight. `matches` is by name, or NULL for all. */
size_t fg_subject_rank_functions(const struct fg_subject *subject,
                                 const struct fg_function_weight *functions, const bool *matches,
                                 struct fg_ranking *rows);

/* The views. Only a peek can fail. */
struct fg_grid *fg_top_functions(const struct fg_subject *subject);
struct fg_grid *fg_top_tree(const struct fg_subject *subject);
struct fg_grid *fg_top_peek(const struct fg_subject *subject, struct fg_error *error);
struct fg_grid *fg_top_explain(const struct fg_subject *subject);

#endif
