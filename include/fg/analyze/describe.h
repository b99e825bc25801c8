/* A profile in words, for the head of a picture or a table. Each function adds plain text, which
 * may hold any bytes, or nothing. */
#ifndef FG_ANALYZE_DESCRIBE_H
#define FG_ANALYZE_DESCRIBE_H

#include "fg/analyze/units.h"
#include "fg/profile/tree.h"

/* Adds a dot between clauses, unless `text` is empty, and then `words`. */
void fg_add_clause(struct fg_buffer *text, const char *words);

/* "CPU", "off-CPU" or "wall-clock"; NULL unless the weights are time of a known kind. */
const char *fg_time_kind(const struct fg_profile *profile);

/* What was measured, how much of it, and how. */
void fg_describe_measure(struct fg_buffer *text, const struct fg_profile *profile,
                         struct fg_measure measure);

/* What the profile lacks. Reasons not to trust it go to `cautions`: few samples, a missing end, or
 * more than 1% lost, unsampled, truncated, stitched or unnamed. Smaller shares go to `remarks`. */
void fg_describe_flaws(struct fg_buffer *cautions, struct fg_buffer *remarks,
                       const struct fg_profile *profile, const struct fg_tree *tree);

/* The time that a weight stands for; 0 if the facts do not say. */
double fg_seconds_of(const struct fg_facts *facts, double weight);

/* The whole number of samples, about, behind that much running time; 0 if it is not known. */
double fg_running_samples(const struct fg_facts *facts, fg_weight running);

#endif
