/* Finds and opens the jitdump file of a process. */
#ifndef FG_TARGET_JITDUMP_SEARCH_H
#define FG_TARGET_JITDUMP_SEARCH_H

#include "jitdump.h"

/* Zeroed, it has found nothing. */
struct fg_jitdump_search {
    char *path; /* as the process sees it, once there is one; it may not have been opened */
    uint64_t next_time;
    uint64_t count;
};

void fg_jitdump_search_deinit(struct fg_jitdump_search *search);

/* The pid in the name of a jitdump file, such as "/a/jit-12.dump (deleted)"; or 0. */
pid_t fg_jitdump_pid(struct fg_span path);

/* Gives `dump` the file that the process has mapped, or the problem with it. Does nothing if `dump`
 * has a file, or if the name is for another process. */
void fg_jitdump_open(struct fg_jitdump_search *search, const struct fg_process_handle *process,
                     const struct fg_map_event *mapping, struct fg_jitdump *dump);

/* The same, for a mapping that has not been reported yet. It looks less often as time passes. */
void fg_jitdump_search(struct fg_jitdump_search *search, const struct fg_process_handle *process,
                       struct fg_jitdump *dump);

#endif
