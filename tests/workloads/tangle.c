/* tangle SECONDS SEED [main|thread|fiber|shallow] [sleep]: a random call graph whose stacks are
 * some hundreds of KB deep. With `shallow`, a thread calls one leaf directly instead.
 *
 * `main` calls the roots at random. Each root goes down through frames that all roots share, with
 * sizes from 256 bytes to 128 KB, and ends in a leaf of its own: `leaf_N` is only ever under
 * `root_N`. The roots take paths of the same few depths, so nothing in the innermost 64 KB but the
 * leaf tells them apart. A leaf works for between a fraction of a microsecond and a millisecond, or
 * with `sleep` it sometimes sleeps. Each leaf's share of the work is printed, as a percentage. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

#define ROOT_COUNT 4
#define PATH_COUNT 6
#define LONGEST_PATH 12
#define FIBER_STACK ((size_t)4 << 20)

typedef void step(const unsigned char *path);

static double seconds;
static unsigned seed;
static int sleeps;
static unsigned char paths[PATH_COUNT][LONGEST_PATH + 1];
static void (*volatile leaf)(void);
static long rounds;

static step *const steps[4];

/* Each page is touched only if `touched` is set. */
#define STEP(name, size, touched)                                       \
    static DISTINCT void name(const unsigned char *path)                \
    {                                                                   \
        volatile char room[size];                                       \
        for (int place = 0; (touched) && place < (size); place += 4096) \
            room[place] = 0;                                            \
        steps[*path](path + 1);                                         \
        __asm__ volatile("" : : "r"(room) : "memory");                  \
    }

STEP(small, 256, 1)
STEP(medium, 24 << 10, 1)
STEP(large, 128 << 10, 0)

static DISTINCT void bottom(const unsigned char *path)
{
    leaf();
    __asm__ volatile("" : : "r"(path) : "memory");
}

static step *const steps[4] = {bottom, small, medium, large};

#define ROOT(number)                                              \
    static DISTINCT void leaf_##number(void)                      \
    {                                                             \
        if (rounds < 0)                                           \
            usleep((useconds_t)-rounds);                          \
        for (long round = rounds; round > 0; round--)             \
            __asm__ volatile("");                                 \
        __asm__ volatile("");                                     \
    }                                                             \
    static DISTINCT void root_##number(const unsigned char *path) \
    {                                                             \
        leaf = leaf_##number;                                     \
        large(path);                                              \
        leaf = NULL;                                              \
    }

ROOT(0)
ROOT(1)
ROOT(2)
ROOT(3)

static step *const roots[ROOT_COUNT] = {root_0, root_1, root_2, root_3};

/* Brief calls come in runs, so that they have as much of the time as long ones. */
static DISTINCT void *tangle(void *unused)
{
    double work[ROOT_COUNT] = {0};
    double all = 0;
    while (thread_seconds() < seconds) {
        long length = 1L << (7 + rand_r(&seed) % 14);
        for (long done = 0; done < 1L << 20; done += length) {
            /* The later roots are called more often. */
            int root = rand_r(&seed) % ROOT_COUNT;
            root = root > 0 ? root : rand_r(&seed) % ROOT_COUNT;
            rounds = length;
            roots[root](paths[rand_r(&seed) % PATH_COUNT]);
            work[root] += (double)length;
            all += (double)length;
        }
        rounds = -(200 + rand_r(&seed) % 3000);
        if (sleeps)
            roots[rand_r(&seed) % ROOT_COUNT](paths[rand_r(&seed) % PATH_COUNT]);
    }
    for (int root = 0; root < ROOT_COUNT; root++)
        printf("leaf_%d %.2f\n", root, 100 * work[root] / all);
    return unused;
}

static DISTINCT void *stay_shallow(void *unused)
{
    for (rounds = 1L << 20; thread_seconds() < seconds;)
        leaf_0();
    return unused;
}

static void in_fiber(void)
{
    tangle(NULL);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    seconds = strtod(argv[1], NULL);
    seed = (unsigned)strtoul(argv[2], NULL, 10);
    sleeps = strcmp(argv[argc - 1], "sleep") == 0;
    for (int path = 0; path < PATH_COUNT; path++)
        for (int length = rand_r(&seed) % LONGEST_PATH; length-- > 0;)
            paths[path][length] = (unsigned char)"\1\1\2\2\3"[rand_r(&seed) % 5];

    const char *place = argc > 3 ? argv[3] : "";
    if (strcmp(place, "thread") == 0 || strcmp(place, "shallow") == 0) {
        pthread_t thread;
        return pthread_create(&thread, NULL, place[0] == 't' ? tangle : stay_shallow, NULL) ||
               pthread_join(thread, NULL);
    }
    if (strcmp(place, "fiber") == 0) {
        static ucontext_t home;
        static ucontext_t fiber;
        static char stack[FIBER_STACK];
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
        fiber.uc_link = &home;
        makecontext(&fiber, in_fiber, 0);
        return swapcontext(&home, &fiber);
    }
    return tangle(NULL) != NULL;
}
