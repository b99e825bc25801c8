/* callers THREADS: takes random walks through the call graph that gen_callers.awk wrote. Each
 * thread takes many, to fill its stack with stale frames, and then blocks at the end of one more.
 * It prints its name and that last walk as a folded stack. Then the main thread prints "ready", and
 * walks until it is killed. */
#include "callers.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static sem_t announced;
static struct walk last_walk;

/* It uses next to no stack, so that the stale frames stay. */
static void announce(const struct walk *walk)
{
    last_walk = *walk;
    sem_post(&announced);
}

static DISTINCT void take_walk(unsigned *seed, void (*announcer)(const struct walk *))
{
    struct walk walk = {.choices = (unsigned)rand_r(seed), .announce = announcer};
    function *first = first_layer[(unsigned)rand_r(seed) % first_layer_count];
    first(&walk, 1 + (unsigned)rand_r(seed) % 2000);
    KEEP(first);
}

static void *walk_and_block(void *number)
{
    unsigned seed = (unsigned)(size_t)number;
    for (volatile int round = 0; round <= 50; round++)
        take_walk(&seed, round == 50 ? announce : NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2 || sem_init(&announced, 0, 0) != 0)
        return EXIT_FAILURE;
    for (size_t number = 1; number <= strtoul(argv[1], NULL, 10); number++) {
        pthread_t thread;
        char name[16];
        snprintf(name, sizeof(name), "t%u_", (unsigned)number);
        if (pthread_create(&thread, NULL, walk_and_block, (void *)number) != 0 ||
            pthread_setname_np(thread, name) != 0 || sem_wait(&announced) != 0)
            return EXIT_FAILURE;
        printf("%s", name);
        for (int index = 0; index < last_walk.depth; index++)
            printf(";f%d", last_walk.path[index]);
        printf("\n");
    }
    printf("ready\n");
    fflush(stdout);
    for (unsigned seed = 0;;)
        take_walk(&seed, NULL);
}
