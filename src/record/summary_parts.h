/* What the two files of the summary share. */
#ifndef FG_RECORD_SUMMARY_PARTS_H
#define FG_RECORD_SUMMARY_PARTS_H

#include "run_info.h"
#include "statistics.h"

/* A smaller share is in the first line's figures, but gets no advice. */
#define NOTABLE_PERCENT 1.0

struct fg_summary {
    struct fg_setup setup;
    struct fg_ending ending;
    struct fg_statistics *statistics; /* gets ranked */
    struct fg_target *target;         /* which owns the modules in the statistics */
    uint64_t elapsed;                 /* in nanoseconds, without the pauses */
    uint64_t paused;                  /* the length of those, and of a delay */
};

struct share {
    char text[16];
};

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

/* Only an exact zero is shown as "0%". */
static inline struct share share(uint64_t part, uint64_t whole)
{
    struct share result = {"0%"};
    if (part > 0 && percent(part, whole) < 0.1)
        result = (struct share){"<0.1%"};
    else if (part > 0)
        snprintf(result.text, sizeof(result.text), "%.1f%%", percent(part, whole));
    return result;
}

static inline bool is_perf(const struct fg_summary *summary)
{
    return summary->setup.facts.choice == FG_BACKEND_PERF;
}

static inline bool is_cpu_profile(const struct fg_summary *summary)
{
    return strcmp(summary->setup.facts.unit, "samples") == 0;
}

static inline bool is_attached(const struct fg_summary *summary)
{
    return summary->setup.has_ids || summary->setup.is_wide;
}

/* As --off-cpu and --wall do. */
static inline bool records_waits(const struct fg_summary *summary)
{
    return summary->setup.facts.recorded_time != FG_MODE_CPU;
}

#endif
