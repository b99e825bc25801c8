/* The part of the summary on stacks that were truncated, and on frames that have no name. */
#ifndef FG_RECORD_STACK_ADVICE_H
#define FG_RECORD_STACK_ADVICE_H

#include "summary_parts.h"

void fg_advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log);

#endif
