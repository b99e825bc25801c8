/* between_ticks COUNT: works for a quarter of each of that many scheduler ticks, from just after
 * the tick, so that no tick finds it running. */
#include "truth.h"

static DISTINCT void work(long end)
{
    while (wall_now() < end)
        compute_briefly();
}

int main(int argc, char **argv)
{
    long tick = tick_length();
    for (long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--) {
        long start = (wall_now() / tick + 1) * tick + tick / 8;
        sleep_until(start);
        work(start + tick / 4);
    }
    return 0;
}
