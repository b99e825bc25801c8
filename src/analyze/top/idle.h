/* Tells the sleep of idle threads from the waits of threads that did work. */
#ifndef FG_ANALYZE_TOP_IDLE_H
#define FG_ANALYZE_TOP_IDLE_H

#include "fg/analyze/hotspot.h"
#include "waits.h"

/* Gives the waits of idle threads the cause FG_CAUSE_NO_WORK, and sums all that have it. */
struct fg_idle_threads fg_find_idle_threads(struct fg_waits *waits);

#endif
