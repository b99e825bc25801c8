/* The report of fg-diff, and the messages of its gate. */
#ifndef FG_REPORT_DIFF_H
#define FG_REPORT_DIFF_H

#include "fg/analyze/diff.h"
#include "fg/report/grid.h"

/* Writes the first `rows` changes; 0 is all. The caller finishes the output. CSV has no room for
 * the notes, which go to `log`. */
void fg_diff_write_report(const struct fg_comparison *comparison, struct fg_grid_style style,
                          uint64_t rows, struct fg_output *output, const struct fg_log *log);

/* Logs each regression, or why the gate is undecided; nothing if it passed. */
void fg_gate_log(const struct fg_gate *gate, const struct fg_log *log);

#endif
