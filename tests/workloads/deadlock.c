/* Two threads take two locks in opposite orders, and never wake. It prints "stuck" just before. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static pthread_mutex_t kiln = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t wheel = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static DISTINCT void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
    abort();
}

static DISTINCT void *kiln_first(void *unused)
{
    take_both(&kiln, &wheel);
    return unused;
}

static DISTINCT void *wheel_first(void *unused)
{
    take_both(&wheel, &kiln);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    pthread_barrier_init(&both_hold_one, NULL, 3);
    if (pthread_create(&threads[0], NULL, kiln_first, NULL) ||
        pthread_create(&threads[1], NULL, wheel_first, NULL))
        return 2;
    pthread_barrier_wait(&both_hold_one);
    puts("stuck");
    fflush(stdout);
    return pthread_join(threads[0], NULL);
}
