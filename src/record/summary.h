/* What fg-record prints at the end: one line of figures, and a line for each notable flaw of the
 * profile, with its remedy. */
#ifndef FG_RECORD_SUMMARY_H
#define FG_RECORD_SUMMARY_H

#include "summary_parts.h"

/* The samples that the CPU time, measured apart from them, should have given but did not. False if
 * what is sampled is not all of the CPU time, so that there is no telling. */
bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods);

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log);

/* In place of that, for a run that was paused from its start to its end. */
void fg_summary_print_unbegun(const struct fg_summary *summary, const struct fg_log *log);

#endif
