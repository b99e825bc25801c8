/* What a way of sampling provides. A new one is a row in each of the tables of source.c. */
#ifndef FG_SOURCE_BACKEND_H
#define FG_SOURCE_BACKEND_H

#include <stdatomic.h>
#include <sys/eventfd.h>

#include "fg/event/queue.h"
#include "fg/source/options.h"

/* The longest that a backend goes without calling fg_queue_publish, which wakes the reader. */
#define FG_PUBLISH_MILLISECONDS 100

/* The same while samples are urgent; otherwise `usual`. */
static inline int fg_publish_milliseconds(const struct fg_language_reader *language, int usual)
{
    return fg_plans_are_urgent(fg_language_plans(language)) ? FG_MIN(usual, 10) : usual;
}

/* See fg_source_request_stack. Zeroed is none. */
struct fg_stack_request {
    pid_t pid;
    uint32_t size;
};

/* How long the timer and ptrace sources follow such a request, unless it is repeated. */
#define FG_STACK_REQUEST_TIME (2 * FG_SECOND)

/* What the target has used, by a count that need not stop in a pause. */
struct fg_usage {
    uint64_t cpu_time;
    uint64_t event_count;
};

/* A running backend's connection to its reader. */
struct fg_feed {
    struct fg_queue *queue;
    int stop_descriptor;            /* becomes readable when the sampling should end */
    struct fg_source_totals totals; /* the backend's part; the queue's losses are added to them */
    _Atomic struct fg_stack_request stack_request; /* the latest, until the backend takes it */

    int pause_descriptor; /* becomes readable when `wants_pause` changes */
    atomic_bool wants_pause;
    bool is_paused;
    struct fg_usage at_resume; /* the last, or zero */
    struct fg_usage recorded;  /* until the last pause */
};

/* Call it when `pause_descriptor` is readable. Returns whether the backend should be paused. */
static inline bool fg_feed_take_pause_request(struct fg_feed *feed)
{
    eventfd_read(feed->pause_descriptor, &(eventfd_t){0});
    return feed->wants_pause;
}

/* The part of the usage so far that was not in a pause. */
static inline struct fg_usage fg_feed_recorded(const struct fg_feed *feed, struct fg_usage usage)
{
    struct fg_usage sum = feed->recorded;
    if (!feed->is_paused) {
        sum.cpu_time += usage.cpu_time - FG_MIN(usage.cpu_time, feed->at_resume.cpu_time);
        sum.event_count +=
            usage.event_count - FG_MIN(usage.event_count, feed->at_resume.event_count);
    }
    return sum;
}

/* Tells the reader that the backend has paused or resumed, with the usage so far. */
static inline void fg_feed_set_paused(struct fg_feed *feed, bool is_paused, uint64_t time,
                                      struct fg_usage usage)
{
    feed->recorded = fg_feed_recorded(feed, usage);
    feed->at_resume = usage;
    feed->is_paused = is_paused;
    fg_queue_push(feed->queue, &(struct fg_event){FG_EVENT_PAUSE, time, .is_paused = is_paused});
    fg_queue_publish(feed->queue, time);
}

static inline struct fg_stack_request fg_feed_take_stack_request(struct fg_feed *feed)
{
    return atomic_exchange(&feed->stack_request, (struct fg_stack_request){0});
}

/* `open` and `run` are called on the source's thread, in which all signals are blocked. */
struct fg_backend {
    /* Holds the command, if there is one, gets ready to sample it, and amends the facts, which
     * start as those of CPU time at the chosen rate. Returns the backend's state, or NULL with what
     * refused it and how to allow it. */
    void *(*open)(const struct fg_source_options *options, struct fg_source_facts *facts,
                  struct fg_error *error);

    /* Pushes events until it is asked to stop or nothing is left to sample. It must not reap the
     * command. */
    bool (*run)(void *state, struct fg_feed *feed, struct fg_error *error);

    void (*close)(void *state);

    bool can_attach;       /* to running processes, for -p and -t */
    bool can_count_events; /* for -e, -c and --wakers */
    bool can_sample_cpus;  /* for -a, -C and -G */
    const char *unsampled_cause;
};

extern const struct fg_backend fg_perf_backend;
extern const struct fg_backend fg_timer_backend;
extern const struct fg_backend fg_ptrace_backend;

/* Whether it could preempt a thread on this kernel and within our limits. */
bool fg_ptrace_can_preempt(void);

#endif
