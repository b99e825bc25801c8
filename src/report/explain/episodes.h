/* The findings that say when a profile in windows was unusual. */
#ifndef FG_REPORT_EXPLAIN_EPISODES_H
#define FG_REPORT_EXPLAIN_EPISODES_H

#include "sentence.h"

/* Adds a row for each of the strongest bursts and gaps, and one for the command to run next.
 * Returns the number of findings, which is at most `limit`. */
size_t fg_write_bursts(struct fg_top_writer *writer, size_t limit);

#endif
