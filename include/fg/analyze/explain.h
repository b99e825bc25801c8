/* The findings of fg-top --explain, which fg-top(1) defines. */
#ifndef FG_ANALYZE_EXPLAIN_H
#define FG_ANALYZE_EXPLAIN_H

#include "fg/analyze/hotspot.h"
#include "fg/analyze/top.h"

#define FG_FINDING_LIMIT 5

enum fg_cpu_usage {
    /* The profile has only running time. */
    FG_USAGE_UNKNOWN, /* it lacks the CPU time or the duration */
    FG_USAGE_SATURATED,
    FG_USAGE_IDLE_OR_KERNEL, /* less than one CPU, but kernel time may not have been sampled */
    FG_USAGE_MOSTLY_IDLE,
    FG_USAGE_PARTLY_IDLE,
    FG_USAGE_ONE_CPU,
    FG_USAGE_SEVERAL_CPUS,
    /* The profile has waits. */
    FG_USAGE_BY_STATE,
    FG_USAGE_UNKNOWN_STATES,
    FG_USAGE_NO_STATES, /* it does not tell them from running time */
};

enum fg_precision {
    FG_PRECISION_UNKNOWN,
    FG_PRECISION_EXACT, /* every event was recorded */
    FG_PRECISION_SAMPLED,
    FG_PRECISION_TIMED_WAITS, /* only the running time was sampled */
};

struct fg_explanation {
    struct fg_wait wait; /* of the whole profile */
    fg_weight running;   /* the rest of it */
    struct fg_idle_threads idle;
    bool is_all_idle; /* no thread did any work, so none is set apart in `idle` */
    enum fg_cpu_usage usage;
    double cpu_seconds; /* this and the next two are 0 if not known */
    double duration;
    double cpus;
    bool is_starved;             /* threads were often runnable but had no CPU */
    struct fg_hotspots hotspots; /* the most important first */
    enum fg_precision precision;
    double samples; /* that the precision depends on */
};

/* The profile has some weight. The caller frees `hotspots`, of which there are at most `limit`. */
struct fg_explanation fg_top_explain(const struct fg_top *top, size_t limit);

#endif
