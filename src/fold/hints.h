/* Messages that help the user get more from the next recording. They never change the output. */
#ifndef FG_FOLD_HINTS_H
#define FG_FOLD_HINTS_H

#include "collector.h"
#include "fg/reader/format.h"

/* Logs `note` about the current input, unless it was logged about an earlier one. */
void fg_note_once(struct fg_collector *collector, struct fg_span note);

/* Before an input: warns, once, of an option that selects samples and that `format` lacks. */
void fg_report_ignored_selector(struct fg_collector *collector, const struct fg_format *format);

/* After an input: names the options for threads and frames that had no effect on it, and says how
 * to record what they need. */
void fg_report_ineffective_options(struct fg_collector *collector, const struct fg_format *format);

/* Says what share of the frames had no symbol, by module, and how to get symbols for them. */
void fg_report_unsymbolized(const struct fg_collector *collector);

#endif
