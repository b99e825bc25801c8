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

#endif
