/* What tells folded text from other text whose lines end in numbers. */
#ifndef FG_PROFILE_EVIDENCE_H
#define FG_PROFILE_EVIDENCE_H

#include <stdint.h>

#include "fg/base/span.h"

/* Whether `stack`, a line less its last weight, is one frame that is set in columns or
 * mostly numbers. */
bool fg_is_table_row(struct fg_span stack);

/* Whether so many lines are not stacks that those which are must be accidents. */
bool fg_is_mostly_foreign(uint64_t stack_lines, uint64_t other_lines);

#endif
