/* stopwatch WINDOWS: reads the clock as fast as it can, under a stack like a server's. Any gap
 * between two readings is time that was taken from it. After each half second it prints the
 * percentage that was taken, and that less the time for which it waited for a CPU. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

#define DEPTH 40
#define FRAME_BYTES 400

#define WINDOW 500000000L

/* Far longer than a reading, and shorter than any interrupt. */
#define SHORTEST_GAP 500

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long time_queued(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (!file || !fgets(line, sizeof(line), file))
        exit(1);
    fclose(file);
    char *rest = line;
    strtol(line, &rest, 10);
    return strtol(rest, NULL, 10);
}

static DISTINCT void watch(void)
{
    long queued = time_queued();
    long start = now();
    long last = start;
    long taken = 0;
    while (last - start < WINDOW) {
        long time = now();
        if (time - last >= SHORTEST_GAP)
            taken += time - last;
        last = time;
    }
    queued = time_queued() - queued;
    printf("%.4f %.4f\n", 100 * (double)taken / (double)(last - start),
           100 * (double)(taken - queued) / (double)(last - start - queued));
    fflush(stdout);
}

static DISTINCT void descend(int depth)
{
    char locals[FRAME_BYTES];
    if (depth > 0)
        descend(depth - 1);
    else
        watch();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        descend(DEPTH);
    return 0;
}
