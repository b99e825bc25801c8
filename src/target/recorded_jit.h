/* Finds the perf map and the jitdump file that a process of a perf.data recording has left. */
#ifndef FG_TARGET_RECORDED_JIT_H
#define FG_TARGET_RECORDED_JIT_H

#include "recorded_files.h"

/* `path` is where the process wrote it. Returns a descriptor, or -1. */
int fg_recorded_jit_open(const struct fg_perf_data_facts *recording,
                         const struct fg_symbol_folders *folders, const char *path);

#endif
