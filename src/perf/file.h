/* Opens a recording in any of its forms: a file, a stream for a pipe, or a folder of files. */
#ifndef FG_PERF_FILE_H
#define FG_PERF_FILE_H

#include <sys/stat.h>

#include "header.h"

/* Zeroed is closed. */
struct fg_perf_file {
    char *name;         /* for messages */
    struct stat status; /* of what was opened */
    uint64_t created;   /* its date, in nanoseconds since 1970; or 0 */
    struct fg_perf_header header;
    FG_ARRAY(struct fg_perf_stream) streams; /* the file's own, and then the others of a folder */
    struct fg_input *whole;                  /* which the first reads a part of; or NULL */
    struct fg_file_extent records;           /* that part */
    bool is_cut;                             /* perf did not finish it, or its end is missing */
};

/* Reads the header, unless that is among the records. Call fg_perf_file_close either way. */
bool fg_perf_file_open(struct fg_perf_file *file, const char *path, const struct fg_log *log,
                       struct fg_error *error);

/* Reads all the records once more, apart from `streams`, and gives the map events to the build ids.
 * It does nothing for the pipe form. */
void fg_perf_file_note_mappings(struct fg_perf_file *file);

void fg_perf_file_close(struct fg_perf_file *file);

#endif
