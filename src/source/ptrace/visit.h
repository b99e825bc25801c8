/* Takes the sample of a thread that the sampler has chosen and asked to stop: weighs it, copies
 * its stack, repairs the call that it was in, lets it go and reports it. */
#ifndef FG_SOURCE_PTRACE_VISIT_H
#define FG_SOURCE_PTRACE_VISIT_H

#include <pthread.h>

#include "account.h"
#include "ambush.h"
#include "fg/agent/chain.h"
#include "fg/offcpu/poller.h"
#include "leak_check.h"
#include "sampler.h"
#include "spells.h"
#include "stop.h"
#include "timeout.h"

#define FG_INTERVAL_COUNT 16

/* What is kept for each thread. */
struct fg_visit_note {
    struct fg_account account;
    uint64_t rest_end;
    uint64_t free_until; /* a main thread is not stopped for the sake of others before then */
    unsigned ambushes_left;
    struct fg_spells spells;
    struct fg_timed_wait timed_wait;
    uint64_t intervals[FG_INTERVAL_COUNT]; /* the CPU time before each of its latest stops */
    size_t stop_count;
    uint64_t stop_used;    /* its CPU time at the last stop */
    uint64_t round_used;   /* its CPU time at the last round */
    uint64_t stop_turn;    /* its count of turns on a CPU at the last stop */
    uint64_t known_sleeps; /* when they were last read, plus our stops since */
};

struct fg_sampler {
    const struct fg_sampling *sampling;
    struct fg_feed *feed;
    struct fg_crew *crew;
    pthread_mutex_t lock; /* of all below; never held in a wait for a target */
    bool has_ended;       /* after which the rest is not to be touched */
    struct fg_task_files recorder;
    bool is_paused; /* since the recorder is stopped */
    struct fg_poller census;
    struct fg_poll_timing pace;
    struct fg_offcpu_poller *vigil; /* NULL if only CPU time is recorded */
    size_t unvisited; /* how many of the census's active threads this round has yet to look at */
    struct fg_leak_checks leak_checks;
    struct fg_map refused; /* the processes that the user has been told about */
    uint64_t sample_count;
    uint64_t doubtful_calls; /* samples at the end of a system call, by a stop that was late */
};

/* One sample in the making. */
struct fg_visit {
    struct fg_sampler *sampler;
    pid_t pid;
    pid_t tid;
    uint64_t round_time;
    struct fg_schedstat before;
    bool had_run; /* since the round before */
    struct fg_ambush ambush;
    bool is_ambushed;
    bool may_await_others; /* it is the main thread of a process that may check for leaks */
    struct fg_stop stop;
    uint64_t request_time;
    uint64_t time; /* when the stop was seen */
    uint64_t held; /* for how long the thread was kept stopped */
    uint64_t weight;
    unsigned counted_stops;
    size_t stack_size;
    struct fg_sample sample; /* but for its weight */
    struct fg_buffer stack;
    uint64_t returns[FG_LONGEST_CHAIN];
};

/* Made when it is first asked for. */
struct fg_visit_note *fg_visit_note_of(struct fg_sampler *sampler, struct fg_polled_thread *thread);

/* The thread's totals, as last read. */
struct fg_usage fg_visit_usage_of(const struct fg_polled_thread *thread);

/* Both are called without the lock. The first fails with errno set. The second must follow if it
 * did not, and is false if the calling thread must end, to let go of the target. */
bool fg_visit_begin(struct fg_visit *visit);
bool fg_visit_complete(struct fg_visit *visit);

#endif
