/* Finds, on this machine, the files that a perf.data recording refers to. */
#ifndef FG_TARGET_RECORDED_FILES_H
#define FG_TARGET_RECORDED_FILES_H

#include "debug_search.h"
#include "fg/perf/data.h"

/* Loads the file of a map event, or else a debug file that stands for it. Returns NULL; or why
 * there is none, as a static text. */
const char *fg_recorded_file_load(const struct fg_perf_data_facts *recording,
                                  struct fg_debug_places places, const struct fg_event *event,
                                  struct fg_debug_file *file);

/* Whether it was made on a machine of our name, so far as it says. */
bool fg_recorded_on_this_host(const struct fg_perf_data_facts *recording);

/* Whether it names the release of the kernel that is running. */
bool fg_recorded_on_this_release(const struct fg_perf_data_facts *recording);

#endif
