/* A profile in words, for the head of a picture or a table. Each function adds plain text, which
 * may hold any bytes, or nothing. */
#ifndef FG_ANALYZE_DESCRIBE_H
#define FG_ANALYZE_DESCRIBE_H

#include "fg/profile/tree.h"

/* Adds a dot between clauses, unless `text` is empty, and then `words`. */
void fg_add_clause(struct fg_buffer *text, const char *words);

/* "CPU", "Off-CPU" or "Wall-clock"; NULL unless the weights are time of a known kind. */
const char *fg_time_kind(const struct fg_profile *profile);

/* What was measured, how much of it, and how. */
void fg_describe_measure(struct fg_buffer *text, const struct fg_profile *profile);

/* What the profile is known to lack. */
void fg_describe_cautions(struct fg_buffer *text, const struct fg_profile *profile,
                          const struct fg_tree *tree);

#endif
