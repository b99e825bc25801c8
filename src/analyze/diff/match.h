/* Making the stacks of different recordings meet, where they differ only in how they were taken.
 * Each step changes the runs in place, and logs what it did. */
#ifndef FG_ANALYZE_DIFF_MATCH_H
#define FG_ANALYZE_DIFF_MATCH_H

#include "runs.h"

/* Drops source lines if only some runs have them, or if the options ask for it. */
void fg_match_lines(struct fg_diff *diff, const struct fg_log *log);

/* Drops kernel frames if only some of the runs' sources can see them. */
void fg_match_kernel(struct fg_diff *diff, const struct fg_log *log);

/* Drops process and thread ids that differ, and gives the program one name in every run. */
void fg_match_roots(struct fg_diff *diff, const struct fg_log *log);

#define FG_NO_FRAME UINT32_MAX

/* Gives each node the name that `by_node` has for it, which is one of the run's profile. With
 * FG_NO_FRAME the frame is left out, and its callees go to its caller. Where `callers` is given and
 * has a name for the node, a frame of that name goes just before it. All ids change. */
void fg_run_rewrite(struct fg_diff_run *run, const fg_name *by_node, const fg_name *callers);

/* The same, by name: `roots` for the first frame of a stack, and `frames` for the others. */
void fg_run_rename(struct fg_diff_run *run, const fg_name *roots, const fg_name *frames);

/* Each of the profile's names, mapped to itself. The caller frees them. */
fg_name *fg_same_names(const struct fg_profile *profile) FG_ALLOCATOR;

/* The name that the three pieces make together. */
fg_name fg_intern_joined(struct fg_profile *profile, struct fg_span first, struct fg_span second,
                         struct fg_span third);

#endif
