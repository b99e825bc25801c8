/* The rows of fg-top: a profile's functions, its call tree, or a function's callers and callees. */
#ifndef FG_ANALYZE_TOP_H
#define FG_ANALYZE_TOP_H

#include "fg/analyze/functions.h"
#include "fg/analyze/pattern.h"
#include "fg/profile/tree.h"

enum fg_top_view {
    FG_TOP_FUNCTIONS,
    FG_TOP_TREE,
    FG_TOP_PEEK,
    FG_TOP_EXPLAIN,
    FG_TOP_GROUPS,
    FG_TOP_LISTING,
    FG_TOP_CALL_GRAPH,
};

enum fg_top_grouping {
    FG_TOP_PER_MODULE,
    FG_TOP_PER_FILE,
    FG_TOP_PER_THREAD,
    FG_TOP_PER_PROCESS,
};

/* The end of a message about a profile that has no source lines. */
#define FG_HOW_TO_GET_LINES                                                                       \
    "record them with fg-record --lines, of code built with -g, or fold another profiler's with " \
    "fg-fold --srcline"

enum fg_top_order {
    FG_TOP_BY_SELF,
    FG_TOP_BY_TOTAL,
    FG_TOP_BY_NAME,
};

struct fg_top_options {
    enum fg_top_view view;
    enum fg_top_order order;
    enum fg_top_grouping grouping;
    uint64_t rows;              /* 0 is all; for a peek, of each function's callers and callees */
    uint64_t depth;             /* of the tree; 0 is all */
    double minimum;             /* the percentage that a row's total must reach */
    bool is_relative;           /* shares are of what a filter kept, not of the original total */
    struct fg_pattern *pattern; /* for a peek or a listing; may narrow a call graph */
    const char *const *files;   /* that were read, for the commands that findings suggest */
    size_t file_count;
    const char *const *source_folders; /* for a listing */
    size_t source_folder_count;
};

/* A profile prepared for the views. */
struct fg_top {
    const struct fg_top_options *options;
    const struct fg_profile *given;   /* as it was loaded, with its time order and its windows */
    const struct fg_profile *profile; /* equal stacks are merged; only a waker follows a state */
    struct fg_profile *copy;          /* owns `profile` if the given one had to be changed */
    struct fg_tree *tree;
    uint8_t *roles; /* by name */
    fg_weight total;
    fg_weight original; /* before any filter */
    fg_weight whole;    /* what shares are of */
    fg_weight minimum;  /* of a row's total; more than 0 */
    bool has_states;
    bool has_unknown_states; /* it has waits, but does not say if they were blocked or runnable */
    bool has_wakers;         /* `given` has "--", and after it the thread that ended a wait */
    bool hides_wakers;       /* `profile` lacks them, as in all views but the tree and findings */
};

/* `profile` may have no stacks. It and `options` outlive `top`, which the caller deinitialises even
 * after a failure. Fails on a differential, and on reversed stacks for all views but the functions,
 * the tree and a peek. */
bool fg_top_init(struct fg_top *top, const struct fg_profile *profile,
                 const struct fg_top_options *options, struct fg_error *error);
void fg_top_deinit(struct fg_top *top);

static inline bool fg_top_is_state(const struct fg_top *top, fg_node node)
{
    return fg_role_is_state(top->roles[fg_profile_name(top->profile, node)]);
}

static inline bool fg_top_starts_waker(const struct fg_top *top, fg_node node)
{
    return top->has_wakers && fg_span_is(fg_node_text(top->profile, node), "--");
}

/* The name as it is sorted and shown, which is never empty. */
struct fg_span fg_top_text(const struct fg_top *top, fg_name name);

/* How many things there are, and how many of them the options select. */
struct fg_top_count {
    size_t selected;
    size_t all;
};

struct fg_top_row {
    struct fg_function_weight weights;
    fg_name name;
    uint32_t depth; /* in a tree, from 1 */
};

/* The caller frees `rows`, here and in a peek. */
struct fg_top_table {
    FG_ARRAY(struct fg_top_row) rows;
    struct fg_top_count count;
};

struct fg_top_table fg_top_functions(const struct fg_top *top);

/* In preorder. Stacks with no frames get a last row, which is not counted. */
struct fg_top_table fg_top_tree(const struct fg_top *top);

/* The order of the rows about one function. */
enum fg_peek_role {
    FG_PEEK_FUNCTION,
    FG_PEEK_CALLER,
    FG_PEEK_SELF,
    FG_PEEK_CALLEE,
};

struct fg_peek_row {
    fg_weight weight;
    fg_name name;
    enum fg_peek_role role;
};

struct fg_peek {
    FG_ARRAY(struct fg_peek_row) rows;
    struct fg_top_count functions;
    struct fg_top_count calls;
};

/* `peek` starts zeroed. Fails as fg_pattern_match does. */
bool fg_top_peek(const struct fg_top *top, struct fg_peek *peek, struct fg_error *error);

#endif
