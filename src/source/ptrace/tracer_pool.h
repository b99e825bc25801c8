/* The tracer's threads, of which one at a time is the leader. */
#ifndef FG_SOURCE_PTRACE_TRACER_POOL_H
#define FG_SOURCE_PTRACE_TRACER_POOL_H

#include <stdint.h>

#include "fg/base/error.h"

/* The most threads, and so the most stops that can be in progress at once. */
#define FG_TRACER_POOL_LIMIT 1024

struct fg_tracer_pool;

/* Called on the leader, which must call fg_tracer_pool_promote once. False ends the thread. */
typedef bool fg_tracer_pool_work(struct fg_tracer_pool *pool, void *context);

struct fg_tracer_pool *fg_tracer_pool_start(fg_tracer_pool_work *work, void *context,
                                            struct fg_error *error);

/* Makes another thread the leader, and starts one if none is idle. */
void fg_tracer_pool_promote(struct fg_tracer_pool *pool);

/* Call it periodically. If no thread could be started then, the others may all have ended since. */
void fg_tracer_pool_replenish(struct fg_tracer_pool *pool);

/* Makes each thread end once it has finished its current work. */
void fg_tracer_pool_shut_down(struct fg_tracer_pool *pool);

/* After that: waits for the threads until `deadline`, and returns whether all have ended. */
bool fg_tracer_pool_join(struct fg_tracer_pool *pool, uint64_t deadline);

/* All its threads must have ended. */
void fg_tracer_pool_destroy(struct fg_tracer_pool *pool);

#endif
