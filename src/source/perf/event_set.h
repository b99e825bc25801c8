/* The perf events of a recording, and the ring buffers that they write to. */
#ifndef FG_SOURCE_PERF_EVENT_SET_H
#define FG_SOURCE_PERF_EVENT_SET_H

#include "event_spec.h"
#include "fg/base/map.h"
#include "fg/os/system.h"
#include "ring.h"

/* Left for the output, for /proc and for the files of modules. */
#define FG_SPARE_DESCRIPTORS 128

/* What an event records, or a buffer holds. The stacks are for --off-cpu and --wall. */
enum fg_perf_role {
    FG_PERF_SAMPLES,
    FG_PERF_SIDE_BAND,    /* mmap, comm, fork and exit records */
    FG_PERF_WAKEUPS,      /* the same again, only to wake us: see fg_event_set_init */
    FG_PERF_SWITCHES,     /* for those modes, and for skid.c */
    FG_PERF_WAKERS,       /* for --wakers: the stack of a thread as it wakes any other */
    FG_PERF_RARE_WAKERS,  /* or one that is not busy (wakers.c); they share the same buffers */
    FG_PERF_STACKS,       /* at one switch in FG_THINNED_PERIOD */
    FG_PERF_DENSE_STACKS, /* at every switch; they share the buffers of FG_PERF_STACKS */
    FG_PERF_ROLE_COUNT,
};

/* What events are opened on. */
enum fg_perf_target {
    FG_PERF_ON_COMMAND,     /* a held process from its next exec, inherited */
    FG_PERF_ON_THREAD_TREE, /* a thread, inherited */
    FG_PERF_ON_THREAD,
    FG_PERF_ON_SIBLING,      /* as a thread tree, but for side-band records and wakers only */
    FG_PERF_ON_SAMPLED_TREE, /* as a thread tree, but for samples only */
    FG_PERF_ON_CGROUP,
    FG_PERF_ON_SYSTEM,
};

struct fg_perf_buffer {
    enum fg_perf_role role;
    int cpu;
    int descriptor;
    struct fg_ring ring;
    uint64_t lost; /* records, as counted by the events that have been closed; 0 before Linux 6.0 */
    uint64_t reported_lost; /* as counted by the ring's own records */
};

/* One call of fg_event_set_open. */
struct fg_perf_opening {
    uint64_t number; /* they rise, from 1 */
    enum fg_perf_target target;
    int id;
    uint64_t time; /* when it began */
};

struct fg_perf_descriptor {
    enum fg_perf_role role;
    int descriptor;
    int cpu;
    bool wakes_reader; /* see sample_memory.c */
    size_t buffer;     /* its index */
    struct fg_perf_opening opening;
};

/* Zeroed is closed. */
struct fg_event_set {
    const struct fg_event_spec *spec;
    size_t cpu_count;                           /* that are sampled */
    FG_ARRAY(struct fg_perf_buffer) buffers;    /* sorted by role */
    FG_ARRAY(struct fg_perf_descriptor) events; /* in the order of their opening */
    struct fg_perf_opening opening;             /* the last */
    struct fg_map swap_blockers;                /* by thread id: a descriptor */
    uint64_t closed_count;                      /* of sampling events that have been closed */
    bool is_disabled[FG_PERF_ROLE_COUNT];
    bool is_paused; /* set it before the first events are opened, or with fg_event_set_pause */
    bool separates_wakeups;
    bool sees_kernel;
    bool counts_lost;
    bool refuses_counts;     /* in the samples of inherited events, as kernels before 6.12 do */
    bool has_shrunk;         /* the buffers, to fit the limit on locked memory */
    bool omits_switches;     /* for CPU time; set it to save a third of the descriptors */
    bool combines_side_band; /* with the samples; set it to halve the descriptors */
};

/* Maps buffers, as large as the limit on locked memory allows, for samples on `cpus` and for
 * side-band records on every CPU. `spec` outlives the set.
 *
 * A record that wakes us costs its thread an interrupt, even if we are not waiting, and a ring's
 * watermark cannot be changed. With `separates_wakeups`, side-band records wake us only through
 * events of the role FG_PERF_WAKEUPS, which can be disabled. */
bool fg_event_set_init(struct fg_event_set *set, const struct fg_event_spec *spec,
                       const struct fg_cpus *cpus, bool separates_wakeups, struct fg_error *error);
void fg_event_set_deinit(struct fg_event_set *set);

/* Opens events on `id`: a thread's, the descriptor of a cgroup's folder, or -1. They exclude the
 * kernel if that is refused and the set has no events yet. On failure none of them is left open,
 * and the error's number is the kernel's errno. */
bool fg_event_set_open(struct fg_event_set *set, enum fg_perf_target target, int id,
                       struct fg_error *error);

/* Closes every event. Their records stay in the buffers, and their counts are kept. */
void fg_event_set_close_all(struct fg_event_set *set);

/* The same for the sampling events of one opening. */
void fg_event_set_close_samples(struct fg_event_set *set, uint64_t opening);

/* Opens inherited events of the role FG_PERF_RARE_WAKERS on `threads`, for the wake-ups of all but
 * the `busy` ones, and then closes the previous such events. On failure none is left open. */
bool fg_event_set_open_rare_wakers(struct fg_event_set *set, const struct fg_ids *threads,
                                   const struct fg_ids *busy);

/* Whether every period of the event ends in a sample, be that in user code or in the kernel. */
static inline bool fg_event_set_sees_all(const struct fg_event_set *set)
{
    return set->sees_kernel && !set->spec->excludes_user;
}

/* For a buffer of samples of CPU time, that of the switches on the same CPU. Those come last. */
struct fg_perf_buffer *fg_event_set_switches_beside(const struct fg_event_set *set,
                                                    const struct fg_perf_buffer *buffer);

/* Enables or disables the events of a role, with their inherited copies. */
void fg_event_set_enable(struct fg_event_set *set, enum fg_perf_role role, bool is_enabled);

/* Disables all events but those for side-band records, or enables again those whose roles are. A
 * fork that is under way may miss this, so it is worth repeating a moment later. */
void fg_event_set_pause(struct fg_event_set *set, bool wants_pause);

/* When a thread hands its CPU to one with the same inherited events, the kernel just swaps their
 * contexts, so a parent's part-used period ends with each short-lived child and it is never
 * sampled. A dummy event that is not inherited makes the contexts differ. Failure is ignored.
 * fg_event_set_open does this for a clock whose period is to be varied, unless the next function
 * says otherwise. */
void fg_event_set_block_swaps(struct fg_event_set *set, pid_t tid);
void fg_event_set_unblock_swaps(struct fg_event_set *set, pid_t tid);

/* --wall has so many events that a switch without a swap takes twice as long. */
static inline bool fg_event_set_allows_swaps(const struct fg_event_set *set,
                                             enum fg_perf_target target)
{
    return set->spec->time == FG_MODE_WALL && target == FG_PERF_ON_COMMAND;
}

/* Throws away all but the side-band records so far, to make room. */
void fg_event_set_discard_samples(struct fg_event_set *set);

/* Of the sampled event, so far: for a clock, nanoseconds. */
uint64_t fg_event_set_count(const struct fg_event_set *set);

/* Completes `lost` of each buffer. Call it once, at the end. */
void fg_event_set_count_lost(struct fg_event_set *set);

#endif
