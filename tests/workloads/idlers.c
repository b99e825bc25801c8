/* idlers COUNT SECONDS: so many threads wait for nothing, until the main one has slept that long.
 * It prints "ready" once all have been started. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static DISTINCT void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            return 1;
    }
    puts("ready");
    fflush(stdout);
    return usleep((useconds_t)(strtod(argv[2], NULL) * 1e6)) != 0;
}
