/* Spending a known amount of CPU time, for workloads. */
#ifndef FG_WORKLOADS_BURN_H
#define FG_WORKLOADS_BURN_H

#include <time.h>

/* Keeps a function in the stack, under its own name: not inlined, cloned or merged with its twin.
 */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Spins in the caller itself until the thread has used `seconds` of CPU time in all. */
static inline __attribute__((always_inline)) void burn_until(double seconds)
{
    while (thread_seconds() < seconds)
        for (int round = 0; round < 100000; round++)
            __asm__ volatile("");
}

static inline __attribute__((always_inline)) void burn(double seconds)
{
    burn_until(thread_seconds() + seconds);
}

#endif
