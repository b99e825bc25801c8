/* Numbers the samples of each clock event, and thins those of each CPU. */
#ifndef FG_SOURCE_PERF_SERIES_H
#define FG_SOURCE_PERF_SERIES_H

#include "fg/base/map.h"
#include "period.h"
#include "ring.h"

/* The samples of one event, since it got its period. */
struct fg_series {
    uint64_t period;
    uint64_t start;
    uint64_t samples;
    uint64_t index; /* of the period that the last one ended */
    uint64_t time;  /* of the last, or the start */
    uint64_t count; /* the event's, at the last */
    pid_t tid;      /* of the last */
};

/* Takes the next sample. `count` is the event's, or 0 if the sample does not say. `has_gaps` if
 * periods may have ended without a sample. */
void fg_series_advance(struct fg_series *series, const struct fg_event *sample, uint64_t count,
                       bool has_gaps);

struct fg_series_cpu {
    struct fg_thinning thinning;
    double last_log;   /* the logarithm of the last sample's period, over the nominal one */
    double recent_log; /* the mean of those before it */
};

/* Set the first field and zero the rest. */
struct fg_series_table {
    uint64_t nominal;     /* period */
    struct fg_map copies; /* the series of inherited events, by stream id */
    size_t copies_after_sweep;
    FG_ARRAY(struct fg_series_cpu) cpus;
    double lost_weight; /* the fraction that has not been reported */
};

void fg_series_table_deinit(struct fg_series_table *table);

/* The series of an inherited event. If it is new, it began at `start`. */
struct fg_series *fg_series_of_copy(struct fg_series_table *table, struct fg_perf_origin origin,
                                    uint64_t start);

/* Forgets, now and then, the series of threads that are not among the keys of `threads`. */
void fg_series_table_sweep(struct fg_series_table *table, const struct fg_map *threads,
                           uint64_t time);

/* As fg_thinning_keeps, for the last sample of the series. */
bool fg_series_table_keeps(struct fg_series_table *table, const struct fg_series *series, int cpu,
                           double weight, double uniform);

/* About how many of `count` samples would have been kept, had they not just been lost on `cpu`. */
uint64_t fg_series_table_thin_lost(struct fg_series_table *table, int cpu, uint64_t count);

/* A clock event that we have opened, as opposed to an inherited copy. Only its period can change.
 */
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
