/* The findings that say where the time went. */
#ifndef FG_REPORT_EXPLAIN_PLACES_H
#define FG_REPORT_EXPLAIN_PLACES_H

#include "fg/analyze/explain.h"
#include "sentence.h"

/* Adds a row for each hotspot, and one for the command to run next. */
void fg_write_hotspots(struct fg_top_writer *writer, const struct fg_explanation *explanation);

#endif
