/* Applies --from, --to and --every to the samples on their way to a collector. */
#ifndef FG_FOLD_TIMELINE_H
#define FG_FOLD_TIMELINE_H

#include "collector.h"
#include "windows.h"

/* Makes the collector's sink pass its samples through a timeline. `writer` gets the windows of
 * --every, and is NULL without that option. Detach before the collector is deinitialised. */
void fg_timeline_attach(struct fg_collector *collector, struct fg_window_writer *writer);
void fg_timeline_detach(struct fg_collector *collector);

#endif
