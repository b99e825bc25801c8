/* The findings of fg-top --explain, which fg-top(1) defines. */
#ifndef FG_ANALYZE_EXPLAIN_H
#define FG_ANALYZE_EXPLAIN_H

#include "fg/analyze/top.h"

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
};

/* In the order in which they are listed. */
enum fg_hotspot_kind {
    FG_HOTSPOT_WAIT,
    FG_HOTSPOT_PLATEAU,
    FG_HOTSPOT_FLAT, /* there is no plateau; `weight` is the largest self of a frame */
    FG_HOTSPOT_SCATTERED_SELF,
    FG_HOTSPOT_SCATTERED_TOTAL,
    FG_HOTSPOT_WRAPPER,
    FG_HOTSPOT_KIND_COUNT,
};

struct fg_hotspot {
    enum fg_hotspot_kind kind;
    fg_name name;
    fg_weight weight;
    fg_weight widest;    /* a wait's stack, a scattered function's frame, or a wrapped callee */
    fg_weight runnable;  /* the part of a wait that was for a CPU */
    size_t frame_count;  /* of a scattered function */
    fg_node node;        /* the end of a wait's or plateau's path; the callee of a wrapper */
    fg_node first;       /* of a wrapper's chain of frames */
    struct fg_span text; /* the name as it is shown */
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
    enum fg_cpu_usage usage;
    double cpu_seconds; /* this and the next two are 0 if not known */
    double duration;
    double cpus;
    bool is_starved; /* threads were often runnable but had no CPU */
    FG_ARRAY(struct fg_hotspot) hotspots;
    enum fg_precision precision;
    double samples; /* that the precision depends on */
};

/* The profile has some weight. The caller frees `hotspots`. */
struct fg_explanation fg_top_explain(const struct fg_top *top);

/* A step of fg_top_explain: once `running` is set, adds the candidates of kind FG_HOTSPOT_WAIT. */
void fg_find_waits(const struct fg_top *top, struct fg_explanation *explanation);

#endif
