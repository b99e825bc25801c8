/* The sampling rounds, which choose the threads to stop.
 *
 * A round polls the threads' /proc files. Rounds come at random intervals, about three to a period.
 * Each thread that is running and has used a period of CPU time is then stopped and sampled
 * (sample.c).
 *
 * A stop that is requested from another CPU arrives some microseconds later. If the thread ends a
 * system call meanwhile, it stops there, so code that makes system calls is sampled far too often.
 * A thread that has been found at the exit of a call is therefore stopped from its own CPU: the
 * tracer pins itself there and sleeps briefly. Its wake-up preempts the thread at an unbiased
 * point, and a preempted thread stops where it is. */
#include "sampler.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "fg/tracee/access.h"
#include "tracer_pool.h"

/* How long to wait before trying again to attach to a thread. */
#define ATTACH_RETRY_DELAY (100 * FG_MILLISECOND)
#define MOST_REFUSALS_SHOWN 3

/* The sleep before a same-CPU stop lasts from one of these delays to twice that. Such a stop misses
 * the start of each run between two sleeps, so the thread's runs must be several times longer. The
 * long delay is better: without privileges we cannot preempt on a CPU where we have only just run,
 * and would get it only when the thread next enters the scheduler. */
#define SHORT_PIN_DELAY (30 * FG_MICROSECOND)
#define LONG_PIN_DELAY (75 * FG_MICROSECOND)
#define DELAYS_PER_RUN 7

/* How long the end of a recording waits for stops that are in progress. */
#define SHUTDOWN_TIMEOUT (100 * FG_MILLISECOND)

/* If a round is this late, as when the whole pool was busy, the CPU time before it is not
 * sampled. */
#define LONGEST_DELAY FG_SECOND

/* Zeroed is not pinned. */
struct pin {
    bool is_pinned;
    cpu_set_t previous;
};

/* Sleeps without the lock. False if sampling should end first. */
static bool sleep_unlocked(struct fg_sampler *sampler, uint64_t duration)
{
    struct pollfd end = {sampler->feed->stop_descriptor, POLLIN};
    for (uint64_t until = fg_now() + duration;;) {
        uint64_t slice = duration;
        if (sampler->leak_checks.traced.count > 0) {
            fg_leak_checks_poll(&sampler->leak_checks, &sampler->poller);
            slice = FG_MIN(slice, FG_LEAK_CHECK_INTERVAL);
        }
        struct timespec timeout = {(time_t)(slice / FG_SECOND), (long)(slice % FG_SECOND)};
        pthread_mutex_unlock(&sampler->lock);
        bool is_asked_to_end = ppoll(&end, 1, &timeout, NULL) > 0;
        pthread_mutex_lock(&sampler->lock);
        if (is_asked_to_end || sampler->has_ended)
            return false;
        uint64_t now = fg_now();
        if (now >= until)
            return true;
        duration = until - now;
    }
}

static uint64_t least_gap(const struct fg_sampler *sampler)
{
    if (sampler->poller.active.count == 0 || sampler->is_paused)
        return FG_IDLE_GAP;
    return sampler->sampling->mode == FG_MODE_OFF_CPU ? FG_OFFCPU_POLL_GAP : 0;
}

/* Whoever suspends the recorder expects the target to be left alone. */
static bool is_recorder_stopped(struct fg_sampler *sampler)
{
    struct fg_task_stat stat;
    sampler->is_paused = fg_task_read_stat(&sampler->recorder, &stat) && stat.state == 'T';
    return sampler->is_paused;
}

/* CPU time in which no sample could be taken must not be added to the next one. */
static void observe_threads(struct fg_sampler *sampler, bool is_unsampled)
{
    for (size_t index = 0; index < sampler->poller.active.count; index++) {
        struct fg_polled_thread *thread =
            fg_poller_thread(&sampler->poller, sampler->poller.active.items[index]);
        struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
        if (!thread->is_being_stopped) {
            uint64_t brief =
                fg_timed_wait_observe(&state->timed_wait, &thread->files, thread->schedstat);
            fg_weighting_discard(&state->weighting, fg_thread_usage_of(thread),
                                 is_unsampled ? thread->cpu_time - state->round_cpu_time : brief);
        }
        state->round_cpu_time = thread->cpu_time;
    }
}

static bool begin_round(struct fg_sampler *sampler)
{
    uint64_t gap = fg_poll_timing_draw_gap(&sampler->timing, least_gap(sampler));
    /* However low the rate, waits that are still in progress must be reported on time. */
    if (sampler->offcpu)
        gap = FG_MIN(gap, 25 * FG_MILLISECOND);
    if (!sleep_unlocked(sampler, gap))
        return false;

    bool is_unsampled =
        sampler->is_paused || fg_now() > sampler->timing.round_time + gap + LONGEST_DELAY;
    if (sampler->is_paused)
        is_recorder_stopped(sampler);
    fg_poll_timing_begin_round(&sampler->timing, fg_now());
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (sampler->offcpu)
        fg_offcpu_poller_poll(sampler->offcpu);
    else
        fg_poller_poll(&sampler->poller);
    observe_threads(sampler, is_unsampled);
    fg_poll_timing_end_round(&sampler->timing, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->unchecked = sampler->poller.active.count;
    /* A launched command's exit is reported by its parent, which needs no descriptor to see it. */
    if (sampler->poller.threads.entries.count == 0 && !sampler->sampling->launch)
        eventfd_write(sampler->feed->stop_descriptor, 1);
    return true;
}

static bool is_worth_stopping(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    const struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    /* LeakSanitizer fails if it cannot trace a thread itself. */
    if (sampler->is_paused || thread->is_being_stopped ||
        state->next_stop_time > thread->read_time || thread->process->leak_checker)
        return false;
    /* If it has not been switched in since its last stop or poll, it is still where that found
     * it. */
    if (thread->schedstat.timeslices == state->stop_turns || fg_offcpu_poller_is_blocked(thread))
        return false;
    bool is_due =
        sampler->sampling->mode == FG_MODE_OFF_CPU
            ? fg_offcpu_poller_wants_stack(thread)
            : fg_weighting_is_due(&state->weighting, &sampler->timing, fg_thread_usage_of(thread));
    return is_due && fg_poller_read_stat(&sampler->poller, thread) && thread->stat.state == 'R' &&
           thread->stat.exec_fingerprint != sampler->sampling->held_image &&
           !is_recorder_stopped(sampler);
}

/* 0 if the thread needs no same-CPU stop, or runs too briefly for one. */
static uint64_t least_pin_delay(const struct fg_polled_thread *thread)
{
    struct fg_sampled_thread *state = thread->source_data;
    struct fg_switch_counts switches;
    if (state->same_cpu_stops_left == 0 || !fg_task_read_switches(&thread->files, &switches))
        return 0;
    fg_run_lengths_update(&state->run_lengths, thread->cpu_time, switches.sleeps);
    if (fg_run_lengths_exceed(&state->run_lengths, DELAYS_PER_RUN * LONG_PIN_DELAY))
        return LONG_PIN_DELAY;
    return fg_run_lengths_exceed(&state->run_lengths, DELAYS_PER_RUN * SHORT_PIN_DELAY)
               ? SHORT_PIN_DELAY
               : 0;
}

/* Moves the calling thread to the CPU, if it may run there, and wakes up there after `delay`. */
static void pin_and_sleep(struct pin *pin, size_t cpu, uint64_t delay)
{
    if (sched_getaffinity(0, sizeof(pin->previous), &pin->previous) != 0 ||
        !CPU_ISSET(cpu, &pin->previous))
        return;
    cpu_set_t only = {0};
    CPU_SET(cpu, &only);
    pin->is_pinned = sched_setaffinity(0, sizeof(only), &only) == 0;
    if (pin->is_pinned)
        nanosleep(&(struct timespec){.tv_nsec = (long)delay}, NULL);
}

static void unpin(struct pin *pin)
{
    if (pin->is_pinned)
        sched_setaffinity(0, sizeof(pin->previous), &pin->previous);
    pin->is_pinned = false;
}

/* Preempts the thread on its own CPU, if it needs that. False if sampling has ended meanwhile. */
static bool preempt_if_needed(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                              struct pin *pin)
{
    uint64_t least = least_pin_delay(thread);
    if (least == 0)
        return true;
    uint64_t delay =
        (uint64_t)((1 + fg_poll_timing_draw_fraction(&sampler->timing)) * (double)least);
    size_t cpu = thread->stat.cpu;
    pthread_mutex_unlock(&sampler->lock);
    pin_and_sleep(pin, cpu, delay);
    pthread_mutex_lock(&sampler->lock);
    return !sampler->has_ended;
}

/* The last check before a stop. A leak checker that has started since the round began may be about
 * to attach. One that starts later first waits for its parent, which cannot proceed while we hold
 * it. */
static bool has_no_leak_checker(struct fg_sampler *sampler, const struct fg_polled_thread *thread)
{
    fg_poller_add_new_threads(&sampler->poller);
    return !thread->process->leak_checker;
}

static bool is_running_outside_wait(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    return fg_timed_wait_is_over(&fg_sampled_thread_of(sampler, thread)->timed_wait,
                                 &thread->files) &&
           fg_poller_read_stat(&sampler->poller, thread) && thread->stat.state == 'R';
}

static void start_job(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                      struct fg_sample_job *job)
{
    job->sampler = sampler;
    job->pid = thread->files.pid;
    job->tid = thread->files.tid;
    job->round_time = sampler->timing.round_time;
    job->before = thread->schedstat;
    job->is_held_main_thread =
        fg_leak_checks_enter(&sampler->leak_checks, thread) && job->tid == job->pid;
    thread->is_being_stopped = true;
}

/* Whether a main thread can be stopped for the sake of another, be it running or asleep. */
static bool can_hold(struct fg_sampler *sampler, struct fg_polled_thread *main_thread)
{
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, main_thread);
    return fg_poller_read_schedstat(&sampler->poller, main_thread) &&
           (is_running_outside_wait(sampler, main_thread) ||
            (fg_poller_read_stat(&sampler->poller, main_thread) && main_thread->stat.state == 'S' &&
             fg_timed_wait_allows_stop(&state->timed_wait, &main_thread->files)));
}

/* False if there is no stop to make for this thread now. The job may be for its main thread
 * instead, and this thread is then considered again. */
static bool consider(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                     struct fg_sample_job *job, struct pin *pin)
{
    *job = (struct fg_sample_job){.had_run = thread->active_time >= sampler->timing.round_time};
    if (!is_worth_stopping(sampler, thread))
        return false;
    struct fg_polled_thread *main_thread =
        fg_leak_checks_main_thread(&sampler->leak_checks, &sampler->poller, thread);
    if (main_thread && (main_thread->is_being_stopped ||
                        fg_now() < fg_sampled_thread_of(sampler, main_thread)->next_hold_time))
        return false;
    if (main_thread && can_hold(sampler, main_thread)) {
        if (!has_no_leak_checker(sampler, thread))
            return false;
        sampler->unchecked++;
        start_job(sampler, main_thread, job);
        return true;
    }
    if (preempt_if_needed(sampler, thread, pin) && is_running_outside_wait(sampler, thread) &&
        has_no_leak_checker(sampler, thread)) {
        start_job(sampler, thread, job);
        job->is_same_cpu = pin->is_pinned;
        return true;
    }
    unpin(pin);
    return false;
}

/* Waits for a thread to sample. False if the sampling should end first. */
static bool choose(struct fg_sampler *sampler, struct fg_sample_job *job, struct pin *pin)
{
    while (!sampler->has_ended) {
        while (sampler->unchecked == 0)
            if (!begin_round(sampler))
                return false;
        pid_t tid = sampler->poller.active.items[--sampler->unchecked];
        struct fg_polled_thread *thread = fg_poller_thread(&sampler->poller, tid);
        bool is_chosen = consider(sampler, thread, job, pin);
        fg_leak_checks_set_next(&sampler->leak_checks,
                                is_chosen && job->tid != tid ? thread : NULL);
        if (is_chosen)
            return true;
    }
    return false;
}

static void handle_attach_failure(struct fg_sampler *sampler, const struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = fg_poller_thread(&sampler->poller, job->tid);
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    thread->is_being_stopped = false;
    struct fg_error cause = {0};
    if (fg_access_check_thread(job->pid, job->tid, &cause))
        return;
    state->next_stop_time = fg_now() + ATTACH_RETRY_DELAY;
    if (thread->process->leak_checker || sampler->refused.entries.count >= MOST_REFUSALS_SHOWN ||
        fg_map_find(&sampler->refused, (uint64_t)job->pid))
        return;
    fg_map_put(&sampler->refused, (uint64_t)job->pid);
    fg_log(sampler->sampling->log, "%s is not being sampled: %s", thread->stat.name, cause.message);
}

/* False if the sampling should end first. */
static bool request_stop(struct fg_sampler *sampler, struct fg_sample_job *job)
{
    struct pin pin = {0};
    pthread_mutex_lock(&sampler->lock);
    while (choose(sampler, job, &pin)) {
        pthread_mutex_unlock(&sampler->lock);
        bool is_requested = fg_sample_job_begin(job);
        unpin(&pin);
        if (is_requested)
            return true;
        pthread_mutex_lock(&sampler->lock);
        fg_leak_checks_leave(&sampler->leak_checks, job->pid, job->tid);
        if (!sampler->has_ended)
            handle_attach_failure(sampler, job);
    }
    pthread_mutex_unlock(&sampler->lock);
    return false;
}

static bool take_sample(struct fg_tracer_pool *pool, void *context)
{
    struct fg_sampler *sampler = context;
    struct fg_sample_job job = {0};
    bool is_requested = request_stop(sampler, &job);
    fg_tracer_pool_promote(pool);
    return is_requested && fg_sample_job_complete(&job);
}

struct fg_sampler *fg_sampler_start(const struct fg_sampling *sampling, struct fg_feed *feed,
                                    struct fg_error *error)
{
    struct fg_sampler *sampler = FG_NEW(struct fg_sampler);
    *sampler = (struct fg_sampler){sampling, feed, .lock = PTHREAD_MUTEX_INITIALIZER};
    sampler->recorder = fg_task_files_of(sampling->scope.recorder, sampling->scope.recorder);
    sampler->timing = fg_poll_timing_of(sampling->rate, fg_scheduler_tick(), fg_now());
    fg_poller_init(&sampler->poller, &sampling->scope, feed->queue);
    if (sampling->mode != FG_MODE_CPU)
        sampler->offcpu = fg_offcpu_poller_start(&sampler->poller, &sampler->timing, sampling->mode,
                                                 sampling->held_image, sampling->log);
    if (sampling->launch)
        fg_poller_follow_orphans(&sampler->poller, sampling->launch);
    fg_stop_prepare();
    sampler->pool = fg_tracer_pool_start(take_sample, sampler, error);
    return sampler->pool ? sampler : NULL;
}

void fg_sampler_maintain(struct fg_sampler *sampler)
{
    fg_queue_publish(sampler->feed->queue, fg_now());
    fg_tracer_pool_replenish(sampler->pool);
}

void fg_sampler_stop(struct fg_sampler *sampler)
{
    struct fg_feed *feed = sampler->feed;
    eventfd_write(feed->stop_descriptor, 1);
    fg_tracer_pool_shut_down(sampler->pool);
    fg_tracer_pool_join(sampler->pool, fg_now() + SHUTDOWN_TIMEOUT);
    pthread_mutex_lock(&sampler->lock);
    sampler->has_ended = true;
    if (sampler->offcpu)
        fg_offcpu_poller_finish(sampler->offcpu);
    feed->totals.cpu_time = fg_poller_cpu_time(&sampler->poller);
    feed->totals.stops = sampler->sample_count;
    feed->totals.doubtful_calls = sampler->doubtful_calls;
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_sampler_holds_threads(struct fg_sampler *sampler)
{
    return !fg_tracer_pool_join(sampler->pool, 0);
}
