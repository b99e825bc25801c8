/* interludes COUNT: so many times, trades bytes with another thread for a while, and then uses
 * 100 ms of CPU time without waiting. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static int requests[2];
static int replies[2];

static void *echoes(void *context)
{
    char byte;
    while (read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1)
        continue;
    return context;
}

static DISTINCT void trades(double seconds)
{
    char byte = 0;
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
            exit(1);
}

static DISTINCT void works(void)
{
    burn_until(thread_seconds() + 0.1);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2 || pipe(requests) != 0 || pipe(replies) != 0 ||
        pthread_create(&thread, NULL, echoes, NULL) != 0)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
        trades(0.25 + drand48() / 10);
        works();
    }
    return 0;
}
