/* mixed_threads SECONDS: six threads at once. Two never sleep, two work on deadlines, and two work
 * in bursts between sleeps. Each kind has two phases. Prints its true shares; see truth.h.
 *     gcc -O2 -D_GNU_SOURCE -pthread -o mixed_threads mixed_threads.c && ./mixed_threads 3 */
#include <pthread.h>

#include "truth.h"

#define KINDS 3
#define THREADS (2 * KINDS)

PHASE(busy_first)
PHASE(busy_second)
PHASE(periodic_first)
PHASE(periodic_second)
PHASE(bursty_first)
PHASE(bursty_second)

struct worker {
    pthread_t thread;
    uint64_t state;
    long end;
    long percent; /* of the first phase */
    long spent[2];
};

typedef long phase_function(long *clock, long duration);

static void work(struct worker *worker, phase_function *first, phase_function *second,
                 long duration)
{
    long part = duration * worker->percent / 100;
    long clock = cpu_now();
    worker->spent[0] += first(&clock, part);
    worker->spent[1] += second(&clock, duration - part);
}

static void *run_busy(void *argument)
{
    struct worker *worker = argument;
    while (wall_now() < worker->end)
        work(worker, busy_first, busy_second,
             draw_duration(&worker->state, 100 * MICROSECOND, 20 * MILLISECOND));
    return NULL;
}

static void *run_periodic(void *argument)
{
    struct worker *worker = argument;
    long period = tick_length() * draw(&worker->state, 1, 4);
    long duration = period * draw(&worker->state, 15, 35) / 100;
    for (long deadline = wall_now(); wall_now() < worker->end; deadline += period) {
        sleep_until(deadline);
        work(worker, periodic_first, periodic_second, duration);
    }
    return NULL;
}

static void *run_bursty(void *argument)
{
    struct worker *worker = argument;
    while (wall_now() < worker->end) {
        sleep_until(wall_now() + draw(&worker->state, 100 * MICROSECOND, MILLISECOND));
        work(worker, bursty_first, bursty_second,
             draw_duration(&worker->state, 50 * MICROSECOND, MILLISECOND));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct {
        void *(*run)(void *);
        const char *phases[2];
    } kinds[KINDS] = {{run_busy, {"busy_first", "busy_second"}},
                      {run_periodic, {"periodic_first", "periodic_second"}},
                      {run_bursty, {"bursty_first", "bursty_second"}}};
    if (argc != 2)
        return 2;
    uint64_t seed = choose_seed();
    uint64_t state = seed;
    long end = wall_now() + parse_seconds(argv[1]);
    struct worker workers[THREADS];
    for (int index = 0; index < THREADS; index++) {
        struct worker *worker = &workers[index];
        *worker = (struct worker){.state = (uint64_t)draw(&state, 0, SECOND), .end = end};
        worker->percent = draw(&state, 25, 75);
        if (pthread_create(&worker->thread, NULL, kinds[index % KINDS].run, worker) != 0)
            exit(1);
    }
    for (int index = 0; index < THREADS; index++)
        pthread_join(workers[index].thread, NULL);

    long whole = begin_truth(seed);
    for (int kind = 0; kind < KINDS; kind++)
        for (int phase = 0; phase < 2; phase++)
            print_share(kinds[kind].phases[phase],
                        workers[kind].spent[phase] + workers[KINDS + kind].spent[phase], whole);
    fputc('\n', stderr);
    return 0;
}
