/* The call graph of fg-top --format dot: the functions that matter most, and the calls between. */
#ifndef FG_ANALYZE_CALL_GRAPH_H
#define FG_ANALYZE_CALL_GRAPH_H

#include "fg/analyze/top.h"

struct fg_graph_function {
    struct fg_span name; /* without a source line */
    fg_weight self;      /* of a wait, the frame just before the state has it, as in a peek */
    fg_weight total;
    struct fg_wait wait; /* the part of the total */
    bool is_match;
};

struct fg_graph_call {
    fg_weight weight; /* of the stacks that hold it, however many times */
    uint32_t caller;  /* indexes of functions */
    uint32_t callee;
    bool is_indirect; /* in some stack, functions that are left out lie between the two */
};

struct fg_call_graph {
    struct fg_profile *profile;                   /* that the graph is of; it owns the names */
    fg_weight total;                              /* with a pattern, of the stacks that match */
    fg_weight minimum;                            /* of a function's total, and of a call */
    FG_ARRAY(struct fg_graph_function) functions; /* by falling self, and then total */
    FG_ARRAY(struct fg_graph_call) calls;         /* by falling weight */
    size_t function_count;                        /* with those that are left out */
    size_t small_function_count;                  /* of those below the minimum */
    size_t small_call_count;                      /* between the functions kept, but dropped */
};

/* With a pattern, only of the stacks that hold a function that matches. `graph` starts zeroed.
 * Fails as fg_pattern_match does. */
bool fg_top_call_graph(const struct fg_top *top, struct fg_call_graph *graph,
                       struct fg_error *error);
void fg_call_graph_deinit(struct fg_call_graph *graph);

#endif
