/* The messages of fg-filter. */
#ifndef FG_RENDER_FILTER_H
#define FG_RENDER_FILTER_H

#include "fg/analyze/filter.h"

/* After the last fg_filter_apply, which gave `profile`: logs what each step dropped, and the
 * patterns that matched nothing. */
void fg_filter_log(const struct fg_filter *filter, const struct fg_profile *profile,
                   const struct fg_log *log);

#endif
