/* light_pool THREADS: starts that many threads at once. After a while each does a few jobs of 0.2
 * ms of CPU time, with random sleeps between. Prints the milliseconds that were spent in `job`. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

#define JOBS 6
#define MOST_THREADS 1000

static atomic_long spent_microseconds;

static DISTINCT void job(void)
{
    double start = thread_seconds();
    burn_until(start + 0.0002);
    spent_microseconds += (long)((thread_seconds() - start) * 1e6);
}

static void *serve(void *seed)
{
    usleep(300000);
    for (int count = 0; count < JOBS; count++) {
        usleep(rand_r(seed) % 300000);
        job();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    static unsigned seeds[MOST_THREADS];
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (long index = 0; index < count; index++) {
        seeds[index] = (unsigned)index;
        if (pthread_create(&threads[index], NULL, serve, &seeds[index]) != 0)
            return 1;
    }
    for (long index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
    printf("%ld\n", spent_microseconds / 1000);
    return 0;
}
