/* The plans of all processes. The record loop writes the table, and any thread may read it without
 * a lock. It is in shared memory, so a process that is forked later sees the changes too. */
#ifndef FG_LANGUAGE_PLANS_H
#define FG_LANGUAGE_PLANS_H

#include <sys/types.h>

#include "fg/language/plan.h"

struct fg_plans;

struct fg_plans *fg_plans_create(void);
void fg_plans_destroy(struct fg_plans *plans);

/* Copies `plan`, or with NULL removes the process's. False if there is no room for it. */
bool fg_plans_set(struct fg_plans *plans, pid_t pid, const struct fg_language_plan *plan);

/* NULL if the process has none, or `plans` is NULL. */
const struct fg_language_plan *fg_plans_find(const struct fg_plans *plans, pid_t pid);

/* How many processes have one, and a number that changes whenever a plan is set. */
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
