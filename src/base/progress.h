/* The percentage of a large file that has been read, shown on a terminal after one second. */
#ifndef FG_BASE_PROGRESS_H
#define FG_BASE_PROGRESS_H

#include "fg/base/log.h"

/* Zeroed shows nothing. */
struct fg_progress {
    FILE *terminal;
    uint64_t size;
    uint64_t next_time;
    bool is_shown;
};

void fg_progress_init(struct fg_progress *progress, const struct fg_log *log, uint64_t size);
void fg_progress_update(struct fg_progress *progress, uint64_t position);
void fg_progress_erase(struct fg_progress *progress);

#endif
