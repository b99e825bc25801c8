/* The rounds, which poll the threads' /proc files at random intervals.
 *
 * Most samples are taken by preemption (preemption.c), for which a round finds the CPUs that the
 * threads use. A thread that cannot be preempted is stopped by the round itself, if it is running
 * and has used a period of CPU time; there are then about three rounds to a period. Such a stop
 * comes from another CPU and takes some microseconds to arrive. If the thread ends a system call
 * meanwhile it stops there, so these samples favour system calls, and are counted for a warning.
 * The rounds also take over a steady thread, which makes no such calls. */
#include "sampler.h"

#include <sys/eventfd.h>

#include "fg/os/thread.h"
#include "preemption.h"
#include "tracer_pool.h"

/* The mean gap between rounds that stop no thread. It is a period, within these limits, if a thread
 * may be on a CPU that is not sampled yet or may be about to enter a timed wait. */
#define SHORTEST_GAP (2 * FG_MILLISECOND)
#define LONGEST_GAP FG_IDLE_GAP

/* Or longer, so that they take at most this share of a CPU. */
#define SEARCH_PERCENT 10

/* And for a single busy thread that the rounds do not sample. */
#define LONE_GAP (50 * FG_MILLISECOND)

/* A thread is steady after this many stops in a row in user code, if it has run for nearly all of
 * each window. Fewer would hide more of the time in rare system calls. */
#define STEADY_STOPS 64
#define BUSY_WINDOW (100 * FG_MILLISECOND)
#define BUSY_PERCENT 85

/* The rounds could not keep up with a shorter period. */
#define LEAST_STEADY_PERIOD (4 * FG_MILLISECOND)

/* However low the rate, waits that are still in progress must be reported on time. */
#define LONGEST_OFFCPU_GAP (25 * FG_MILLISECOND)

/* In a pause, the rounds only follow which threads there are. */
#define PAUSED_GAP (100 * FG_MILLISECOND)

/* A thread is quiet if it has run for less than one part in this many. */
#define QUIET_RATIO 16

/* How long the end of a recording waits for stops that are in progress. */
#define SHUTDOWN_TIMEOUT (100 * FG_MILLISECOND)

/* If a round is this late, as when the whole pool was busy, the CPU time before it is not
 * sampled. */
#define LONGEST_DELAY FG_SECOND

static void judge_steadiness(const struct fg_sampler *sampler, struct fg_sampled_thread *state,
                             const struct fg_polled_thread *thread)
{
    uint64_t elapsed = sampler->timing.round_time - state->window_time;
    if (elapsed >= BUSY_WINDOW) {
        if (thread->cpu_time - state->window_cpu_time < elapsed / 100 * BUSY_PERCENT)
            state->user_code_stops = 0;
        state->window_time = sampler->timing.round_time;
        state->window_cpu_time = thread->cpu_time;
    }
    if (thread->stat.state == 'S' || thread->stat.state == 'D')
        state->user_code_stops = 0;
    state->is_steady = !sampler->offcpu && sampler->timing.period >= LEAST_STEADY_PERIOD &&
                       state->user_code_stops >= STEADY_STOPS &&
                       state->window_cpu_time > BUSY_WINDOW / 2;
}

/* Returns whether the round itself must sample the thread. CPU time in which it could not must not
 * be added to a later sample. */
static bool observe_thread(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                           bool is_unsampled)
{
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    uint64_t used = thread->cpu_time - state->round_cpu_time;
    state->round_cpu_time = thread->cpu_time;
    if (used > 0 || thread->stat.state == 0)
        fg_poller_read_stat(&sampler->poller, thread);
    bool was_left_alone = state->agent.is_left_alone;
    if (used > 0 && sampler->sampling->has_agent)
        fg_agent_thread_observe(&state->agent, thread, used);
    bool was_steady = state->is_steady;
    judge_steadiness(sampler, state, thread);
    /* Its time until now has been sampled by preemption. */
    is_unsampled |= state->is_steady && !was_steady;
    bool is_remote = !fg_preemption_is_for(sampler->preemption, thread);
    bool is_wanted = fg_sampler_wants(sampler, thread, is_remote);
    if (is_remote || !is_wanted || was_left_alone || was_steady || is_unsampled) {
        sampler->shortfall.missing -= (int64_t)used;
        state->calibration.totals = fg_thread_runs_of(thread);
    }
    if (is_wanted && !is_remote && !sampler->feed->is_paused && (used > 0 || !sampler->has_steady))
        fg_preemption_follow(sampler->preemption, thread);
    is_remote &= is_wanted;
    if (!thread->is_being_stopped) {
        uint64_t brief =
            fg_timed_wait_observe(&state->timed_wait, &thread->files, thread->schedstat);
        if (is_remote && !is_unsampled)
            used = brief;
    } else if (is_remote) {
        used = 0;
    }
    fg_weighting_discard(&state->weighting, fg_thread_usage_of(thread), used);
    return is_remote;
}

/* What a round has found, which decides how soon the next one comes. */
struct findings {
    bool has_remote;     /* a thread that the rounds must sample */
    bool has_timed_wait; /* one that was last seen asleep in a call with a timeout */
    bool has_steady;
    bool is_lone; /* see is_lone */
};

static uint64_t draw_gap(struct fg_sampler *sampler, struct findings findings)
{
    struct fg_poll_timing *timing = &sampler->timing;
    if (sampler->feed->is_paused)
        return PAUSED_GAP;
    uint64_t least = sampler->poller.active.count == 0 || sampler->is_paused ? FG_IDLE_GAP : 0;
    if (sampler->sampling->mode == FG_MODE_OFF_CPU)
        least = FG_MAX(least, FG_OFFCPU_POLL_GAP);
    if (sampler->offcpu)
        return FG_MIN(fg_poll_timing_draw_gap(timing, least), LONGEST_OFFCPU_GAP);
    if (findings.has_remote)
        return fg_poll_timing_draw_gap(timing, least);
    /* A steady thread is running at every round, so one to a period is enough. */
    if (findings.has_steady)
        least = FG_MAX(least, FG_MIN(timing->period, LONGEST_GAP));
    else if (findings.is_lone)
        return LONE_GAP;
    else if (findings.has_timed_wait || !fg_preemption_has_every_cpu(sampler->preemption))
        least = FG_MAX(least, FG_MIN(FG_MAX(timing->period, SHORTEST_GAP), LONGEST_GAP));
    else
        least = LONGEST_GAP;
    least = FG_MAX(least, timing->cost * 100 / SEARCH_PERCENT);
    return (uint64_t)((0.5 + fg_poll_timing_draw_fraction(timing)) * (double)least);
}

/* Whether the target is one thread, which has used nearly all of this much time. */
static bool is_lone(struct fg_sampler *sampler, uint64_t elapsed)
{
    const struct fg_map *threads = &sampler->poller.threads;
    if (threads->entries.count != 1)
        return false;
    struct fg_polled_thread *thread = threads->entries.items[0].pointer;
    uint64_t used = thread->cpu_time - fg_sampled_thread_of(sampler, thread)->round_cpu_time;
    return elapsed > 2 * sampler->timing.tick && used > elapsed * 3 / 4;
}

static void begin_round(struct fg_sampler *sampler)
{
    struct fg_poller *poller = &sampler->poller;
    uint64_t now = fg_now();
    uint64_t elapsed = now - sampler->timing.round_time;
    bool is_unsampled = sampler->is_paused || now > sampler->next_round + LONGEST_DELAY;
    /* Whoever suspends the recorder expects the target to be left alone. */
    struct fg_task_stat stat;
    if (sampler->is_paused)
        fg_poll_timing_skip_gap(&sampler->timing, now);
    else
        fg_poll_timing_begin_round(&sampler->timing, now);
    sampler->is_paused = sampler->feed->is_paused ||
                         (fg_task_read_stat(&sampler->recorder, &stat) && stat.state == 'T');
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (sampler->offcpu)
        fg_offcpu_poller_poll(sampler->offcpu);
    else
        fg_poller_poll(poller);
    struct findings findings = {.is_lone = is_lone(sampler, elapsed)};
    for (size_t index = 0; index < poller->active.count; index++) {
        struct fg_polled_thread *thread = fg_poller_thread(poller, poller->active.items[index]);
        uint64_t used = thread->cpu_time - fg_sampled_thread_of(sampler, thread)->round_cpu_time;
        thread->is_quiet = used < elapsed / QUIET_RATIO;
        bool is_remote = observe_thread(sampler, thread, is_unsampled);
        bool is_steady = fg_sampled_thread_of(sampler, thread)->is_steady;
        findings.has_remote |= is_remote && !is_steady;
        findings.has_steady |= is_remote && is_steady;
        if (thread->stat.is_real_time && used > elapsed / 2)
            fg_preemption_avoid(sampler->preemption, thread->stat.cpu);
        findings.has_timed_wait |= fg_sampled_thread_of(sampler, thread)->timed_wait.has_timeout;
    }
    fg_shortfall_update(&sampler->shortfall, fg_poller_family_time(poller), sampler->timing.period);
    fg_poll_timing_end_round(&sampler->timing, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->has_steady = findings.has_steady;
    fg_preemption_set_steady(sampler->preemption, findings.has_steady);
    sampler->unchecked = findings.has_remote || findings.has_steady ? poller->active.count : 0;
    sampler->next_round = fg_now() + draw_gap(sampler, findings);
    /* A launched command's exit is reported by its parent, which needs no descriptor to see it. */
    if (poller->threads.entries.count == 0 && !sampler->sampling->launch)
        eventfd_write(sampler->feed->stop_descriptor, 1);
}

static bool is_worth_stopping(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    const struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    /* LeakSanitizer fails if it cannot trace a thread itself. */
    if (sampler->is_paused || thread->is_being_stopped ||
        fg_preemption_is_for(sampler->preemption, thread) ||
        !fg_sampler_wants(sampler, thread, true) || state->next_stop_time > thread->read_time ||
        thread->process->leak_checker)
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
           thread->stat.exec_fingerprint != sampler->sampling->held_image;
}

static bool is_running_outside_wait(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    return fg_timed_wait_is_over(&fg_sampled_thread_of(sampler, thread)->timed_wait,
                                 &thread->files) &&
           fg_poller_read_stat(&sampler->poller, thread) && thread->stat.state == 'R';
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
                     struct fg_sample_job *job)
{
    *job = (struct fg_sample_job){.had_run = thread->active_time >= sampler->timing.round_time,
                                  .start_time = sampler->timing.round_time};
    if (!is_worth_stopping(sampler, thread))
        return false;
    struct fg_polled_thread *main_thread =
        fg_leak_checks_main_thread(&sampler->leak_checks, &sampler->poller, thread);
    if (main_thread && (main_thread->is_being_stopped ||
                        fg_now() < fg_sampled_thread_of(sampler, main_thread)->next_hold_time))
        return false;
    if (main_thread && can_hold(sampler, main_thread)) {
        if (!fg_leak_checks_allow_stop(&sampler->poller, thread))
            return false;
        sampler->unchecked++;
        fg_sample_job_init(job, sampler, main_thread);
        return true;
    }
    if (!is_running_outside_wait(sampler, thread) || !fg_sampler_may_attach(sampler, thread))
        return false;
    fg_sample_job_init(job, sampler, thread);
    return true;
}

/* False if the round has no more threads to stop. */
static bool choose(struct fg_sampler *sampler, struct fg_sample_job *job)
{
    while (sampler->unchecked > 0) {
        pid_t tid = sampler->poller.active.items[--sampler->unchecked];
        struct fg_polled_thread *thread = fg_poller_thread(&sampler->poller, tid);
        bool is_chosen = consider(sampler, thread, job);
        fg_leak_checks_set_next(&sampler->leak_checks,
                                is_chosen && job->tid != tid ? thread : NULL);
        if (is_chosen)
            return true;
    }
    return false;
}

static void schedule_turn(struct fg_sampler *sampler)
{
    uint64_t time = sampler->unchecked > 0 ? fg_now() : sampler->next_round;
    if (sampler->leak_checks.traced.count > 0)
        time = FG_MIN(time, fg_now() + FG_LEAK_CHECK_INTERVAL);
    fg_tracer_pool_schedule(sampler->pool, time);
}

/* Goes on with the round, or begins one if it is due, as far as the next stop. */
static bool take_turn(void *context, bool has_slept)
{
    (void)has_slept;
    struct fg_sampler *sampler = context;
    struct fg_sample_job job;
    fg_sampler_lock(sampler);
    if (sampler->is_ending) {
        fg_sampler_unlock(sampler);
        return true;
    }
    if (sampler->leak_checks.traced.count > 0)
        fg_leak_checks_poll(&sampler->leak_checks, &sampler->poller);
    if (sampler->unchecked == 0 && fg_now() >= sampler->next_round)
        begin_round(sampler);
    bool is_requested = choose(sampler, &job);
    if (is_requested) {
        fg_sampler_unlock(sampler);
        is_requested = fg_sample_job_begin(&job);
        fg_sampler_lock(sampler);
    }
    schedule_turn(sampler);
    fg_sampler_unlock(sampler);
    if (is_requested)
        fg_tracer_pool_replenish(sampler->pool, 1, NULL);
    bool is_released = !is_requested || fg_sample_job_complete(&job);
    fg_queue_send_maps(sampler->feed->queue);
    return is_released;
}

/* A runtime is recognised by its mappings, and its plan should be there by the first sample. */
static void announce_processes(struct fg_poller *poller)
{
    for (size_t index = 0; index < poller->threads.entries.count; index++) {
        struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        if (!thread->process->has_exec_event && fg_poller_read_stat(poller, thread) &&
            !fg_task_is_dead(&thread->stat))
            fg_poller_synthesize_maps(poller, thread, fg_now());
    }
    fg_queue_send_maps(poller->queue);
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
        sampler->offcpu =
            fg_offcpu_poller_start(&sampler->poller, &sampler->timing, sampling->mode,
                                   sampling->held_image, sampling->log, sampling->language);
    sampler->is_paused = feed->is_paused;
    if (sampler->offcpu && feed->is_paused)
        fg_offcpu_poller_pause(sampler->offcpu);
    if (!sampling->launch)
        announce_processes(&sampler->poller);
    if (sampling->launch)
        fg_poller_follow_orphans(&sampler->poller, sampling->launch);
    fg_stop_prepare();
    sampler->wakeups_preempt = fg_wakeups_preempt();
    sampler->pool = fg_tracer_pool_create(FG_ANY_CPU, 0, take_turn, sampler);
    if (!fg_tracer_pool_replenish(sampler->pool, 1, error))
        return NULL;
    sampler->preemption = fg_preemption_create(sampler);
    sampler->next_round = fg_now();
    fg_tracer_pool_schedule(sampler->pool, sampler->next_round);
    return sampler;
}

void fg_sampler_maintain(struct fg_sampler *sampler)
{
    fg_queue_publish(sampler->feed->queue, fg_now());
    fg_tracer_pool_replenish(sampler->pool, 1, NULL);
    fg_preemption_replenish(sampler->preemption);
}

static struct fg_usage read_usage(struct fg_sampler *sampler)
{
    /* This may shorten the list of active threads, so the round cannot go on. */
    sampler->unchecked = 0;
    return (struct fg_usage){fg_poller_cpu_time(&sampler->poller)};
}

/* After a pause, the next round discards the CPU time that the threads have used in it. */
void fg_sampler_set_paused(struct fg_sampler *sampler, bool is_paused)
{
    fg_sampler_lock(sampler);
    if (sampler->offcpu && is_paused)
        fg_offcpu_poller_pause(sampler->offcpu);
    fg_poller_add_new_threads(&sampler->poller);
    struct fg_usage usage = read_usage(sampler);
    fg_feed_set_paused(sampler->feed, is_paused, fg_now(), usage);
    if (sampler->offcpu && !is_paused)
        fg_offcpu_poller_resume(sampler->offcpu);
    sampler->is_paused = true;
    sampler->shortfall = (struct fg_shortfall){0};
    sampler->next_round = fg_now();
    schedule_turn(sampler);
    fg_sampler_unlock(sampler);
}

void fg_sampler_request_stack(struct fg_sampler *sampler, struct fg_stack_request request)
{
    fg_sampler_lock(sampler);
    struct fg_polled_process *process = fg_poller_process(&sampler->poller, request.pid);
    uint64_t now = fg_now();
    if (process) {
        uint64_t earlier = now < process->wanted_until ? process->wanted_stack : 0;
        process->wanted_stack = FG_MAX(earlier, request.size);
        process->wanted_until = now + FG_STACK_REQUEST_TIME;
    }
    fg_sampler_unlock(sampler);
}

static bool is_any_in_injected_call(const struct fg_poller *poller)
{
    for (size_t index = 0; index < poller->threads.entries.count; index++) {
        const struct fg_polled_thread *thread = poller->threads.entries.items[index].pointer;
        if (thread->is_in_injected_call)
            return true;
    }
    return false;
}

bool fg_sampler_stop(struct fg_sampler *sampler)
{
    struct fg_feed *feed = sampler->feed;
    fg_sampler_lock(sampler);
    sampler->is_ending = true;
    fg_sampler_unlock(sampler);
    for (uint64_t end = fg_now() + SHUTDOWN_TIMEOUT; sampler->job_count > 0 && fg_now() < end;)
        nanosleep(&(struct timespec){.tv_nsec = FG_MILLISECOND / 4}, NULL);
    fg_sampler_lock(sampler);
    sampler->has_ended = true;
    bool has_open_call = is_any_in_injected_call(&sampler->poller);
    if (sampler->offcpu)
        fg_offcpu_poller_finish(sampler->offcpu);
    feed->totals.cpu_time = fg_feed_recorded(feed, read_usage(sampler)).cpu_time;
    feed->totals.stops = sampler->sample_count;
    feed->totals.doubtful_calls = sampler->doubtful_calls;
    fg_sampler_unlock(sampler);
    return has_open_call;
}

bool fg_sampler_holds_threads(struct fg_sampler *sampler)
{
    return sampler->job_count > 0;
}
