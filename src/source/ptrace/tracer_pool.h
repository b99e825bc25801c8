/* Threads of the tracer, which take turns at some work at the times that it chooses. */
#ifndef FG_SOURCE_PTRACE_TRACER_POOL_H
#define FG_SOURCE_PTRACE_TRACER_POOL_H

#include <stddef.h>
#include <stdint.h>

#include "fg/base/error.h"

/* The most threads in a pool, and so the most turns that can be in progress at once. */
#define FG_TRACER_POOL_LIMIT 1024

#define FG_ANY_CPU (-1)

struct fg_tracer_pool;

/* One turn, which may schedule the next and then block for any time. `has_slept` is false if the
 * thread was still busy with an earlier turn when this one became due. False ends the thread. */
typedef bool fg_tracer_pool_work(void *context, bool has_slept);

/* The pool has no thread yet, and lasts as long as the process. Its threads run on `cpu` alone. If
 * `backup_delay` is not 0, a second thread wakes that long after the time of a turn that has not
 * begun. */
struct fg_tracer_pool *fg_tracer_pool_create(int cpu, uint64_t backup_delay,
                                             fg_tracer_pool_work *work, void *context);

/* Sets the time of the next turn, in place of any that has not begun. */
void fg_tracer_pool_schedule(struct fg_tracer_pool *pool, uint64_t time);
void fg_tracer_pool_cancel(struct fg_tracer_pool *pool);

/* Starts threads until `count` are idle. Call it before a turn blocks, and periodically in case
 * that has failed. `error` may be NULL. */
bool fg_tracer_pool_replenish(struct fg_tracer_pool *pool, size_t count, struct fg_error *error);

#endif
