/* One sample, from the request to stop a thread until its release; and the state that all of the
 * tracer's threads share. */
#ifndef FG_SOURCE_PTRACE_SAMPLE_H
#define FG_SOURCE_PTRACE_SAMPLE_H

#include <pthread.h>
#include <stdatomic.h>

#include "../backend.h"
#include "agent_request.h"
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
    bool has_agent; /* which takes the samples that we ask it for; we send no events */
    struct fg_language_reader *language; /* NULL with an agent */
    bool starts_paused;
};

struct fg_sampler {
    const struct fg_sampling *sampling;
    struct fg_feed *feed;
    struct fg_tracer_pool *pool; /* for the rounds */
    atomic_int job_count;        /* the stops that are in progress */
    atomic_int lock_cpu;         /* on which the lock was last taken */
    pthread_mutex_t lock;        /* protects all below; never held while waiting for a target */
    bool is_ending;              /* no more stops begin */
    bool has_ended;              /* once it is set, the rest must not be used */
    struct fg_task_files recorder;
    bool is_paused; /* as the feed is, or because the recorder is stopped */
    struct fg_poller poller;
    struct fg_poll_timing timing;
    struct fg_offcpu_poller *offcpu; /* NULL if only CPU time is recorded */
    struct fg_preemption *preemption;
    bool wakeups_preempt; /* see fg_wakeups_preempt */
    struct fg_shortfall shortfall;
    uint64_t latency; /* from an instant until we have preempted a thread, on average */
    bool has_steady;  /* a thread, at the last round */
    uint64_t next_round;
    size_t unchecked; /* how many of the poller's active threads this round has yet to consider */
    struct fg_leak_checks leak_checks;
    struct fg_map refused; /* the processes that we could not trace, and have warned about */
    uint64_t sample_count;
    uint64_t doubtful_calls; /* samples at the exit of a system call, from stops that were late */
};

/* What is kept for each thread, in its `source_data`. */
struct fg_sampled_thread {
    uint64_t next_stop_time; /* it is not stopped before this */
    uint64_t next_hold_time; /* a main thread is not held for the sake of others before this */
    struct fg_timed_wait timed_wait;
    uint64_t round_cpu_time; /* at the last round */

    /* A steady thread has a CPU to itself and makes next to no system calls. A stop from another
     * CPU is then just as exact, and delays it less. */
    bool is_steady;
    unsigned user_code_stops; /* in a row, while it was busy */
    uint64_t window_time;     /* since when it is judged whether it is busy */
    uint64_t window_cpu_time;

    struct fg_agent_thread agent;

    /* For samples by preemption. */
    uint64_t unpreemptible_until; /* it went to sleep before we got its CPU */
    struct fg_calibration calibration;
    uint64_t own_turns; /* its time slices that no instant is to count: from before, and ours */
    uint64_t weight_in_stop; /* of the instants at which it ran during the present stop */

    /* For samples from another CPU. */
    struct fg_weighting weighting;
    uint64_t intervals[FG_INTERVAL_COUNT]; /* the CPU time between its latest stops */
    size_t stop_count;
    uint64_t stop_cpu_time; /* at the last stop */
    uint64_t stop_turns;    /* its `schedstat.timeslices` then */
    uint64_t known_sleeps;  /* its voluntary switches as last read, plus our stops since */
};

struct fg_sample_job {
    /* Whoever chooses the thread may set these, and zeroes the rest. */
    bool is_preempted;
    uint64_t weight;     /* of a prompt preemption; otherwise the stop decides */
    uint64_t late_worth; /* for a late one: the time that it may stand for */
    bool had_run;        /* since the previous round */
    uint64_t start_time; /* of the round, or of the preemption */

    struct fg_sampler *sampler;
    pid_t pid;
    pid_t tid;
    struct fg_schedstat before;
    bool is_imminent;         /* see struct fg_stop */
    bool is_held_main_thread; /* see leak_check.c */
    struct fg_stop stop;
    uint64_t request_time;
    uint64_t time;     /* when the stop was seen */
    bool is_misplaced; /* it was late, and may have stopped where the scheduler chose */
    uint64_t held;     /* how long the thread was kept stopped */
    struct fg_agent_request request;
    unsigned counted_stops;
    size_t stack_size;
    struct fg_sample sample; /* all but its weight */
    struct fg_buffer stack;
    struct fg_buffer language;
    pid_t parent;
    uint64_t returns[FG_LONGEST_CHAIN];
};

void fg_sampler_lock(struct fg_sampler *sampler);
void fg_sampler_unlock(struct fg_sampler *sampler);

/* Creates it on first use. */
struct fg_sampled_thread *fg_sampled_thread_of(struct fg_sampler *sampler,
                                               struct fg_polled_thread *thread);

/* The thread's totals, as last read. */
struct fg_thread_usage fg_thread_usage_of(const struct fg_polled_thread *thread);
struct fg_runs fg_thread_runs_of(const struct fg_polled_thread *thread);

/* False if the thread is left to its agent's timer, or has no agent that we could ask. */
bool fg_sampler_wants(struct fg_sampler *sampler, struct fg_polled_thread *thread, bool is_remote);

/* The last check before a stop: false if that could harm the process now. */
bool fg_sampler_may_attach(struct fg_sampler *sampler, struct fg_polled_thread *thread);

/* The weight of an instant at which the thread was preempted, and which is worth that much time. */
uint64_t fg_sampler_weigh_instant(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                                  uint64_t worth);

/* Pushes a sample of the running thread. */
void fg_sampler_push(struct fg_sampler *sampler, struct fg_polled_thread *thread, uint64_t time,
                     const struct fg_sample *sample);

/* The same for CPU time that the thread was seen to use, where its stack could not be read. */
void fg_sampler_push_unsampled(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                               uint64_t weight);

/* Call the first with the lock, and then the others without it. The second requests the stop. If it
 * succeeds the third must follow, and returns false if the calling thread must end in order to
 * detach. */
void fg_sample_job_init(struct fg_sample_job *job, struct fg_sampler *sampler,
                        struct fg_polled_thread *thread);
bool fg_sample_job_begin(struct fg_sample_job *job);
bool fg_sample_job_complete(struct fg_sample_job *job);

/* In place of those three, for a preempted thread that has gone on to sleep. It is not woken. Set
 * the job's sampler, ids and weight, and call this without the lock: the kernel may wait a tick for
 * the thread to leave its run queue. */
void fg_sample_job_read_asleep(struct fg_sample_job *job);

#endif
