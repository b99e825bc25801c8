/* The figures of fg-top --list: the weight of each source line of the functions that match. */
#ifndef FG_ANALYZE_LISTING_H
#define FG_ANALYZE_LISTING_H

#include "fg/analyze/top.h"
#include "fg/base/strings.h"

struct fg_listed_line {
    struct fg_function_weight weights;
    struct fg_span file; /* as the profile has it; empty if it is not known */
    uint32_t number;     /* 0 if it is not known */
    uint32_t function;   /* its row among the functions */
    bool is_start;       /* it is where the function begins, which is all that V8's profiles give */
};

struct fg_listing {
    struct fg_strings names;       /* by the `name` of a row */
    struct fg_top_table functions; /* whatever lines their frames are at */

    /* By function, file and number. Those with no file come last in their function. */
    FG_ARRAY(struct fg_listed_line) lines;
};

/* `listing` starts zeroed. Fails if the profile has no source lines, and as fg_pattern_match does.
 */
bool fg_top_list(const struct fg_top *top, struct fg_listing *listing, struct fg_error *error);
void fg_listing_deinit(struct fg_listing *listing);

#endif
