/* metronome BEATS [private]: each beat is exactly 10 ms, of which it sleeps the first 3 in one
 * function and the rest in another. It prints the first's share as it measured it. With a second
 * argument, it first forbids others to look at it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "burn.h"

#define SECOND 1000000000L
#define BEAT (SECOND / 100)

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns for how long it slept. */
static long sleep_until(long end)
{
    long start = now();
    struct timespec time = {end / SECOND, end % SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    return now() - start;
}

static DISTINCT void tick(long beat, long *slept)
{
    *slept += sleep_until(beat + BEAT * 3 / 10);
}

static DISTINCT void tock(long beat, long *slept)
{
    *slept += sleep_until(beat + BEAT);
}

int main(int argc, char **argv)
{
    if (argc < 2 || (argc > 2 && prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) != 0))
        return 2;
    long ticks = 0;
    long tocks = 0;
    long start = now();
    for (long count = 0; count < strtol(argv[1], NULL, 10); count++) {
        tick(start + count * BEAT, &ticks);
        tock(start + count * BEAT, &tocks);
    }
    printf("%.2f\n", 100 * (double)ticks / (double)(ticks + tocks));
    return 0;
}
