/* deadline_loop sleep|spin tick|random|RATE SECONDS: in each period, works in three phases and then
 * sleeps, or spins in `poll_clock`, until the next deadline. The period is a multiple of the
 * kernel's tick, or anything from 1 to 25 ms, or a multiple of the sampling period at RATE Hz.
 * Prints its true shares; see truth.h.
 *     gcc -O2 -D_GNU_SOURCE -o deadline_loop deadline_loop.c && ./deadline_loop sleep tick 3 */
#include <stdbool.h>
#include <string.h>

#include "truth.h"

#define PHASES 3

PHASE(sense)
PHASE(plan)
PHASE(act)

static DISTINCT long poll_clock(long *clock, long deadline)
{
    long start = *clock;
    while (wall_now() < deadline) {
        compute_briefly();
        *clock = cpu_now();
    }
    return *clock - start;
}

/* A small multiple gives a sampler that keeps step the fewest points of the cycle. */
static long choose_period(uint64_t *state, const char *kind)
{
    if (strcmp(kind, "random") == 0)
        return draw_duration(state, MILLISECOND, 25 * MILLISECOND);
    if (strcmp(kind, "tick") == 0)
        return tick_length() * draw(state, 1, 5);
    long rate = strtol(kind, NULL, 10);
    if (rate <= 0)
        exit(2);
    return SECOND / rate * draw(state, 1, 3);
}

int main(int argc, char **argv)
{
    bool sleeps = argc == 4 && strcmp(argv[1], "sleep") == 0;
    if (!sleeps && (argc != 4 || strcmp(argv[1], "spin") != 0))
        return 2;
    uint64_t seed = choose_seed();
    uint64_t state = seed;
    long period = choose_period(&state, argv[2]);
    long durations[PHASES];
    for (int phase = 0; phase < PHASES; phase++)
        durations[phase] = period * draw(&state, 80, 280) / 1000;

    long spent[PHASES] = {0};
    long polling = 0;
    long end = wall_now() + parse_seconds(argv[3]);
    /* Ticks fall on multiples of their length, so the seed also fixes the offset from them. */
    long deadline = wall_now() / period * period + draw(&state, 0, period);
    long clock = cpu_now();
    while (deadline < end) {
        for (long now = wall_now(); deadline <= now;)
            deadline += period;
        if (sleeps) {
            sleep_until(deadline);
            clock = cpu_now();
        } else {
            polling += poll_clock(&clock, deadline);
        }
        spent[0] += sense(&clock, durations[0]);
        spent[1] += plan(&clock, durations[1]);
        spent[2] += act(&clock, durations[2]);
    }

    long whole = begin_truth(seed);
    fprintf(stderr, " period=%ld", period);
    print_share("sense", spent[0], whole);
    print_share("plan", spent[1], whole);
    print_share("act", spent[2], whole);
    if (!sleeps)
        print_share("poll_clock", polling, whole);
    fputc('\n', stderr);
    return 0;
}
