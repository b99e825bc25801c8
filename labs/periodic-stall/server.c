/* A server with one thread that is always busy. Every three seconds it stops serving twice: once to
 * sweep its sessions, on the CPU, and once to wait for a snapshot to reach the disk. */
#include <stdio.h>
#include <time.h>

#define KEEP __attribute__((noinline))

#define SECONDS 13.0
#define PERIOD 3.0
#define SWEEP_SECONDS 0.15
#define SNAPSHOT_NANOSECONDS 200000000

static volatile unsigned long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

KEEP static void parse_request(void)
{
    for (unsigned long i = 0; i < 40000; i++)
        sink += i;
}

KEEP static void render_reply(void)
{
    for (unsigned long i = 0; i < 80000; i++)
        sink ^= i;
}

KEEP static void serve_request(void)
{
    parse_request();
    render_reply();
}

KEEP static void expire_sessions(void)
{
    for (double end = now() + SWEEP_SECONDS; now() < end;)
        for (unsigned long i = 0; i < 100000; i++)
            sink -= i;
}

KEEP static void save_snapshot(void)
{
    nanosleep(&(struct timespec){0, SNAPSHOT_NANOSECONDS}, NULL);
}

int main(void)
{
    double start = now();
    double next_sweep = start + 1.3;
    double next_snapshot = start + 2.6;
    double longest = 0;
    long requests = 0;
    for (double arrival = start; arrival < start + SECONDS; requests++) {
        if (arrival >= next_sweep) {
            expire_sessions();
            next_sweep += PERIOD;
        }
        if (arrival >= next_snapshot) {
            save_snapshot();
            next_snapshot += PERIOD;
        }
        serve_request();
        double end = now();
        longest = end - arrival > longest ? end - arrival : longest;
        arrival = end;
    }
    printf("%ld requests: mean %.2f ms, longest %.0f ms\n", requests,
           1000 * SECONDS / (double)requests, 1000 * longest);
    return 0;
}
