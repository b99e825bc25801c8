/* What the parts of a comparison share. */
#ifndef FG_ANALYZE_DIFF_RUNS_H
#define FG_ANALYZE_DIFF_RUNS_H

#include "fg/analyze/diff.h"

struct fg_diff_run {
    struct fg_profile *profile;
    const char *origin;
    enum fg_side side;
    double scale; /* from its own weights to the common unit */
    double total; /* in its own */
};

struct fg_diff {
    struct fg_diff_options options;
    FG_ARRAY(struct fg_diff_run) runs;
    size_t counts[FG_SIDE_COUNT];
    double totals[FG_SIDE_COUNT]; /* of the mean run, in the common unit */
    double baseline; /* what a change in amount is a fraction of: the total before, as measured */
    bool knows_unsampled;    /* every run measured the CPU time that it did not sample */
    bool is_reversed;        /* as it was read; the runs are kept with their roots first */
    struct fg_facts measure; /* the mode, event, unit and rate that all have in common */
};

/* A number among the run's facts, or 0. */
double fg_run_fact(const struct fg_diff_run *run, const char *key);

/* What the run's weights are multiplied by before they are added to its side of a differential. */
double fg_run_factor(const struct fg_diff *diff, const struct fg_diff_run *run);

/* The facts of the differential. `facts` starts empty. */
void fg_diff_facts(const struct fg_diff *diff, struct fg_facts *facts);

/* The nearest weight; one just past the limit if that is passed. */
fg_weight fg_nearest_weight(long double amount);

/* Whether names are compared in another form than they were read in. */
static inline bool fg_diff_renames(struct fg_diff_options options)
{
    return options.strips_addresses || options.merges_generated;
}

/* For each name of `from`, the name in `to` that it is compared under. The caller frees them. */
fg_name *fg_diff_map_names(const struct fg_profile *from, struct fg_diff_options options,
                           struct fg_profile *to);

/* Adds the stacks of the plain profile `from` to one side of `to`, renamed and multiplied. */
bool fg_diff_copy(const struct fg_profile *from, struct fg_diff_options options, double factor,
                  struct fg_profile *to, enum fg_side side, struct fg_error *error);

#endif
