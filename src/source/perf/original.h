/* A clock event that we have opened, as opposed to an inherited copy. Only its period can change.
 */
#ifndef FG_SOURCE_PERF_ORIGINAL_H
#define FG_SOURCE_PERF_ORIGINAL_H

#include "series.h"

struct fg_original {
    int descriptor;
    int cpu;
    struct fg_periods periods;
    double uniform; /* from which the period was drawn */
    uint64_t floor;
    struct fg_series series;
    struct fg_series previous; /* its last samples may be read after the restart */
    uint64_t restart_end;      /* the restart was between series.start and this */
    uint64_t due;              /* for a new period; the caller's, and UINT64_MAX at first */

    uint64_t forks;      /* that have inherited the period; the caller counts them */
    uint64_t extensions; /* of its offer */
    double usual_forks;  /* for a period, without extensions */
};

/* For an event that still has the nominal period. `uniform` is a random number in [0, 1). */
struct fg_original fg_original_of(int descriptor, int cpu, struct fg_periods periods,
                                  double uniform);

/* Draws a period, and starts the event again with it. */
void fg_original_restart(struct fg_original *original, uint64_t wanted_floor);

/* For when the period has been on offer to new threads for the usual time: whether it should be for
 * as long again. */
bool fg_original_stays_on_offer(struct fg_original *original, double uniform);

/* The series to which the event's own sample at `time` belongs. */
struct fg_series *fg_original_series(struct fg_original *original, uint64_t time);

#endif
