/* What the episodes of one group have in common. */
#ifndef FG_ANALYZE_BURSTS_REPEATS_H
#define FG_ANALYZE_BURSTS_REPEATS_H

#include "fg/analyze/bursts.h"

/* In seconds; 0 unless three or more episodes come regularly. An interval may be a few periods
 * long, where an episode was too weak to be found. */
double fg_period_of(const struct fg_burst *group, double window_seconds);

/* If the episodes are of two very different lengths, moves the shorter ones to the group that it
 * returns, which is otherwise empty. The caller frees its episodes. */
struct fg_burst fg_take_shorter_episodes(struct fg_burst *group);

#endif
