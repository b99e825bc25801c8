/* The closing words: one line of figures, and one for each flaw worth mending, with its remedy. */
#ifndef FG_RECORD_SUMMARY_H
#define FG_RECORD_SUMMARY_H

#include "fg/source/source.h"
#include "tally.h"

struct fg_summary {
    struct fg_source_facts facts;
    struct fg_source_totals totals;
    struct fg_tally *tally; /* gets ranked; its modules must still exist */
    uint64_t elapsed;       /* in nanoseconds */
    uint64_t starved_time;  /* an estimate of the wait for a CPU, in a CPU recording */
    enum fg_unwind_method unwind;
    bool has_reader; /* the samples went to a pipe, a socket or a terminal, which may be slow */
    struct fg_scope scope; /* empty for a command that was launched */
};

/* The samples that the CPU time, measured apart from them, should have given but did not. False if
 * what is sampled is not all of the CPU time, so that there is no telling. */
bool fg_summary_unsampled(const struct fg_summary *summary, uint64_t *periods);

void fg_summary_print(const struct fg_summary *summary, const struct fg_log *log);

#endif
