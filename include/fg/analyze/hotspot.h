/* A place in the call tree that fg-top --explain reports, and the idle threads that it does not. */
#ifndef FG_ANALYZE_HOTSPOT_H
#define FG_ANALYZE_HOTSPOT_H

#include "fg/analyze/short_path.h"

enum fg_hotspot_kind {
    FG_HOTSPOT_WAIT,
    FG_HOTSPOT_PLATEAU,
    FG_HOTSPOT_SCATTERED_SELF,
    FG_HOTSPOT_SCATTERED_TOTAL,
    FG_HOTSPOT_FLAT, /* there is no plateau; `weight` is the largest self of a frame */
    FG_HOTSPOT_WRAPPER,
    FG_HOTSPOT_KIND_COUNT,
};

/* Where a plateau's time is spent. */
enum fg_plateau_place {
    FG_IN_FUNCTION,
    FG_IN_KERNEL,
    FG_IN_PAGE_FAULTS,
};

/* The thread and function that ended the largest part of a wait. */
struct fg_waker {
    fg_weight weight; /* 0 if the profile names none */
    struct fg_short_path path;
    fg_weight unended; /* the part of the wait that nothing had woken yet */
};

struct fg_hotspot {
    enum fg_hotspot_kind kind;
    fg_name name;
    fg_weight weight;
    fg_weight widest; /* its widest frame, or a wrapped callee */
    fg_node node;     /* that frame; for time in the kernel, the frame that called it */
    fg_node call;     /* a wait's first frame past the program's own, or FG_ROOT */

    /* A wait's caller, if its other callers are counted apart; the kernel function that has most of
     * a plateau's time; a wrapper's callee. Otherwise 0. */
    fg_name other;

    fg_weight runnable; /* the part of a wait that was for a CPU */
    fg_weight delay;    /* the part that was for a CPU, a lock or the disk */
    fg_weight lock;     /* the part that was for a lock */
    bool is_held_up;    /* the names show a lock or the disk; other waits are counted apart */
    bool is_goroutine;  /* it is parked by Go's scheduler, so the kernel sees no waker */
    struct fg_waker waker;
    enum fg_plateau_place place;
    size_t frame_count; /* of a plateau, a scattered function or a wrapper */

    struct fg_short_path path; /* to `node` */
    struct fg_span text;       /* the name as it is shown */
};

struct fg_hotspots {
    struct fg_hotspot *items;
    size_t count;
    size_t capacity;
};

#define FG_IDLE_NAME_LIMIT 3

/* The sleep of threads that had no work to do. */
struct fg_idle_threads {
    fg_weight weight;
    fg_name names[FG_IDLE_NAME_LIMIT]; /* the heaviest threads, or functions in which they slept */
    size_t name_count;                 /* of all of them */
};

#endif
