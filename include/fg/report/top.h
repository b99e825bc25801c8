/* The views of fg-top as tables. */
#ifndef FG_REPORT_TOP_H
#define FG_REPORT_TOP_H

#include "fg/analyze/top.h"
#include "fg/report/grid.h"

/* The table, with notes on what was measured and what is left out. Fails as fg_top_init and
 * the view's own function do. */
struct fg_grid *fg_top_tabulate(const struct fg_profile *profile,
                                const struct fg_top_options *options, struct fg_error *error);

#endif
