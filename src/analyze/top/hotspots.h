/* The places in the call tree where running time gathers. */
#ifndef FG_ANALYZE_TOP_HOTSPOTS_H
#define FG_ANALYZE_TOP_HOTSPOTS_H

#include "fg/analyze/hotspot.h"
#include "fg/analyze/top.h"

/* Adds the candidates of every kind but FG_HOTSPOT_WAIT. `waits` is by node, or NULL, and `running`
 * is the weight outside them, which is not 0. */
void fg_find_hotspots(const struct fg_top *top, const struct fg_wait *waits, fg_weight running,
                      struct fg_hotspots *hotspots);

#endif
