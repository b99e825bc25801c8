/* switcher ROUNDS PAUSE_MS WORK_US: two threads pass a byte to and fro, each working for WORK_US in
 * its turn. Four times on the way, the main thread sleeps for PAUSE_MS. It prints, in microseconds,
 * "LIFETIME PAUSES", the main thread's switches a second, and the microseconds that it waited for a
 * CPU. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "burn.h"

static int there[2];
static int back[2];
static double work;

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static DISTINCT void works(void)
{
    for (double end = microseconds() + work; microseconds() < end;)
        continue;
}

static void *echo(void *unused)
{
    pthread_setname_np(pthread_self(), "echo");
    for (char byte; read(there[0], &byte, 1) == 1;) {
        works();
        if (write(back[1], &byte, 1) != 1)
            abort();
    }
    return unused;
}

static DISTINCT void rallies(long rounds)
{
    for (char byte = 0; rounds-- > 0; works())
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            abort();
}

static DISTINCT double pauses(long milliseconds)
{
    double start = microseconds();
    usleep((useconds_t)milliseconds * 1000);
    return microseconds() - start;
}

static double run_delay(void)
{
    char text[100] = "";
    char *rest = text;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || !fgets(text, sizeof(text), file) || fclose(file) != 0)
        abort();
    strtod(text, &rest);
    return strtod(rest, NULL) / 1e3;
}

int main(int argc, char **argv)
{
    double start = microseconds();
    double delay = run_delay();
    pthread_t thread;
    if (argc != 4)
        return 2;
    work = strtod(argv[3], NULL);
    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, echo, NULL))
        return 2;
    double paused = 0;
    for (int part = 0; part < 4; part++) {
        rallies(strtol(argv[1], NULL, 10) / 4);
        paused += pauses(strtol(argv[2], NULL, 10));
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    double lifetime = microseconds() - start;
    printf("%.0f %.0f %.0f %.0f\n", lifetime, paused,
           (double)(usage.ru_nvcsw + usage.ru_nivcsw) * 1e6 / lifetime, run_delay() - delay);
    return 0;
}
