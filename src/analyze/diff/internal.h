/* What the parts of a comparison share. */
#ifndef FG_ANALYZE_DIFF_INTERNAL_H
#define FG_ANALYZE_DIFF_INTERNAL_H

#include "fg/analyze/diff.h"
#include "fg/analyze/functions.h"
#include "fg/analyze/quality.h"
#include "fg/base/strings.h"

/* A number among the run's facts, or 0. */
static inline double fg_run_fact(const struct fg_diff_run *run, const char *key)
{
    return fg_facts_get_real(fg_profile_facts(run->profile), key);
}

/* What the run's weights are multiplied by before they are added to its side of a differential. */
double fg_run_factor(const struct fg_diff *diff, const struct fg_diff_run *run);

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

/* The next four make stacks equal that differ only in how they were recorded. Each changes the
 * runs in place, and logs what it did. */

/* Drops modules if only some runs have them, or if the runs' commands or sources differ. */
void fg_match_modules(struct fg_diff *diff, const struct fg_log *log);

/* Drops source lines if only some runs have them, or if the options ask for it. */
void fg_match_lines(struct fg_diff *diff, const struct fg_log *log);

/* Drops kernel frames if only some of the runs' sources can see them. */
void fg_match_kernel(struct fg_diff *diff, const struct fg_log *log);

/* Drops process and thread ids that differ, and gives the program one name in every run. */
void fg_match_roots(struct fg_diff *diff, const struct fg_log *log);

#define FG_AUTO_STRINGS FG_CLEANUP(fg_strings_deinit)

static inline bool fg_is_in_set(const struct fg_strings *set, struct fg_span text)
{
    uint32_t id;
    return fg_strings_find(set, text, &id);
}

#define FG_NO_FRAME UINT32_MAX

/* Gives each node the name that `by_node` has for it, which is one of the run's profile. With
 * FG_NO_FRAME the frame is left out, and its callees go to its caller. Where `callers` is given and
 * has a name for the node, a frame of that name goes just before it. All ids change. */
void fg_run_rewrite(struct fg_diff_run *run, const fg_name *by_node, const fg_name *callers);

/* The same, by name: `roots` for the first frame of a stack, and `frames` for the others. */
void fg_run_rename(struct fg_diff_run *run, const fg_name *roots, const fg_name *frames);

/* Each of the profile's names, mapped to itself. The caller frees them. */
fg_name *fg_same_names(const struct fg_profile *profile) FG_ALLOCATOR;

/* The name that the two pieces make together. */
fg_name fg_intern_joined(struct fg_profile *profile, struct fg_span first, struct fg_span second);

#endif
