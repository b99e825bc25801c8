/* stopwatch WINDOWS FRAMES [calls]: reads the clock as fast as it can, under that many frames of
 * 400 bytes; with `calls`, it makes a brief system call before every fourth reading. Any gap
 * between two readings is time that was taken from it. For each tenth of a second, it prints the
 * gaps as a percentage of the time that it was left. */
#include <stdbool.h>
#include <unistd.h>

#include "truth.h"

#define FRAME_BYTES 400
#define WINDOW (SECOND / 10)

/* Far longer than a reading and a call, and shorter than any interrupt. */
#define SHORTEST_GAP 1000

static bool makes_calls;

static DISTINCT void watch(void)
{
    long taken = 0;
    long start = wall_now();
    long last = start;
    for (long reading = 0; last - start < WINDOW; reading++) {
        if (makes_calls && reading % 4 == 0)
            getppid();
        long time = wall_now();
        if (time - last >= SHORTEST_GAP)
            taken += time - last;
        last = time;
    }
    printf("%.4f\n", 100 * (double)taken / (double)(last - start - taken + 1));
}

static DISTINCT void descend(long frames, long windows) /* NOLINT(misc-no-recursion) */
{
    char locals[FRAME_BYTES];
    if (frames > 0)
        descend(frames - 1, windows);
    else
        while (windows-- > 0)
            watch();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    makes_calls = argc > 3;
    descend(strtol(argv[2], NULL, 10), strtol(argv[1], NULL, 10));
    return 0;
}
