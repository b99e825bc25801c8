/* A process's perf-PID.map: lines of "START SIZE NAME", followed as the file grows, is rewritten or
 * is replaced. */
#ifndef FG_TARGET_PERF_MAP_H
#define FG_TARGET_PERF_MAP_H

#include "code_table.h"
#include "process_handle.h"

struct fg_perf_map {
    char path[32];    /* as the process sees it */
    const char *name; /* within its /tmp */
    struct fg_code_table code;
    const char *problem; /* why names may be missing, to follow the path; or NULL */
    uint64_t line_count; /* since reading last began at the top */

    int descriptor;
    struct stat status;   /* when it was last read */
    uint64_t offset;      /* of the first line that has not been taken */
    uint64_t fingerprint; /* of what lies before that */
    uint64_t damage;      /* the bytes that were not entries */
};

/* The map must not be moved afterwards. */
void fg_perf_map_init(struct fg_perf_map *map, const struct fg_process_handle *process);
void fg_perf_map_deinit(struct fg_perf_map *map);

/* Takes in whatever is new. */
void fg_perf_map_update(struct fg_perf_map *map, const struct fg_process_handle *process);

/* Makes the next update read from the top, for a file that is known to have been rewritten. */
void fg_perf_map_rewind(struct fg_perf_map *map);

#endif
