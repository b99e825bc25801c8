/* rhythms MODE SECONDS: work whose timing can fool a sampler that looks from outside. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#define CROWD 1000
#define SMALL_STACK 65536
#define RIVALS 6

static double seconds;

static inline __attribute__((always_inline)) void spin(double duration)
{
    for (double end = thread_seconds() + duration; thread_seconds() < end;)
        for (int round = 0; round < 20000; round++)
            __asm__ volatile("");
}

static pthread_t start(void *(*run)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    if (pthread_create(&thread, &attributes, run, NULL) != 0)
        exit(1);
    pthread_attr_destroy(&attributes);
    return thread;
}

static DISTINCT void *steady(void *unused)
{
    spin(seconds);
    return unused;
}

static DISTINCT void *bursty(void *unused)
{
    while (thread_seconds() < seconds) {
        spin(0.0003);
        usleep(600);
    }
    return unused;
}

/* Equal CPU time for a thread that never sleeps and one that mostly does. */
static void bursts(void)
{
    pthread_t thread = start(bursty);
    steady(NULL);
    pthread_join(thread, NULL);
}

static DISTINCT void *rival(void *unused)
{
    spin(seconds / RIVALS);
    return unused;
}

/* Equal CPU time for one thread alone, and then for several that are all runnable at once. */
static void rivals(void)
{
    pthread_t threads[RIVALS];
    steady(NULL);
    for (int index = 0; index < RIVALS; index++)
        threads[index] = start(rival);
    for (int index = 0; index < RIVALS; index++)
        pthread_join(threads[index], NULL);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static DISTINCT void *latecomer(void *unused)
{
    char byte = 0;
    if (read(STDIN_FILENO, &byte, 1) == 1)
        spin(seconds);
    return unused;
}

/* Among many idle threads, one starts to work when a byte comes. */
static void crowd(void)
{
    pthread_t thread = start(latecomer);
    for (int count = 0; count < CROWD; count++)
        start(idle);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"bursts", bursts}, {"rivals", rivals}, {"crowd", crowd}};
    for (size_t index = 0; argc == 3 && index < sizeof(modes) / sizeof(modes[0]); index++) {
        if (strcmp(argv[1], modes[index].name) == 0) {
            seconds = strtod(argv[2], NULL);
            modes[index].run();
            return 0;
        }
    }
    return 2;
}
