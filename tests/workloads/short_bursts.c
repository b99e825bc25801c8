/* short_bursts SECONDS [LONGEST]: between short sleeps, runs for 10 to LONGEST microseconds (200 by
 * default), partly in `compute` and partly in `call_kernel`, which makes quick system calls. The
 * rest of its time goes to sleeping and waking. Prints its true shares; see truth.h.
 *     gcc -O2 -D_GNU_SOURCE -o short_bursts short_bursts.c && ./short_bursts 4 */
#include <stdbool.h>
#include <unistd.h>

#include "truth.h"

PHASE(compute)

static DISTINCT long call_kernel(long *clock, long duration)
{
    long start = *clock;
    do
        getppid();
    while ((*clock = cpu_now()) < start + duration);
    return *clock - start;
}

int main(int argc, char **argv)
{
    long longest = argc == 3 ? strtol(argv[2], NULL, 10) : 200;
    if (argc < 2 || argc > 3 || longest < 10)
        return 2;
    uint64_t seed = choose_seed();
    uint64_t state = seed;
    long percent = draw(&state, 40, 75);
    /* The order holds for the whole run, so that a bias to either end of a burst adds up. */
    bool computes_first = draw(&state, 0, 1);

    long computing = 0;
    long calling = 0;
    for (long end = wall_now() + parse_seconds(argv[1]); wall_now() < end;) {
        long burst = draw_duration(&state, 10 * MICROSECOND, longest * MICROSECOND);
        long part = burst * percent / 100;
        usleep((useconds_t)draw(&state, 20, 200));
        long clock = cpu_now();
        if (computes_first)
            computing += compute(&clock, part);
        calling += call_kernel(&clock, burst - part);
        if (!computes_first)
            computing += compute(&clock, part);
    }

    long whole = begin_truth(seed);
    print_share("compute", computing, whole);
    print_share("call_kernel", calling, whole);
    fputc('\n', stderr);
    return 0;
}
