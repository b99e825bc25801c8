/* Work that is repeated as often as it can be without taking more than a share of a CPU. */
#ifndef FG_OS_CPU_BUDGET_H
#define FG_OS_CPU_BUDGET_H

#include "fg/base/clock.h"

/* Zeroed is due. */
struct fg_cpu_budget {
    uint64_t due_time;
    uint64_t start; /* on the calling thread's CPU clock */
};

/* Whether it is due. If so, the same thread does it and then calls fg_cpu_budget_end. */
static inline bool fg_cpu_budget_begin(struct fg_cpu_budget *chore, uint64_t now)
{
    if (now < chore->due_time)
        return false;
    chore->start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

/* It is due again after `least_rest`, or later if it would take more than `percent` of a CPU. */
static inline void fg_cpu_budget_end(struct fg_cpu_budget *chore, uint64_t percent,
                                     uint64_t least_rest)
{
    uint64_t cost = fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - chore->start;
    chore->due_time = fg_now() + FG_MAX(cost * (100 - percent) / percent, least_rest);
}

#endif
