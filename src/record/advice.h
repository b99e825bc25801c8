/* The lines that follow the summary's figures, each a flaw with its remedy. */
#ifndef FG_RECORD_ADVICE_H
#define FG_RECORD_ADVICE_H

#include "summary.h"

/* On time and events that were lost or never sampled. */
void fg_advise_on_coverage(const struct fg_summary *summary, const struct fg_log *log);

/* On stacks that were cut short, and frames that have no name. */
void fg_advise_on_stacks(const struct fg_summary *summary, const struct fg_log *log);

#endif
