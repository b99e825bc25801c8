/* A process's perf-PID.map: lines of "START SIZE NAME", followed as the file grows, is rewritten or
 * is replaced. */
#ifndef FG_SYMBOL_JIT_MAP_FILE_H
#define FG_SYMBOL_JIT_MAP_FILE_H

#include "code_table.h"
#include "target.h"

struct fg_map_file {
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
void fg_map_file_init(struct fg_map_file *map, const struct fg_target *target);
void fg_map_file_deinit(struct fg_map_file *map);

/* Takes in whatever is new. */
void fg_map_file_update(struct fg_map_file *map, const struct fg_target *target);

/* Makes the next update read from the top, for a file that is known to have been rewritten. */
void fg_map_file_rewind(struct fg_map_file *map);

#endif
