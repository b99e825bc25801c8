/* What the stacks of a profile in windows were doing. An activity is a function in one state:
 * running, blocked or runnable. A stack counts once towards each function on it. Those of a wait
 * end before the kernel, whose frames depend on how the stack was read. */
#ifndef FG_ANALYZE_BURSTS_ACTIVITIES_H
#define FG_ANALYZE_BURSTS_ACTIVITIES_H

#include "fg/analyze/bursts.h"

/* A name's id times FG_ACTIVITY_STATES, plus a state. */
typedef size_t fg_activity;

enum fg_activity_state {
    FG_ACTIVITY_RUNNING,
    FG_ACTIVITY_BLOCKED,
    FG_ACTIVITY_RUNNABLE,
    FG_ACTIVITY_STATES,

    /* Of a stack that ran but is [unsampled]. fg-record reports such time later, in lumps, so it is
     * no activity and is in no total. */
    FG_ACTIVITY_UNPLACED = FG_ACTIVITY_STATES,
};

struct fg_activity_node {
    fg_node code;  /* the last frame of code on its stack, before any "--"; or FG_ROOT */
    fg_node outer; /* for such a frame, the one before it */
    fg_node user;  /* as `code`, but outside the kernel */
    fg_name name;
    uint8_t state;
    bool is_in_kernel;
    bool has_symbol;
    bool is_unsampled;
    bool is_outermost; /* no caller has the same name */
};

struct fg_activities {
    const struct fg_profile *profile;
    struct fg_activity_node *nodes;
    size_t count; /* above every activity */
};

void fg_activities_init(struct fg_activities *activities, const struct fg_profile *profile);
void fg_activities_deinit(struct fg_activities *activities);

/* Goes through the frames of code of the stack that ends at `stack`, innermost first. */
#define FG_FOR_EACH_CODE_FRAME(frame, activities, stack)                      \
    for (fg_node frame = (activities)->nodes[stack].code; (frame) != FG_ROOT; \
         (frame) = (activities)->nodes[frame].outer)

static inline fg_activity fg_activity_at(const struct fg_activities *activities, fg_node frame,
                                         fg_node stack)
{
    return (fg_activity)activities->nodes[frame].name * FG_ACTIVITY_STATES +
           activities->nodes[stack].state;
}

/* By node, whether the stack that ends there counts towards `activity`. The caller frees it. */
bool *fg_stacks_with(const struct fg_activities *activities, fg_activity activity);

/* The weight of some windows. */
struct fg_activity_totals {
    double *by_stack;    /* by node */
    double *by_activity; /* once fg_activity_totals_finish has been called */
    FG_ARRAY(fg_node) stacks;
    double all;
    double running;
    double seconds;
};

void fg_activity_totals_init(struct fg_activity_totals *totals,
                             const struct fg_activities *activities);
void fg_activity_totals_deinit(struct fg_activity_totals *totals);

/* Takes time in proportion to what was added, and not to the size of the profile. */
void fg_activity_totals_clear(struct fg_activity_totals *totals,
                              const struct fg_activities *activities);
void fg_activity_totals_add(struct fg_activity_totals *totals,
                            const struct fg_activities *activities, const struct fg_window *window);
void fg_activity_totals_finish(struct fg_activity_totals *totals,
                               const struct fg_activities *activities);

/* The activity that `more` has most in excess of `less`, if it has a few times as much of it, and
 * at least `least_weight` more. It has no figures yet. */
struct fg_contrast fg_contrast_of(const struct fg_activities *activities,
                                  const struct fg_activity_totals *more,
                                  const struct fg_activity_totals *less, double least_weight,
                                  bool is_running_only);

fg_activity fg_activity_of(const struct fg_activities *activities,
                           const struct fg_contrast *contrast);

/* Sets the shares and levels of a contrast that has its function, if it has one. */
void fg_measure_contrast(struct fg_contrast *contrast, const struct fg_activities *activities,
                         const struct fg_activity_totals *inside,
                         const struct fg_activity_totals *outside);

/* The greatest difference between an activity's shares of the two, from 0 to 1. */
double fg_activity_distance(const struct fg_activities *activities,
                            const struct fg_activity_totals *one,
                            const struct fg_activity_totals *other);

#endif
