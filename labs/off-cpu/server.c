/* Serves the same requests in good health, with a slow database, or with a rare stall, and prints
 * how long they took. */
#include "../../tests/workloads/burn.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REQUESTS = 200,
    REQUESTS_PER_LOG = 50,
    DATABASE_WAIT_MS = 15,
    DISK_WAIT_MS = 400,
};

static double wall_milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Stands for a socket or a disk, whose delays would differ from one machine to the next. */
static inline __attribute__((always_inline)) void wait_for(long milliseconds)
{
    struct timespec left = {.tv_nsec = milliseconds * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

/* Lengths are random so that no step keeps time with the sampler. They average half the factor. */
DISTINCT static void parse_request(void)
{
    burn(0.0054 * drand48());
}

DISTINCT static void query_database(bool is_slow)
{
    burn(0.0018 * drand48());
    if (is_slow)
        wait_for(DATABASE_WAIT_MS);
}

DISTINCT static void render_page(void)
{
    burn(0.0108 * drand48());
}

DISTINCT static void rotate_log(void)
{
    burn(0.003);
    wait_for(DISK_WAIT_MS);
}

DISTINCT static void serve_request(bool is_slow, bool is_log_full)
{
    parse_request();
    query_database(is_slow);
    render_page();
    if (is_log_full)
        rotate_log();
}

static int compare_times(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool is_slow = strcmp(mode, "slow") == 0;
    bool stalls = strcmp(mode, "stall") == 0;
    if (!is_slow && !stalls && strcmp(mode, "healthy") != 0) {
        fputs("usage: server healthy|slow|stall\n", stderr);
        return 2;
    }

    double times[REQUESTS];
    for (int request = 0; request < REQUESTS; request++) {
        double start = wall_milliseconds();
        serve_request(is_slow, stalls && request % REQUESTS_PER_LOG == REQUESTS_PER_LOG / 2);
        times[request] = wall_milliseconds() - start;
    }
    qsort(times, REQUESTS, sizeof *times, compare_times);
    printf("%s: median %.0f ms, 99th percentile %.0f ms\n", mode, times[REQUESTS / 2],
           times[REQUESTS * 99 / 100]);
    return EXIT_SUCCESS;
}
