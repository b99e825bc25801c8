#ifndef FG_ANALYZE_FILTER_REPORT_H
#define FG_ANALYZE_FILTER_REPORT_H

#include "pass.h"

/* Says what a finished pass did that its result does not show. */
void fg_report_pass(const struct pass *pass, bool is_first, const struct fg_log *log);

#endif
