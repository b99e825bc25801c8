/* short_threads [SECONDS [THREADS]]: uses so many seconds of CPU time in work, by default
 * DEFAULT_SECONDS, and then runs so many threads of half a millisecond, one after another. */
#include <pthread.h>
#include <stdlib.h>

#include "burn.h"

#ifndef DEFAULT_SECONDS
#define DEFAULT_SECONDS 0.7
#endif

static DISTINCT void work(double seconds)
{
    burn_until(seconds);
}

static void *brief(void *unused)
{
    burn(0.0005);
    return unused;
}

int main(int argc, char **argv)
{
    work(argc > 1 ? strtod(argv[1], NULL) : DEFAULT_SECONDS);
    for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 0; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, brief, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
    return 0;
}
