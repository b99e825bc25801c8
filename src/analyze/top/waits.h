/* A profile's waits, each with its owner and what it was for. */
#ifndef FG_ANALYZE_TOP_WAITS_H
#define FG_ANALYZE_TOP_WAITS_H

#include "fg/analyze/top.h"
#include "origins.h"

enum fg_wait_cause {
    FG_CAUSE_CPU,
    FG_CAUSE_LOCK,
    FG_CAUSE_DELAY,    /* the disk, a safepoint, or a lock inside a library or the kernel */
    FG_CAUSE_TRANSFER, /* a peer, which may be slow or may just have nothing to say */
    FG_CAUSE_EVENT,    /* a timer, a condition or a poll */
    FG_CAUSE_NO_WORK,
};

/* All the weight that waits on one stack, whatever woke it. */
struct fg_stack_wait {
    fg_weight weight;
    fg_node node; /* its state; if it has none, the "--" before its wakers, or its last frame */
    struct fg_call_site site;
    enum fg_wait_cause cause;
};

struct fg_waits {
    const struct fg_top *top;
    struct fg_frame_class *classes; /* by name */
    FG_ARRAY(struct fg_stack_wait) stacks;
};

/* `top` outlives `waits`. In an off-CPU profile every stack is a wait, with a state or without. */
void fg_waits_init(struct fg_waits *waits, const struct fg_top *top);
void fg_waits_deinit(struct fg_waits *waits);

#endif
