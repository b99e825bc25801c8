/* caller SECONDS: makes a cheap system call after every few microseconds of work, and prints the
 * percentage of its time that the calls took. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

#define WORK_SECONDS 8e-6

static double wall_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static DISTINCT void work(void)
{
    double end = wall_seconds() + WORK_SECONDS;
    while (wall_seconds() < end)
        continue;
}

static DISTINCT void call_kernel(void)
{
    getppid();
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    enum {
        CALLS = 20000
    };
    double start = thread_seconds();
    for (int count = 0; count < CALLS; count++)
        call_kernel();
    double cost = (thread_seconds() - start) / CALLS;
    double seconds = strtod(argv[1], NULL);
    int calls = CALLS;
    while (thread_seconds() < seconds)
        for (int count = 0; count < 1000; count++, calls++) {
            work();
            call_kernel();
        }
    printf("%.0f\n", 100 * calls * cost / thread_seconds());
    return 0;
}
