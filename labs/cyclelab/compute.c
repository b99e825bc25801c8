/* The arithmetic. Each step of a chain needs the result of the one before, so a processor can
 * overlap different chains but never the steps of one. */
#include <time.h>

#include "cyclelab.h"

/* Few enough for the clock to show in a profile, as a few percent. */
enum {
    OPERATIONS_PER_CHECK = 384
};

__attribute__((noinline)) double timing_now_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void compute_worker(struct worker *worker)
{
    int chains = worker->options->chains;
    bool has_integers = worker->options->operation != OPERATION_FLOAT;
    bool has_reals = worker->options->operation != OPERATION_INT;
    int rounds = OPERATIONS_PER_CHECK / chains;
    uint64_t integers[MAX_CHAINS];
    double reals[MAX_CHAINS];
    for (int chain = 0; chain < MAX_CHAINS; chain++) {
        integers[chain] = (uint64_t)chain + 1;
        reals[chain] = chain + 1;
    }

    uint64_t checks = 0;
    do {
        for (int round = 0; round < rounds; round++) {
            for (int chain = 0; has_integers && chain < chains; chain++)
                integers[chain] = integers[chain] * 0x9e3779b97f4a7c15 + 1;
            /* This tends to 1,000, and so never meets the slow cases of floating point. */
            for (int chain = 0; has_reals && chain < chains; chain++)
                reals[chain] = reals[chain] * 0.999 + 1;
        }
        checks++;
    } while (timing_now_seconds() < worker->deadline);

    worker->operations = checks * (uint64_t)(rounds * chains * (has_integers + has_reals));
    for (int chain = 0; chain < MAX_CHAINS; chain++)
        worker->checksum += integers[chain] + (uint64_t)reals[chain];
}
