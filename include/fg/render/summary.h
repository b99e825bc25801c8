/* The summary at the top of a picture or a table, as plain text that may hold any bytes. */
#ifndef FG_RENDER_SUMMARY_H
#define FG_RENDER_SUMMARY_H

#include "amount.h"
#include "fg/profile/tree.h"

/* Adds a dot between clauses, unless `text` is empty, and then the formatted words. */
void fg_add_clause(struct fg_buffer *text, const char *format, ...) FG_PRINTF(2);

/* What was measured, how much of it, and how. */
void fg_describe_measure(struct fg_buffer *text, const struct fg_profile *profile,
                         struct fg_measure measure);

/* The profile's fg_quality. Reasons not to trust it go to `cautions`, and minor defects to
 * `remarks`. */
void fg_describe_quality(struct fg_buffer *cautions, struct fg_buffer *remarks,
                         const struct fg_profile *profile, const struct fg_tree *tree);

#endif
