#ifndef FG_SOURCE_FAMILY_H
#define FG_SOURCE_FAMILY_H

#include "fg/base/map.h"
#include "fg/source/launch.h"

/* Sends a signal to a child of ours and to all its living descendants, and wakes any of them that
 * is stopped, which could not act on it otherwise. */
void fg_signal_family(pid_t child, int number);

/* Puts in `pids` the orphans that `launch` has adopted, and their descendants, unless they have
 * ended. */
void fg_add_living_orphans(const struct fg_launch *launch, struct fg_map *pids);

#endif
