/* The options for threads and frames that an input gave nothing to work on. */
#ifndef FG_FORMAT_UNUSED_H
#define FG_FORMAT_UNUSED_H

#include "format.h"

/* After each input: names those options, and says how to get what they need from its profiler.
 * Each is named once, so that one warning serves a fleet. */
void fg_report_unused_options(struct fg_sink *sink, const struct fg_format *format);

#endif
