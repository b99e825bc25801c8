/* Samples threads by preempting them on their own CPUs. Call each function with the sampler's lock,
 * unless it says otherwise. */
#ifndef FG_SOURCE_PTRACE_PREEMPTION_H
#define FG_SOURCE_PTRACE_PREEMPTION_H

#include "sample.h"

/* Whether our limits on threads and descriptors leave room for it. This needs no lock. */
bool fg_preemption_fits_limits(void);

/* It lasts as long as the process. Its threads inherit the caller's priority. */
struct fg_preemption *fg_preemption_create(struct fg_sampler *sampler);

/* Whether the thread, as of its last `stat`, is to be sampled in this way. */
bool fg_preemption_is_for(const struct fg_preemption *preemption,
                          const struct fg_polled_thread *thread);

/* The same; and if so, the CPU on which it last ran is sampled for some seconds from now. */
bool fg_preemption_follow(struct fg_preemption *preemption, const struct fg_polled_thread *thread);

/* Leaves the CPU's threads to the rounds for a while, since a real-time thread keeps it busy. That
 * could preempt a thread of ours that holds the lock, and keep it waiting for a second. */
void fg_preemption_avoid(struct fg_preemption *preemption, size_t number);

/* While the rounds sample a steady thread, they soon find any other that wakes. So a CPU is then
 * sampled only briefly after it was last followed. */
void fg_preemption_set_steady(struct fg_preemption *preemption, bool has_steady);

/* Whether all the CPUs that can be sampled are. */
bool fg_preemption_has_every_cpu(const struct fg_preemption *preemption);

/* Replaces the threads that are held up by a stop. Call it periodically, without the lock. */
void fg_preemption_replenish(struct fg_preemption *preemption);

#endif
