/* thread_pool SECONDS THREADS: a pool whose threads each sleep for over two seconds between
 * requests of a few milliseconds, beside a main thread that works often. Prints a line of truth. */
#include <pthread.h>
#include <stdatomic.h>

#include "truth.h"

#define REST (2500 * MILLISECOND)

PHASE(serve)
PHASE(dispatch)

static atomic_long served;
static uint64_t seed;
static long end;

static void *work(void *number)
{
    uint64_t random = seed + (uintptr_t)number;
    for (long next = wall_now() + draw(&random, 0, REST); next < end; next += REST) {
        sleep_until(next);
        long clock = cpu_now();
        served += serve(&clock, draw(&random, MILLISECOND, 6 * MILLISECOND));
    }
    sleep_until(end);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    seed = choose_seed();
    end = wall_now() + parse_seconds(argv[1]);
    pthread_t thread;
    for (uintptr_t number = strtoul(argv[2], NULL, 10); number > 0; number--)
        if (pthread_create(&thread, NULL, work, (void *)number) != 0)
            return 1;
    long dispatched = 0;
    while (wall_now() < end) {
        long clock = cpu_now();
        dispatched += dispatch(&clock, 2 * MILLISECOND);
        sleep_until(wall_now() + 6 * MILLISECOND);
    }
    long whole = begin_truth(seed);
    print_share("serve", served, whole);
    print_share("dispatch", dispatched, whole);
    fputc('\n', stderr);
    return 0;
}
