/* What fg-record prints at the end: one line of figures, and a line for each notable flaw of the
 * profile, with its remedy. */
#ifndef FG_RECORD_SUMMARY_H
#define FG_RECORD_SUMMARY_H

#include "run_info.h"
#include "statistics.h"

struct fg_summary {
    struct fg_setup setup;
    struct fg_ending ending;
    struct fg_statistics *statistics; /* gets ranked */
    struct fg_target *target;         /* which owns the modules in the statistics */
    uint64_t elapsed;                 /* in nanoseconds */
};

/* The samples that the CPU time, measured apart from them, should have given but did not. False if
 * what is sampled is not all of the CPU time, so that there is no telling. */
bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods);

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log);

#endif
