/* The clocks, in nanoseconds. */
#ifndef FG_BASE_CLOCK_H
#define FG_BASE_CLOCK_H

#include <time.h>

#include "fg/base/number.h"

static inline uint64_t fg_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * FG_SECOND + (uint64_t)time.tv_nsec;
}

/* 0 if the clock cannot be read, as when it belongs to a process that is gone. */
static inline uint64_t fg_clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? fg_nanoseconds(time) : 0;
}

static inline uint64_t fg_now(void)
{
    return fg_clock_read(CLOCK_MONOTONIC);
}

#endif
