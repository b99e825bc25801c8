/* The call tree, one row for each box of the flame graph. */
#include "subject.h"

/* Deeper frames line up, and the column of depths tells them apart. */
enum {
    DEEPEST_INDENT = 64
};

/* clang-format off */
#define NAME_COLUMNS {"DEPTH", "depth"}, {"FUNCTION", "name", true}
/* clang-format on */

static const struct fg_column plain_columns[] = {FG_WEIGHT_COLUMNS(NULL, NULL), NAME_COLUMNS};
static const struct fg_column state_columns[] = {FG_WEIGHT_COLUMNS("BLOCKED", "RUNNABLE"),
                                                 NAME_COLUMNS};

struct outline {
    const struct fg_subject *subject;
    const struct fg_wait *waits; /* by node, or NULL */
    struct fg_wait *self_waits;  /* likewise */
    struct fg_ranking rows;      /* grouped by parent */
    size_t frame_count;          /* with those that are too small for a row */
};

static struct fg_function_weight weights_of(const struct outline *outline, fg_node node)
{
    struct fg_function_weight weights = {fg_profile_self(outline->subject->profile, node, FG_AFTER),
                                         fg_tree_total(outline->subject->tree, node, FG_AFTER)};
    if (outline->waits) {
        weights.total_wait = outline->waits[node];
        weights.self_wait = outline->self_waits[node];
        weights.self += weights.self_wait.blocked + weights.self_wait.runnable;
    }
    return weights;
}

/* From the leaves down, so that a frame's states are known before the frame is ranked. */
static void collect_rows(struct outline *outline)
{
    const struct fg_subject *subject = outline->subject;
    for (fg_node node = (fg_node)fg_profile_node_count(subject->profile) - 1; node != FG_ROOT;
         node--) {
        fg_node parent = fg_profile_parent(subject->profile, node);
        if (outline->waits && fg_subject_is_state(subject, node)) {
            outline->self_waits[parent].blocked += outline->waits[node].blocked;
            outline->self_waits[parent].runnable += outline->waits[node].runnable;
            continue;
        }
        outline->frame_count++;
        if (fg_tree_total(subject->tree, node, FG_AFTER) < subject->minimum)
            continue;
        struct fg_function_weight weights = weights_of(outline, node);
        struct fg_ranked row = fg_subject_rank(subject, fg_profile_name(subject->profile, node),
                                               weights.self, weights.total);
        row.group = parent;
        row.id = node;
        FG_ARRAY_PUSH(&outline->rows, row);
    }
    fg_ranking_sort(&outline->rows);
}

static void add_row(const struct fg_subject *subject, struct fg_grid *grid,
                    const struct fg_function_weight *weights, struct fg_span name, size_t depth)
{
    fg_subject_add_weights(subject, grid, weights);
    fg_grid_add_weight(grid, fg_weight_of(depth), NULL);
    fg_grid_add_indented(grid, FG_MIN(depth - 1, DEEPEST_INDENT), name);
}

/* The rows of one frame's callees that are still to come. */
struct level {
    size_t next;
    size_t end;
};

static struct level callees_of(const struct outline *outline, fg_node node)
{
    return (struct level){fg_ranking_find(&outline->rows, node),
                          fg_ranking_find(&outline->rows, node + 1)};
}

/* Returns how many were added. */
static size_t add_rows(const struct outline *outline, struct fg_grid *grid)
{
    const struct fg_subject *subject = outline->subject;
    size_t limit = fg_subject_limit(subject, outline->rows.count);
    size_t shown = 0;
    FG_ARRAY(struct level) path = {0};
    FG_ARRAY_PUSH(&path, callees_of(outline, FG_ROOT));
    while (path.count > 0 && shown < limit) {
        struct level *level = &FG_ARRAY_LAST(&path);
        if (level->next >= FG_MIN(level->end, outline->rows.count)) {
            path.count--;
            continue;
        }
        const struct fg_ranked *row = &outline->rows.items[level->next++];
        struct fg_function_weight weights = weights_of(outline, row->id);
        add_row(subject, grid, &weights, row->text, path.count);
        shown++;
        if (path.count != subject->options->depth)
            FG_ARRAY_PUSH(&path, callees_of(outline, row->id));
    }
    FG_ARRAY_FREE(&path);
    return shown;
}

struct fg_grid *fg_top_tree(const struct fg_subject *subject)
{
    FG_AUTO_FREE struct fg_wait *waits = fg_waits_of(subject->profile);
    FG_AUTO_FREE struct fg_wait *self_waits =
        waits ? fg_allocate(fg_profile_node_count(subject->profile), sizeof(*self_waits)) : NULL;
    struct outline outline = {subject, waits, self_waits};
    collect_rows(&outline);

    struct fg_grid *grid = fg_subject_start_grid(
        subject, subject->has_states ? state_columns : plain_columns, FG_COUNT(plain_columns));
    fg_note_omissions(grid, add_rows(&outline, grid), outline.frame_count,
                      "frames; see --min, --depth and -n");
    struct fg_function_weight root = weights_of(&outline, FG_ROOT);
    root.total = root.self;
    root.total_wait = root.self_wait;
    if (root.self >= subject->minimum)
        add_row(subject, grid, &root,
                fg_subject_text(subject, fg_profile_name(subject->profile, FG_ROOT)), 1);
    fg_ranking_deinit(&outline.rows);
    return grid;
}
