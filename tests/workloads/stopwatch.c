/* stopwatch WINDOWS: reads the clock as fast as it can, under a stack like a server's. Any gap
 * between two readings is time that was taken from it. At the end of each half second it prints
 * "gap START END" for each, in seconds, and "window PERCENT" for their sum. */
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

static DISTINCT void watch(void)
{
    static struct {
        long start;
        long end;
    } gaps[WINDOW / SHORTEST_GAP + 1];
    size_t count = 0;
    long start = now();
    long last = start;
    while (last - start < WINDOW) {
        long time = now();
        if (time - last >= SHORTEST_GAP) {
            gaps[count].start = last;
            gaps[count++].end = time;
        }
        last = time;
    }
    long taken = 0;
    for (size_t index = 0; index < count; index++) {
        taken += gaps[index].end - gaps[index].start;
        printf("gap %.7f %.7f\n", (double)gaps[index].start / 1e9, (double)gaps[index].end / 1e9);
    }
    printf("window %.4f\n", 100 * (double)taken / (double)(last - start));
}

static DISTINCT void descend(int depth) /* NOLINT(misc-no-recursion) */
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
