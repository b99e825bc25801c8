/* idlers COUNT SECONDS [TICK_MS]: so many threads wait for nothing, until the main one has slept
 * that long. With TICK_MS, one more wakes that often, and another moves from one wait to a second
 * at SIGUSR1. It prints "ready" once all have started. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static DISTINCT void *idle(void *unused)
{
    pause();
    return unused;
}

static DISTINCT void *tick(void *milliseconds)
{
    useconds_t period = (useconds_t)(strtod(milliseconds, NULL) * 1e3);
    while (usleep(period) == 0)
        continue;
    return NULL;
}

static DISTINCT void moved(void)
{
    for (;;)
        pause();
}

static DISTINCT void *move(void *signals)
{
    int number;
    if (sigwait(signals, &number) == 0)
        moved();
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4)
        return 2;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_t thread;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            return 1;
    if (argc == 4 && (pthread_create(&thread, NULL, tick, argv[3]) != 0 ||
                      pthread_create(&thread, NULL, move, &signals) != 0))
        return 1;
    puts("ready");
    fflush(stdout);
    return usleep((useconds_t)(strtod(argv[2], NULL) * 1e6)) != 0;
}
