/* What waits.c assumes of the way in which fg-record pools brief waits. The two share no code, so
 * tests/unit/offcpu/pooling_test.c checks that they agree. */
#ifndef FG_FOLD_POOLING_H
#define FG_FOLD_POOLING_H

#include "fg/base/number.h"

/* A sleep of this length has a sample of its own. */
#define FG_NEVER_POOLED (16 * FG_MILLISECOND)

/* Between two lines of totals, a pool is reported as at least this many samples of one time. */
#define FG_SMALLEST_BATCH 32

#endif
