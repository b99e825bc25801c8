/* ticker [tick]: does five equal stages in every 10 ms of its CPU time, 100 times over, and prints
 * the percentage of a CPU that it got. With an argument it prints the kernel's tick rate instead.
 */
#include <stdio.h>

#include "../../tests/workloads/burn.h"

enum {
    BEATS = 100,
    STAGES = 5
};

#define BEAT_SECONDS 0.01
#define GAP_SECONDS 0.0002

/* The thread's CPU time, which the samplers also go by. Asking the kernel for it invites a switch
 * to another task, so it is carried forward by the wall clock, and asked for only after a gap. */
struct beat_clock {
    double wall;
    double cpu;
};

static double wall_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void work_until(struct beat_clock *clock, double end)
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
    static DISTINCT void name(struct beat_clock *clock, double end) \
    {                                                               \
        work_until(clock, end);                                     \
    }

STAGE(read_input)
STAGE(move_bodies)
STAGE(find_collisions)
STAGE(mix_sound)
STAGE(draw_scene)

static int print_tick_rate(void)
{
    struct timespec tick;
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0)
        return 1;
    printf("%.0f\n", 1e9 / (double)tick.tv_nsec);
    return 0;
}

int main(int argc, char **argv)
{
    static void (*const stages[STAGES])(struct beat_clock *, double) = {
        read_input, move_bodies, find_collisions, mix_sound, draw_scene};
    (void)argv;
    if (argc > 1)
        return print_tick_rate();

    struct beat_clock start = {wall_seconds(), thread_seconds()};
    struct beat_clock clock = start;
    for (int step = 0; step < BEATS * STAGES; step++)
        stages[step % STAGES](&clock, start.cpu + (step + 1) * BEAT_SECONDS / STAGES);
    printf("%.0f\n", 100 * (clock.cpu - start.cpu) / (clock.wall - start.wall));
    return 0;
}
