/* A flame graph in character cells: explored on a terminal, or printed as plain text. */
#ifndef FG_VIEW_VIEW_H
#define FG_VIEW_VIEW_H

#include "fg/analyze/flame.h"
#include "fg/profile/folded.h"

/* By order; ends with NULL. */
extern const char *const fg_view_order_names[];

struct fg_view_options {
    struct fg_io_options io;
    struct fg_folded_options folded;
    bool is_live; /* every profile of the stream is a window, marked or not */

    /* What is shown at first. Each text may be NULL. */
    const char *search;
    const char *zoom;
    const char *peek;
    enum fg_flame_order order;
    bool matches_case;
    bool is_inverted;
    bool is_upright;
    bool is_relative; /* shares are of what a filter kept, not of the original total */

    /* On a terminal. */
    bool shows_sum;
    bool ignores_mouse;

    /* In text. */
    uint64_t width;
    uint64_t depth; /* 0 is no limit */
    uint64_t function_count;
};

/* Both read the input and return an exit status, and set `error` if that is FG_EXIT_TROUBLE. */

int fg_view_print(struct fg_view_options *options, struct fg_error *error);

/* fg_terminal_prepare has succeeded, and `keyboard` is /dev/tty. The input may still be read after
 * it returns, so the program is to end then. */
int fg_view_explore(const struct fg_view_options *options, int keyboard, struct fg_error *error);

#endif
