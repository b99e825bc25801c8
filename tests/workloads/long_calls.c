/* long_calls SECONDS: takes turns of random length in its own code and in one system call. It
 * prints the percentage of the scheduler's ticks that found it in the kernel, and their number. It
 * does not time the calls, since samples gather at the reading of a CPU clock. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

static char bytes[1 << 20];

static DISTINCT void call_kernel(size_t size)
{
    if (syscall(SYS_getrandom, bytes, size, 0) != (long)size)
        exit(1);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    for (time_t end = time(NULL) + (argc == 2 ? strtol(argv[1], NULL, 10) : 0); time(NULL) < end;) {
        call_kernel((size_t)random() % sizeof(bytes));
        for (long round = random() % 8000000; round > 0; round--)
            __asm__ volatile("");
    }
    struct rusage usage;
    struct timespec tick;
    getrusage(RUSAGE_SELF, &usage);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    double total = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    printf("%.2f %.0f\n", 100 * seconds_of(usage.ru_stime) / total,
           total * 1e9 / (double)tick.tv_nsec);
    return 0;
}
