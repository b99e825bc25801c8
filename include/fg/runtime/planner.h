/* Makes a process's first plan as soon as the source reports its runtime's file. The record loop
 * makes the same plan, but comes to that event late whenever it is reading a large file's symbols,
 * as it is at the start. Each sample until then would lack its language's frames. */
#ifndef FG_RUNTIME_PLANNER_H
#define FG_RUNTIME_PLANNER_H

#include "fg/language/plans.h"
#include "fg/runtime/options.h"

struct fg_planner;

/* It costs nothing until a runtime is seen. `plans` outlast it. */
struct fg_planner *fg_planner_create(struct fg_plans *plans, struct fg_runtime_options options);
void fg_planner_destroy(struct fg_planner *planner);

/* Takes each event but the samples, on the source's thread, and does not wait. The context is
 * the planner. */
void fg_planner_take(void *context, const struct fg_event *event);

#endif
