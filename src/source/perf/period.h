/* Random periods for a clock event, and the weights that make its samples unbiased. It makes no
 * system call. Times are in nanoseconds. */
#ifndef FG_SOURCE_PERF_PERIOD_H
#define FG_SOURCE_PERF_PERIOD_H

#include <stdbool.h>
#include <stdint.h>

/* As a floor: asks for a period that suits only a thread that will run for many of them. */
#define FG_STEADY UINT64_MAX

struct fg_periods {
    uint64_t nominal; /* the CPU time that a weight of 1 stands for */
    uint64_t least;   /* the shortest period that may be drawn; at most half the nominal one */
};

/* The floor that a draw really has if `wanted` is asked for. It may be FG_STEADY. */
uint64_t fg_period_floor(struct fg_periods periods, uint64_t wanted);

/* A period whose samples cover all of a thread's CPU time after the first fg_period_floor(). The
 * lower that is, the more samples the kernel takes. `uniform` is a random number in [0, 1). */
uint64_t fg_period_draw(struct fg_periods periods, uint64_t wanted_floor, double uniform);

/* Whether it was drawn with the floor FG_STEADY, or is the nominal one. */
bool fg_period_is_steady(struct fg_periods periods, uint64_t period);

/* The weight, from 0 to 1, of the sample that ends the event's `index`th period, counting from 1.
 * `is_restarted` if the first period began at an arbitrary point of a running thread's life. */
double fg_period_weight(struct fg_periods periods, uint64_t period, uint64_t index,
                        bool is_restarted);

/* Turns weights of up to 1 into samples of equal weight. Zeroed is ready. */
struct fg_thinning {
    double fraction; /* of the sum of the weights so far */
    bool is_ahead;   /* the number kept is that sum rounded up, and not down */
};

/* True with the probability `weight`. The number kept stays within 1 of the sum of the weights. */
bool fg_thinning_keeps(struct fg_thinning *thinning, double weight, double uniform);

#endif
