/* The functions that wait, and the threads that woke them. */
#ifndef FG_ANALYZE_TOP_WAITERS_H
#define FG_ANALYZE_TOP_WAITERS_H

#include "fg/analyze/hotspot.h"
#include "waits.h"

/* Adds a candidate for each owner of waits. Idle threads' are left out unless `includes_idle`. */
void fg_find_waiters(const struct fg_waits *waits, bool includes_idle,
                     struct fg_hotspots *hotspots);

/* For one of those candidates. It costs a pass over the tree. */
struct fg_waker fg_find_waker(const struct fg_waits *waits, bool includes_idle,
                              const struct fg_hotspot *waiter);

#endif
