/* waits SECONDS: the main thread runs a quarter of the time, sleeps half and waits on a pipe a
 * quarter. A busy machine stretches these, so it prints the shares that it measured itself, and its
 * lifetime in microseconds: "RUNS SLEEPS READS LIFETIME". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static int requests[2];
static int replies[2];

static double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *answer_late(void *unused)
{
    pthread_setname_np(pthread_self(), "answerer");
    for (double delay; read(requests[0], &delay, sizeof(delay)) == sizeof(delay);) {
        usleep((useconds_t)(delay * 1e6));
        if (write(replies[1], "", 1) != 1)
            abort();
    }
    return unused;
}

static DISTINCT void runs(double seconds)
{
    for (double end = wall_seconds() + seconds; wall_seconds() < end;)
        for (volatile int turn = 0; turn < 2000; turn++)
            continue;
}

static DISTINCT void sleeps(double seconds)
{
    if (usleep((useconds_t)(seconds * 1e6)) != 0)
        abort();
}

static DISTINCT void reads(double seconds)
{
    char reply;
    if (write(requests[1], &seconds, sizeof(seconds)) < 0 || read(replies[0], &reply, 1) != 1)
        abort();
}

int main(int argc, char **argv)
{
    static void (*const phases[])(double) = {runs, sleeps, reads};
    static const double parts[] = {0.25, 0.5, 0.25};
    double start = wall_seconds();
    pthread_t answerer;
    if (argc != 2 || pipe(requests) || pipe(replies) ||
        pthread_create(&answerer, NULL, answer_late, NULL))
        return 2;

    double spent[3] = {0};
    double now = start;
    for (unsigned seed = 1; now < start + strtod(argv[1], NULL);) {
        /* Rounds of 80 to 240 ms, so that no sampling rate keeps step with them. */
        double round = 0.08 + 0.16 * rand_r(&seed) / RAND_MAX;
        for (int phase = 0; phase < 3; phase++) {
            phases[phase](parts[phase] * round);
            double before = now;
            now = wall_seconds();
            spent[phase] += now - before;
        }
    }
    double all = now - start;
    printf("%.2f %.2f %.2f %.0f\n", 100 * spent[0] / all, 100 * spent[1] / all,
           100 * spent[2] / all, all * 1e6);
    return 0;
}
