/* flurry ROUNDS: in each round, many sleeps of 20 us and one of 5 ms, which share a system call, a
 * pc and a stack pointer. It prints the microseconds that each kind took: "BRIEF LONG". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static DISTINCT void brief_wait(long *spent)
{
    long start = now();
    usleep(20);
    *spent += now() - start;
}

static DISTINCT void long_wait(long *spent)
{
    long start = now();
    usleep(5000);
    *spent += now() - start;
}

int main(int argc, char **argv)
{
    if (argc != 2 || prctl(PR_SET_TIMERSLACK, 1L, 0L, 0L, 0L) != 0)
        return 2;
    long in_brief = 0;
    long in_long = 0;
    for (long round = 1; round <= strtol(argv[1], NULL, 10); round++) {
        while (in_brief < round * 20000)
            brief_wait(&in_brief);
        long_wait(&in_long);
    }
    printf("%ld %ld\n", in_brief, in_long);
    return 0;
}
