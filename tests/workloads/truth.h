/* For workloads that measure how they spent their CPU time, and print it as one line on stderr:
 *     truth seed=SEED tick=HZ cpu=SECONDS FUNCTION=PERCENT...
 * A function's percentage includes its callees. The whole is all the CPU time that the kernel
 * charged to the process and its children. FG_SEED in the environment repeats a run's choices.
 * Times are in nanoseconds. */
#ifndef FG_WORKLOADS_TRUTH_H
#define FG_WORKLOADS_TRUTH_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "burn.h"

#define MICROSECOND 1000L
#define MILLISECOND 1000000L
#define SECOND 1000000000L

#define INLINE static inline __attribute__((always_inline))

/* A thread cannot leave its CPU and come back in less. */
#define SHORTEST_SWITCH (3 * MICROSECOND)

INLINE long read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

INLINE long wall_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* The thread's CPU time. Reading that clock is a system call that enters the scheduler, so it would
 * both take time and move preemptions to the phases' ends. The wall clock needs no system call, and
 * runs at the same speed while the thread keeps its CPU. So the kernel is asked only after a gap
 * between two readings in which the thread may have lost it. */
INLINE long cpu_now(void)
{
    static _Thread_local long last_wall, time_off_cpu;
    long wall = wall_now();
    if (wall - last_wall > SHORTEST_SWITCH) {
        long cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        wall = wall_now();
        time_off_cpu = wall - cpu;
    }
    last_wall = wall;
    return wall - time_off_cpu;
}

/* A fraction of SHORTEST_SWITCH. */
INLINE void compute_briefly(void)
{
    for (int round = 0; round < 400; round++)
        __asm__ volatile("");
}

/* Computes for `duration` from `*clock`, which is a reading of cpu_now, and moves that to the end.
 * Returns the time taken. As each phase starts at the last one's end, no time falls between. */
INLINE long spend(long *clock, long duration)
{
    long start = *clock;
    while ((*clock = cpu_now()) < start + duration)
        compute_briefly();
    return *clock - start;
}

/* Defines a function that is `spend` under a name of its own. */
#define PHASE(name)                                       \
    static DISTINCT long name(long *clock, long duration) \
    {                                                     \
        return spend(clock, duration);                    \
    }

INLINE void sleep_until(long wall)
{
    struct timespec time = {wall / SECOND, wall % SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
}

INLINE long parse_seconds(const char *text)
{
    return (long)(strtod(text, NULL) * SECOND);
}

INLINE long tick_length(void)
{
    struct timespec time;
    clock_getres(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_nsec;
}

INLINE uint64_t choose_seed(void)
{
    const char *text = getenv("FG_SEED");
    return text && *text ? strtoull(text, NULL, 10) : (uint64_t)wall_now() % SECOND;
}

/* Uniform, with both ends included. The generator is SplitMix64, and its state starts as a seed. */
INLINE long draw(uint64_t *state, long low, long high)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return low + (long)((bits ^ bits >> 31) % (uint64_t)(high - low + 1));
}

/* Log-uniform: each doubling is as likely as any other. */
INLINE long draw_duration(uint64_t *state, long low, long high)
{
    for (;;) {
        long duration = draw(state, low, high);
        if (draw(state, 1, duration) <= low)
            return duration;
    }
}

/* Of this process, and the descendants that have been waited for. */
INLINE long cpu_with_children(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return read_clock(CLOCK_PROCESS_CPUTIME_ID) +
           (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * SECOND +
           (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * MICROSECOND;
}

/* Starts the line, which the caller ends. Returns the whole, for print_share. */
INLINE long begin_truth(uint64_t seed)
{
    long whole = cpu_with_children();
    static char line[BUFSIZ];
    setvbuf(stderr, line, _IOLBF, sizeof(line));
    fprintf(stderr, "truth seed=%llu tick=%ld cpu=%.4f", (unsigned long long)seed,
            SECOND / tick_length(), (double)whole / SECOND);
    return whole;
}

INLINE void print_share(const char *function, long time, long whole)
{
    fprintf(stderr, " %s=%.2f", function, 100 * (double)time / (double)whole);
}

#endif
