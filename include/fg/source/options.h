/* What a source is asked to sample, and what it reports about itself. */
#ifndef FG_SOURCE_OPTIONS_H
#define FG_SOURCE_OPTIONS_H

#include "fg/base/log.h"
#include "fg/event/queue.h"
#include "fg/language/reader.h"
#include "fg/os/launch.h"
#include "fg/tasks/scope.h"

enum fg_backend_choice {
    FG_BACKEND_AUTO,
    FG_BACKEND_PERF,
    FG_BACKEND_TIMER,
    FG_BACKEND_PTRACE,
    FG_BACKEND_COUNT,
};

/* By choice; ends with NULL. */
extern const char *const fg_backend_names[];

struct fg_source_options {
    enum fg_mode mode;
    enum fg_backend_choice backend;
    bool avoids_ptrace;
    bool wants_wakers;
    bool wants_arguments; /* so the copy of a main thread's stack should reach them */
    bool starts_paused;
    uint64_t rate;            /* samples a second */
    bool is_rate_chosen;      /* by the user: it applies even to a tracepoint */
    const char *event;        /* NULL is CPU time */
    uint64_t period;          /* events between samples; 0 follows the rate */
    bool reads_deep_stacks;   /* past what the kernel copies for perf */
    bool is_interpreted;      /* so a source that can halt a thread at its sample is preferred */
    struct fg_launch *launch; /* the source holds it, and the caller releases it; or NULL */
    struct fg_scope scope;    /* where there is no launch */
    const struct fg_log *log;
    struct fg_language_reader *language;
    struct fg_queue_observer observer; /* zeroed is none */
};

/* What is being measured, in the words of the stream's header. */
struct fg_source_facts {
    const char *backend;
    const char *mode;
    const char *event;
    const char *unit;
    uint64_t rate;           /* 0 if samples are taken by count */
    uint64_t period;         /* that count, or 0 */
    bool has_shrunk_buffers; /* its buffers were shrunk to fit the limit on locked memory */
    bool may_not_halt;       /* a thread may run on after most samples, before it can be read */
    bool sees_kernel;        /* time in the kernel is sampled too */

    /* Filled in by fg_source_open, whatever the backend. */
    enum fg_backend_choice choice;
    enum fg_mode recorded_time;
    const char *unsampled_cause; /* why this backend may miss CPU time, for the summary */
};

struct fg_source_totals {
    uint64_t cpu_time;       /* that the target used, in nanoseconds */
    uint64_t event_count;    /* how often an event other than time happened, sampled or not */
    uint64_t lost_at_origin; /* the weight that did not fit the backend's own buffers */
    uint64_t lost_in_queue;  /* the weight that was dropped because the reader was behind */
    uint64_t lost_changes;   /* how many map, fork, exec, name and exit events were dropped */
    uint64_t throttles;      /* how often the kernel paused the sampling */
    uint64_t stops;          /* how many samples were taken by stopping a running thread */
    uint64_t doubtful_calls; /* of those, the ones in a system call that a late stop may favour */
    uint64_t lost_wakers;    /* how many samples of wake-ups did not fit the backend's buffers */
};

#endif
