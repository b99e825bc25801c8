/* Code with no symbols is named by its address, which a new build changes. */
#ifndef FG_ANALYZE_DIFF_MOVED_H
#define FG_ANALYZE_DIFF_MOVED_H

#include "fg/analyze/diff.h"

/* Where one address of a module vanished and another appeared, both beyond noise, makes the
 * findings about all its addresses unknown, and says so in `doubt`. */
void fg_doubt_moved_addresses(struct fg_comparison *comparison);

#endif
