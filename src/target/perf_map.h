/* A process's perf-PID.map: lines of "START SIZE NAME", followed as the file grows, is rewritten or
 * is replaced. The lines have no times, so each gets the bounds within which it appeared. */
#ifndef FG_TARGET_PERF_MAP_H
#define FG_TARGET_PERF_MAP_H

#include "code_table.h"
#include "jit_file.h"

struct fg_perf_map {
    char path[32];    /* as the process sees it */
    const char *name; /* within its /tmp */
    struct fg_code_table code;
    const char *problem;    /* why names may be missing, to follow the path; or NULL */
    uint64_t line_count;    /* since reading last began at the top */
    bool has_hidden_buffer; /* its writer holds lines back where they cannot be read */

    struct fg_jit_file file;
    uint64_t file_count;      /* how many files have had its name */
    uint64_t size;            /* when it was last read; UINT64_MAX if it must be read again */
    struct timespec modified; /* likewise */
    uint64_t offset;          /* of the first line that has not been taken */
    uint64_t fingerprint;     /* of the file up to `fingerprint_end` */
    uint64_t fingerprint_end;
    uint64_t damage; /* the bytes that were not entries */

    uint64_t check_time;           /* all that was written before this has been read */
    uint64_t unflushed_time;       /* when lines were last seen in the writer's buffer */
    uint64_t hidden_since;         /* what is in a hidden buffer was listed after this */
    bool had_stream;               /* at the last update */
    struct fg_time_bounds arrival; /* of the lines that were read last */
    uint64_t last_start;           /* the address in the last of those */
};

/* The map must not be moved afterwards. */
void fg_perf_map_init(struct fg_perf_map *map, const struct fg_process_handle *process);
void fg_perf_map_deinit(struct fg_perf_map *map);

/* Opens the file that now has the map's name, and takes in whatever is new. The caller may know
 * that the file that was open has not been written between the last update and `quiet_time`. */
void fg_perf_map_update(struct fg_perf_map *map, const struct fg_process_handle *process,
                        uint64_t quiet_time);

/* In place of updates, for a file that nothing writes any more. Takes over `descriptor`, which may
 * be -1. Its lines have no times, so an address that it gives two names is ambiguous. */
void fg_perf_map_read_finished(struct fg_perf_map *map, int descriptor);

/* Whether lines have lately waited in the writer's buffer, so that they come with no write. */
bool fg_perf_map_is_buffered(const struct fg_perf_map *map);

/* Makes the next update read from the top, for a file that is known to have been rewritten. */
void fg_perf_map_rewind(struct fg_perf_map *map);

/* Empties `code`. */
void fg_perf_map_clear(struct fg_perf_map *map);

#endif
