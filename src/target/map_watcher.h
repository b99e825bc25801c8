/* A thread that reads perf maps as they are written, so that the time of each line is known
 * closely, however far behind the samples are. */
#ifndef FG_TARGET_MAP_WATCHER_H
#define FG_TARGET_MAP_WATCHER_H

#include "perf_map.h"

struct fg_map_watcher;

/* Its thread starts when there is a file to watch. */
struct fg_map_watcher *fg_map_watcher_create(void);
void fg_map_watcher_destroy(struct fg_map_watcher *watcher);

/* Hold the lock to use a watched map or its process, and for the calls below. */
void fg_map_watcher_lock(struct fg_map_watcher *watcher);
void fg_map_watcher_unlock(struct fg_map_watcher *watcher);

/* Updates the map now. If it has a file, it is then kept up to date until it is removed. */
void fg_map_watcher_update(struct fg_map_watcher *watcher, struct fg_perf_map *map,
                           const struct fg_process_handle *process);

/* Spends more CPU time on exact times for a while, since a sample has needed them. */
void fg_map_watcher_hurry(struct fg_map_watcher *watcher);

/* Harmless for a map that is not watched. */
void fg_map_watcher_remove(struct fg_map_watcher *watcher, const struct fg_perf_map *map);

#endif
