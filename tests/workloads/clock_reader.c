/* clock_reader SECONDS: reads its own CPU clock after each turn of work, which lasts well under a
 * millisecond. That call takes under 1% of the time, but unlike most it lets the scheduler act. */
#include <stdlib.h>

#include "burn.h"

static volatile unsigned sink;

static DISTINCT void work(void)
{
    for (int count = 0; count < 800000; count++)
        sink++;
}

static DISTINCT double read_clock(void)
{
    double seconds = thread_seconds();
    __asm__ volatile("");
    return seconds;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    double seconds = strtod(argv[1], NULL);
    while (read_clock() < seconds)
        work();
    return 0;
}
