/* two_wakers SECONDS MICROSECONDS: the main thread waits on a pipe. Each wait is ended by `slow`
 * after three times that much of its CPU time, or, chosen at random, by `quick` after that much. It
 * prints how many waits there were, the percentage of their time that `slow` ended, and the
 * percentage of the main thread's time off its CPU that was in `asks_slow`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

static int requests[2][2];
static int replies[2];
static double unit;
static volatile double reply_time;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static DISTINCT void *answers(void *is_slow)
{
    prctl(PR_SET_NAME, is_slow ? "slow" : "quick");
    char byte;
    while (read(requests[is_slow != NULL][0], &byte, 1) == 1) {
        for (double end = thread_seconds() + (is_slow ? 3 : 1) * unit; thread_seconds() < end;)
            continue;
        reply_time = now();
        if (write(replies[1], &byte, 1) != 1)
            break;
    }
    return NULL;
}

/* Returns the time until the reply, without the wait for a CPU after it. */
static DISTINCT double asks(int whom)
{
    char byte = 0;
    if (write(requests[whom][1], &byte, 1) != 1)
        exit(1);
    double start = now();
    if (read(replies[0], &byte, 1) != 1)
        exit(1);
    return reply_time > start ? reply_time - start : 0;
}

struct times {
    double until_reply;
    double off_cpu;
};

static inline __attribute__((always_inline)) void time_request(int whom, struct times *times)
{
    double before = now() - thread_seconds();
    times->until_reply += asks(whom);
    times->off_cpu += now() - thread_seconds() - before;
}

static DISTINCT void asks_quick(struct times *times)
{
    time_request(0, times);
}

static DISTINCT void asks_slow(struct times *times)
{
    time_request(1, times);
}

int main(int argc, char **argv)
{
    if (argc != 3 || pipe(requests[0]) != 0 || pipe(requests[1]) != 0 || pipe(replies) != 0)
        return 2;
    unit = strtod(argv[2], NULL) / 1e6;
    pthread_t thread;
    pthread_create(&thread, NULL, answers, NULL);
    pthread_create(&thread, NULL, answers, &unit);
    struct times quick = {0};
    struct times slow = {0};
    long count = 0;
    for (double end = now() + strtod(argv[1], NULL); now() < end; count++) {
        if (lrand48() >> 20 & 1)
            asks_slow(&slow);
        else
            asks_quick(&quick);
    }
    printf("%ld %.2f %.2f\n", count,
           100 * slow.until_reply / (quick.until_reply + slow.until_reply),
           100 * slow.off_cpu / (quick.off_cpu + slow.off_cpu));
    return 0;
}
