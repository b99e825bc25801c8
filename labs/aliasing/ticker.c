/* ticker [RATE]: does five equal stages in every 10 ms of its CPU time, 100 times over. With a
 * rate, it profiles itself as a simple profiler would, at fixed intervals, and prints folded
 * stacks. */
#include <stdio.h>
#include <stdlib.h>

#include "../../tests/workloads/burn.h"

enum {
    CYCLES = 100,
    STAGES = 5
};

#define CYCLE_SECONDS 0.01
#define GAP_SECONDS 0.0002

/* The thread's CPU time, which the samplers also go by. Reading it lets the scheduler preempt the
 * thread, so it is extrapolated from the wall clock, and read again only after a gap. */
struct task_clock {
    double wall;
    double cpu;
};

static double wall_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void work_until(struct task_clock *clock, double end)
{
    while (clock->cpu < end) {
        for (int round = 0; round < 20000; round++)
            __asm__ volatile("");
        double now = wall_seconds();
        double passed = now - clock->wall;
        clock->cpu = passed < GAP_SECONDS ? clock->cpu + passed : thread_seconds();
        clock->wall = now;
    }
}

#define STAGE(name)                                                 \
    static DISTINCT void name(struct task_clock *clock, double end) \
    {                                                               \
        work_until(clock, end);                                     \
    }

STAGE(read_input)
STAGE(move_bodies)
STAGE(find_collisions)
STAGE(mix_sound)
STAGE(draw_scene)

int main(int argc, char **argv)
{
    static void (*const stages[STAGES])(struct task_clock *, double) = {
        read_input, move_bodies, find_collisions, mix_sound, draw_scene};

    static const char *const names[STAGES] = {"read_input", "move_bodies", "find_collisions",
                                              "mix_sound", "draw_scene"};
    double rate = argc > 1 ? strtod(argv[1], NULL) : 0;
    long taken = 0;

    struct task_clock start = {wall_seconds(), thread_seconds()};
    struct task_clock clock = start;
    for (int step = 0; step < CYCLES * STAGES; step++) {
        stages[step % STAGES](&clock, start.cpu + (step + 1) * CYCLE_SECONDS / STAGES);
        /* The first sample is due after half a period. */
        for (; (clock.cpu - start.cpu) * rate >= (double)taken + 0.5; taken++)
            printf("ticker;main;%s 1\n", names[step % STAGES]);
    }
    return 0;
}
