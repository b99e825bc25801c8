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
    uint64_t elapsed;                 /* in nanoseconds, without the pauses */
    uint64_t paused;                  /* the length of those, and of a delay */
};

/* The samples that the CPU time, measured apart from them, should have given but did not. False if
 * what is sampled is not all of the CPU time, so that there is no telling. */
bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods);

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log);

/* In place of that, for a run that was paused from its start to its end. */
void fg_summary_print_unbegun(const struct fg_summary *summary, const struct fg_log *log);

#endif
