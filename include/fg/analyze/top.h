/* A profile as a table: its functions, its call tree, one function's neighbours, or findings. */
#ifndef FG_ANALYZE_TOP_H
#define FG_ANALYZE_TOP_H

#include "fg/analyze/grid.h"
#include "fg/analyze/pattern.h"

enum fg_top_view {
    FG_TOP_FUNCTIONS,
    FG_TOP_TREE,
    FG_TOP_PEEK,
    FG_TOP_EXPLAIN,
};

enum fg_top_order {
    FG_TOP_BY_SELF,
    FG_TOP_BY_TOTAL,
    FG_TOP_BY_NAME,
};

struct fg_top_options {
    enum fg_top_view view;
    enum fg_top_order order;
    uint64_t rows;              /* 0 is all; for a peek, of each function's callers and callees */
    uint64_t depth;             /* of the tree; 0 is all */
    double minimum;             /* the percentage that a row's total must reach */
    bool is_relative;           /* shares are of what a filter kept, not of the original total */
    struct fg_pattern *pattern; /* for a peek */
};

/* The table, with notes on what was measured and what is left out. `profile` may have no stacks.
 * Fails on a differential. */
struct fg_grid *fg_top_tabulate(const struct fg_profile *profile,
                                const struct fg_top_options *options, struct fg_error *error);

#endif
