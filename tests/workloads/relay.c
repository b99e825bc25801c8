/* relay COUNT: each of COUNT threads starts the next. Once the file `go` exists, each in turn takes
 * exactly one page fault in `mark`. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define STACK_SIZE 65536
#define PAUSE_MICROSECONDS 200

struct relay {
    long unstarted;
    sem_t started;
    sem_t turn;
    sem_t marked;
};

static DISTINCT void mark(volatile char *page)
{
    *page = 1;
}

static void *run(void *context);

static void start_next(struct relay *relay)
{
    if (relay->unstarted-- == 0) {
        sem_post(&relay->started);
        return;
    }
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (pthread_create(&thread, &attributes, run, relay) != 0)
        abort();
}

static void *run(void *context)
{
    struct relay *relay = context;
    usleep(PAUSE_MICROSECONDS);
    start_next(relay);
    sem_wait(&relay->turn);
    mark(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    sem_post(&relay->marked);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
    static struct relay relay;
    relay.unstarted = count;
    sem_init(&relay.started, 0, 0);
    sem_init(&relay.turn, 0, 0);
    sem_init(&relay.marked, 0, 0);
    start_next(&relay);
    sem_wait(&relay.started);
    while (access("go", F_OK) != 0)
        usleep(10 * PAUSE_MICROSECONDS);
    for (long index = 0; index < count; index++) {
        sem_post(&relay.turn);
        sem_wait(&relay.marked);
        usleep(PAUSE_MICROSECONDS);
    }
    return 0;
}
