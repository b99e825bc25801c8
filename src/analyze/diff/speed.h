/* How much slower the machine was after than before, judged by the code that did not change. */
#ifndef FG_ANALYZE_DIFF_SPEED_H
#define FG_ANALYZE_DIFF_SPEED_H

#include "stacks.h"

struct fg_speed {
    double slowdown;    /* the unchanged code's weight after, over its weight before */
    double variance;    /* of that, over its square */
    double alternative; /* a smaller slowdown that explains the runs nearly as well, or the same */
    double tolerance;   /* how much more than the rest the machine may have slowed a function */
    double beside_dominant; /* if a dominant function was set aside, the share left; else 1 */
};

/* The comparison is of amounts, and all its weights were sampled. */
struct fg_speed fg_estimate_speed(const struct fg_stacks *stacks,
                                  const struct fg_comparison *comparison);

/* The growth against the rest that the machine alone may give the function. */
double fg_speed_allowance(const struct fg_speed *speed, const struct fg_change *change);

/* As fg_diff_compare, with every run brought to the speed of the mean run before. */
void fg_diff_compare_at(const struct fg_diff *diff, const struct fg_speed *speed,
                        struct fg_comparison *comparison);

#endif
