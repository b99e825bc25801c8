/* The plans of all processes. Any thread may read the table without a lock. It is in shared memory,
 * so a process that is forked later sees the changes too. */
#ifndef FG_LANGUAGE_PLANS_H
#define FG_LANGUAGE_PLANS_H

#include <sys/types.h>

#include "fg/language/plan.h"

struct fg_plans;

struct fg_plans *fg_plans_create(void);
void fg_plans_destroy(struct fg_plans *plans);

/* The record loop sets every plan. The planner sets some of them sooner, and one of those counts
 * until the loop has come to the event at which it was set. */
enum fg_plan_author {
    FG_PLANNED_IN_ORDER,
    FG_PLANNED_EARLY,
};

struct fg_plan_change {
    pid_t pid;
    uint64_t time; /* of the event that caused it */
    enum fg_plan_author author;
    const struct fg_language_plan *plan; /* it is copied; NULL removes the process's */
};

void fg_plans_set(struct fg_plans *plans, struct fg_plan_change change);

/* The loop has applied the events up to `time`, so an early plan for one of them is out of date. */
void fg_plans_advance(struct fg_plans *plans, uint64_t time);

/* NULL if the process has none, or `plans` is NULL. */
const struct fg_language_plan *fg_plans_find(const struct fg_plans *plans, pid_t pid);

/* How many processes have one, and a number that changes whenever a plan is set or
 * removed. */
unsigned fg_plans_count(const struct fg_plans *plans);
unsigned fg_plans_generation(const struct fg_plans *plans);

/* An eventfd that is written to when a plan is set or samples become urgent, for the one thread of
 * this process that wants to poll and read it; or -1. */
int fg_plans_descriptor(const struct fg_plans *plans);

/* Whether some runtime reads a process's memory when it names a sample, so that samples should be
 * delivered within milliseconds. */
void fg_plans_set_urgent(struct fg_plans *plans, bool is_urgent);
bool fg_plans_are_urgent(const struct fg_plans *plans);

#endif
