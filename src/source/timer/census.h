/* What /proc says of the command's family when the recording ends: a check on the agents. */
#ifndef FG_SOURCE_TIMER_CENSUS_H
#define FG_SOURCE_TIMER_CENSUS_H

#include "tracker.h"

/* Tells of the members that no agent has spoken for, and returns the CPU time that all have used,
 * sampled or not, in nanoseconds. */
uint64_t fg_timer_cpu_time(struct fg_tracker *tracker, pid_t command);

#endif
