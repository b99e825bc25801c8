/* Where events come from. A source samples on a thread of its own and never waits for its reader:
 * samples that do not fit its queue are dropped, and reported as lost. */
#ifndef FG_SOURCE_SOURCE_H
#define FG_SOURCE_SOURCE_H

#include "fg/base/array.h"
#include "fg/base/log.h"
#include "fg/process/event.h"
#include "fg/source/launch.h"

/* In the order in which FG_BACKEND_AUTO tries them. */
enum fg_backend_choice {
    FG_BACKEND_AUTO,
    FG_BACKEND_PERF,
    FG_BACKEND_TIMER,
    FG_BACKEND_PTRACE,
    FG_BACKEND_COUNT,
};

/* By choice; ends with NULL. */
extern const char *const fg_backend_names[];

/* Process or thread ids. Zeroed is empty; FG_ARRAY_FREE frees it. */
struct fg_ids {
    pid_t *items;
    size_t count;
    size_t capacity;
};

/* What to sample, when it is not a command that is launched. */
struct fg_scope {
    struct fg_ids processes; /* with all their threads and descendants, present and later */
    struct fg_ids threads;   /* these alone */
    bool is_whole_system;
    const char *cpus;   /* a list such as "0-3,8", or NULL */
    const char *cgroup; /* or NULL */
    pid_t recorder;     /* to be left out, where the sampling has a process of its own; or 0 */
};

/* Whether it takes in whatever runs on some CPUs or in a cgroup, rather than given ids. */
static inline bool fg_scope_is_wide(const struct fg_scope *scope)
{
    return scope->is_whole_system || scope->cpus || scope->cgroup;
}

static inline bool fg_scope_has_ids(const struct fg_scope *scope)
{
    return scope->processes.count > 0 || scope->threads.count > 0;
}

/* Which of a thread's time is recorded. */
enum fg_mode {
    FG_MODE_CPU,
    FG_MODE_OFF_CPU,
    FG_MODE_WALL,
};

struct fg_source_options {
    enum fg_mode mode;
    enum fg_backend_choice backend;
    uint64_t rate;            /* samples a second */
    bool is_rate_chosen;      /* by the user: it applies even to a tracepoint */
    const char *event;        /* NULL is CPU time */
    uint64_t period;          /* events between samples; 0 follows the rate */
    struct fg_launch *launch; /* the source holds it, and the caller releases it; or NULL */
    struct fg_scope scope;    /* where there is no launch */
    const struct fg_log *log;
};

/* What is being measured, in the words of the stream's header. */
struct fg_source_facts {
    const char *backend;
    const char *mode;
    const char *event;
    const char *unit;
    uint64_t rate;    /* 0 if samples are taken by count */
    uint64_t period;  /* that count, or 0 */
    bool lacks_room;  /* its buffers were shrunk to fit the limit on locked memory */
    bool sees_kernel; /* time in the kernel is sampled too */
};

struct fg_source_totals {
    uint64_t cpu_time;       /* that the target used, in nanoseconds */
    uint64_t event_count;    /* how often an event other than time happened, sampled or not */
    uint64_t lost_at_origin; /* the weight that did not fit the backend's own buffers */
    uint64_t lost_in_queue;  /* the weight that was dropped because the reader was behind */
    uint64_t lost_changes;   /* how many map, fork, exec, name and exit events were dropped */
    uint64_t throttles;      /* how often the kernel paused the sampling */
    uint64_t stops;          /* how many samples were taken by stopping a running thread */
    uint64_t doubtful_calls; /* those that may have met a system call only by being late */
};

struct fg_source;

/* Opens the backend that was chosen, or the first that works. The launch and the log outlive it. */
struct fg_source *fg_source_open(const struct fg_source_options *options, struct fg_error *error);

/* Ends the sampling, discards the events that were not taken, and closes the backend, so that the
 * targets run on at no cost. The facts go with it. Only fg_source_stop and fg_source_close may
 * follow. */
void fg_source_detach(struct fg_source *source);

/* Call it only once the command has ended: one that set PR_SET_PDEATHSIG is signalled now. */
void fg_source_close(struct fg_source *source);

const struct fg_source_facts *fg_source_facts(const struct fg_source *source);

/* Waits for the next event, which lasts until the next call; NULL after the last. Progress events
 * come several times a second even when nothing runs, and one comes last. */
const struct fg_event *fg_source_next(struct fg_source *source);

/* Asks for the sampling to end; what was taken so far still comes. Any thread may call it. */
void fg_source_stop(struct fg_source *source);

/* After the last event: gives the totals, and fails if the source ended because of an error. */
bool fg_source_finish(const struct fg_source *source, struct fg_source_totals *totals,
                      struct fg_error *error);

#endif
