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

/* The thread's CPU time as the scheduler's tick counts it: a whole tick for each one that found the
 * thread running. The clock is the kernel's MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_PROF). */
static inline double ticked_seconds(void)
{
    struct timespec time;
    clock_gettime((clockid_t)(~0U << 3 | 4), &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* CPU timers fire only on a tick, and on a loaded machine a thread can run for 50 ms without
 * meeting one. With AWAIT_TICKS, all but the briefest work lasts until it has met its share of
 * ticks, so the timer source is certain to see it. Tests of accuracy are built without it. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
#ifdef AWAIT_TICKS
    double ticked_end = seconds < 0.004 ? 0 : ticked_seconds() + seconds;
#endif
    burn_until(thread_seconds() + seconds);
#ifdef AWAIT_TICKS
    while (ticked_end > 0 && ticked_seconds() < ticked_end)
        for (int round = 0; round < 100000; round++)
            __asm__ volatile("");
#endif
}

#endif
