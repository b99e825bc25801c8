/* cycles ROUNDS COUNT_A A_US COUNT_B B_US: in each round, sleeps so many times for so long in one
 * function and then in another. It prints the first one's percentage of the time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

static inline __attribute__((always_inline)) double nap(char **arguments)
{
    struct timespec start;
    struct timespec end;
    useconds_t length = (useconds_t)strtol(arguments[1], NULL, 10);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long count = strtol(arguments[0], NULL, 10); count > 0; count--)
        usleep(length);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static DISTINCT double first(char **argv)
{
    return nap(argv + 2);
}

static DISTINCT double second(char **argv)
{
    return nap(argv + 4);
}

int main(int argc, char **argv)
{
    if (argc != 6 || prctl(PR_SET_TIMERSLACK, 1))
        return 2;
    double in_first = 0;
    double in_second = 0;
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
        in_first += first(argv);
        in_second += second(argv);
    }
    printf("%.0f\n", 100 * in_first / (in_first + in_second));
    return 0;
}
