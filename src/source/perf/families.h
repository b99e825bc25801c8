/* Which clock events sample which thread, and when they get new periods. Times are those of events,
 * by CLOCK_MONOTONIC. */
#ifndef FG_SOURCE_PERF_FAMILIES_H
#define FG_SOURCE_PERF_FAMILIES_H

#include "event_set.h"
#include "series.h"

enum fg_family_state {
    FG_FAMILY_ACTIVE,
    FG_FAMILY_RETIRING,
    FG_FAMILY_CLOSED,
};

/* The events that were opened on one thread, and their inherited copies. */
struct fg_family {
    struct fg_perf_opening opening;
    FG_ARRAY(struct fg_original) originals;
    enum fg_family_state state;
    uint64_t due; /* for any work */
    uint64_t retirement;
    uint64_t pool_check;
    bool has_costly_copy;
    uint64_t next_draw;   /* the earliest on account of a fork or an exit */
    double time_unforked; /* the CPU time since the last fork */
    uint64_t forks;       /* in the last round that had any */
    uint64_t fork_round;
    bool starts_threads; /* in that round */
    bool is_worker;      /* its one thread was started by another, and has started none */
};

/* Whether its events are on CPUs, and so on no thread. */
static inline bool fg_family_is_wide(const struct fg_family *family)
{
    return family->opening.target == FG_PERF_ON_CGROUP ||
           family->opening.target == FG_PERF_ON_SYSTEM;
}

/* A thread. Families are named by the numbers of their openings, and 0 is none. */
struct fg_family_member {
    pid_t pid;
    uint64_t start;
    uint64_t family; /* whose samples count, from `since` on */
    uint64_t since;
    uint64_t previous_family;
    uint64_t opening_end; /* by which it had all its originals */
    bool may_be_forking;  /* since before then */
    uint64_t due;         /* for originals */
    bool is_refused;      /* originals */
    bool has_forked;
    double cpu_time; /* by its samples */
};

struct fg_families {
    struct fg_event_set *events;
    struct fg_periods periods;
    unsigned short random[3];
    size_t descriptor_limit;
    struct fg_map by_number; /* the families */
    struct fg_map by_id;     /* the number of the family, by the id of an original */
    struct fg_map threads;   /* by tid */
    uint64_t last_adopted;
    uint64_t round;
    uint64_t due; /* for any work */
    bool has_gap;
    bool has_overlapped; /* some thread has had two events at once */
};

/* Takes over the sampling events of the set, which outlives it. */
void fg_families_init(struct fg_families *families, struct fg_event_set *events);
void fg_families_deinit(struct fg_families *families);

/* Takes over the events that have been opened since the last call. */
void fg_families_adopt(struct fg_families *families);

/* Takes each side-band event, in order. */
void fg_families_follow(struct fg_families *families, const struct fg_event *event, int cpu);

/* Side-band records have been lost. */
void fg_families_note_gap(struct fg_families *families);

/* What took a sample, and of whom. It lasts until the next call that changes the families. */
struct fg_sampler {
    struct fg_family *family;
    struct fg_original *original;    /* the event, or the one that it is a copy of */
    struct fg_family_member *thread; /* NULL if it is not known */
};

/* False if the event is not known. It does not use the event set. */
bool fg_families_find(const struct fg_families *families, uint64_t event_id, int cpu, pid_t tid,
                      struct fg_sampler *sampler);

/* Whether these were the events whose samples counted for the thread at `time`. */
bool fg_sampler_owns_thread(struct fg_sampler sampler, uint64_t time);

/* For after each sample: arranges for the series to end, if it has gone on for long enough. */
void fg_families_limit_series(struct fg_families *families, struct fg_sampler sampler,
                              const struct fg_series *series, bool is_copy);

/* Call it when all records up to `time` have been taken. It may open and close events. */
void fg_families_end_round(struct fg_families *families, uint64_t time);

#endif
