/* One sample, from the request to stop a thread until its release; and the state that all of the
 * tracer's threads share. */
#ifndef FG_SOURCE_PTRACE_SAMPLE_H
#define FG_SOURCE_PTRACE_SAMPLE_H

#include <pthread.h>

#include "../backend.h"
#include "fg/agent/frame_pointers.h"
#include "fg/offcpu/poller.h"
#include "fg/tracee/timeout.h"
#include "leak_check.h"
#include "weights.h"

#define FG_INTERVAL_COUNT 16

struct fg_sampling {
    struct fg_scope scope;
    enum fg_mode mode;
    uint64_t rate;
    const struct fg_log *log;
    struct fg_launch *launch; /* or NULL */
    uint64_t
        held_image; /* the launched process's `image` before its exec, not to be sampled; or 0 */
};

struct fg_sampler {
    const struct fg_sampling *sampling;
    struct fg_feed *feed;
    struct fg_tracer_pool *pool;
    pthread_mutex_t lock; /* protects all below; never held while waiting for a target */
    bool has_ended;       /* once it is set, the rest must not be used */
    struct fg_task_files recorder;
    bool is_paused; /* because the recorder is stopped */
    struct fg_poller poller;
    struct fg_poll_timing timing;
    struct fg_offcpu_poller *offcpu; /* NULL if only CPU time is recorded */
    size_t unchecked; /* how many of the poller's active threads this round has yet to consider */
    struct fg_leak_checks leak_checks;
    struct fg_map refused; /* the processes that we could not trace, and have warned about */
    uint64_t sample_count;
    uint64_t doubtful_calls; /* samples at the exit of a system call, from stops that were late */
};

/* What is kept for each thread, in its `source_data`. */
struct fg_sampled_thread {
    struct fg_weighting weighting;
    uint64_t next_stop_time; /* it is not sampled before this */
    uint64_t next_hold_time; /* a main thread is not held for the sake of others before this */
    unsigned same_cpu_stops_left;
    struct fg_run_lengths run_lengths;
    struct fg_timed_wait timed_wait;
    uint64_t intervals[FG_INTERVAL_COUNT]; /* the CPU time between its latest stops */
    size_t stop_count;
    uint64_t stop_cpu_time;  /* at the last stop */
    uint64_t stop_turns;     /* its `schedstat.timeslices` then */
    uint64_t round_cpu_time; /* at the last round */
    uint64_t known_sleeps;   /* its voluntary switches as last read, plus our stops since */
};

struct fg_sample_job {
    /* The sampler sets these, and zeroes the rest. */
    struct fg_sampler *sampler;
    pid_t pid;
    pid_t tid;
    uint64_t round_time;
    struct fg_schedstat before;
    bool had_run;             /* since the previous round */
    bool is_same_cpu;         /* the stop is requested from the thread's own CPU */
    bool is_held_main_thread; /* see leak_check.c */

    struct fg_stop stop;
    uint64_t request_time;
    uint64_t time; /* when the stop was seen */
    uint64_t held; /* how long the thread was kept stopped */
    uint64_t weight;
    unsigned counted_stops;
    size_t stack_size;
    struct fg_sample sample; /* all but its weight */
    struct fg_buffer stack;
    uint64_t returns[FG_LONGEST_CHAIN];
};

/* Creates it on first use. */
struct fg_sampled_thread *fg_sampled_thread_of(struct fg_sampler *sampler,
                                               struct fg_polled_thread *thread);

/* The thread's totals, as last read. */
struct fg_thread_usage fg_thread_usage_of(const struct fg_polled_thread *thread);

/* Call both without the lock. The first requests the stop, or fails with errno set. If it succeeds
 * the second must follow, and returns false if the calling thread must end in order to detach. */
bool fg_sample_job_begin(struct fg_sample_job *job);
bool fg_sample_job_complete(struct fg_sample_job *job);

#endif
