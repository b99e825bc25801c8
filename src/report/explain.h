/* The findings of fg-top --explain, in sentences. */
#ifndef FG_REPORT_EXPLAIN_H
#define FG_REPORT_EXPLAIN_H

#include "top_writer.h"

/* Creates the writer's grid, with a row for each finding. */
void fg_write_findings(struct fg_top_writer *writer);

#endif
