#ifndef FG_SOURCE_GENERATED_H
#define FG_SOURCE_GENERATED_H

#include "fg/process/event.h"

/* Whether the process of `sample` now has code with no file at `address`; `map` is then the event
 * that announces it. A source that polls for mappings can be late with one. */
bool fg_find_generated_code(const struct fg_event *sample, uint64_t address, struct fg_event *map);

#endif
