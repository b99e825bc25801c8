/* Takes one sample of a thread that has been chosen. It waits for the stop, copies the registers
 * and the stack, restarts or completes the interrupted system call, and detaches. For a thread that
 * was not preempted, it also decides whether that was really running, and what the sample weighs.
 * The sample is pushed after the release, or sooner if the call blocks. */
#include "sample.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "fg/arch/syscall_names.h"
#include "fg/offcpu/blocked_stack.h"
#include "fg/offcpu/time_account.h"
#include "fg/os/remote.h"
#include "fg/tracee/access.h"
#include "fg/tracee/restart.h"

/* The time from our timer's expiry, when we may preempt a target, to the start of the round. */
#define WAKE_UP_LATENCY (30 * FG_MICROSECOND)

/* How long to wait before trying again to attach to a thread. */
#define ATTACH_RETRY_DELAY (100 * FG_MILLISECOND)
#define MOST_REFUSALS_SHOWN 3

/* A child that has used more CPU time is unlikely to exit during any one stop. */
#define YOUNG_CHILD_TIME (50 * FG_MILLISECOND)

/* After keeping a main thread stopped, wait this many times as long before doing so again. */
#define FREE_TIME_RATIO 4

void fg_sampler_lock(struct fg_sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    sampler->lock_cpu = sched_getcpu();
}

void fg_sampler_unlock(struct fg_sampler *sampler)
{
    pthread_mutex_unlock(&sampler->lock);
}

struct fg_sampled_thread *fg_sampled_thread_of(struct fg_sampler *sampler,
                                               struct fg_polled_thread *thread)
{
    if (!thread->source_data) {
        struct fg_sampled_thread *state = FG_NEW(struct fg_sampled_thread);
        state->weighting = fg_weighting_start(&sampler->timing);
        state->calibration = fg_calibration_start(&sampler->timing);
        state->own_turns = thread->schedstat.timeslices;
        thread->source_data = state;
    }
    return thread->source_data;
}

struct fg_thread_usage fg_thread_usage_of(const struct fg_polled_thread *thread)
{
    return (struct fg_thread_usage){thread->read_time, thread->cpu_time, thread->runqueue_time};
}

struct fg_runs fg_thread_runs_of(const struct fg_polled_thread *thread)
{
    const struct fg_sampled_thread *state = thread->source_data;
    uint64_t turns = thread->schedstat.timeslices;
    return (struct fg_runs){thread->cpu_time, turns - FG_MIN(turns, state->own_turns)};
}

bool fg_sampler_wants(struct fg_sampler *sampler, struct fg_polled_thread *thread, bool is_remote)
{
    if (!sampler->sampling->has_agent)
        return true;
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    return fg_agent_thread_needs_requests(&state->agent, thread, sampler->timing.period,
                                          is_remote && !state->is_steady);
}

/* The kernel discards an ignored SIGCHLD, but not while the child's parent thread is traced. It
 * then wakes another thread, whose call may fail with EINTR. */
static bool may_get_sigchld(struct fg_poller *poller, const struct fg_polled_thread *thread)
{
    if (thread->stat.thread_count <= 1 || thread->stat.catches_sigchld)
        return false;
    fg_poller_add_new_threads(poller);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (poller->tasks.processes.entries.count > 1)
        fg_proc_read(thread->files.pid, thread->files.tid, "children", &file);
    struct fg_span children = fg_buffer_span(&file);
    for (uint64_t pid; fg_parse_decimal(fg_span_word(&children), &pid);) {
        struct fg_polled_thread *child = fg_poller_thread(poller, (pid_t)pid);
        if (child && child->process->clock_time < YOUNG_CHILD_TIME &&
            fg_poller_read_stat(poller, child) && child->stat.state != 'S' &&
            child->stat.state != 'T' && !fg_task_is_dead(&child->stat))
            return true;
    }
    return false;
}

bool fg_sampler_may_attach(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    return !may_get_sigchld(&sampler->poller, thread) &&
           fg_leak_checks_allow_stop(&sampler->poller, thread);
}

uint64_t fg_sampler_weigh_instant(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                                  uint64_t worth)
{
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    /* The hidden time was measured at about a quarter of our own wake-up's latency. */
    struct fg_instant_worth instant = {worth + fg_shortfall_take(&sampler->shortfall, worth),
                                       sampler->timing.period, sampler->latency / 4,
                                       fg_shortfall_lost_per_instant(&sampler->shortfall)};
    uint64_t weight = fg_calibration_weigh(&state->calibration, instant, fg_thread_runs_of(thread));
    uint64_t unplaced = state->calibration.unplaced / instant.period;
    state->calibration.unplaced %= instant.period;
    fg_sampler_push_unsampled(sampler, thread, unplaced);
    sampler->shortfall.missing -= (int64_t)((weight + unplaced) * instant.period);
    return weight;
}

void fg_sampler_push(struct fg_sampler *sampler, struct fg_polled_thread *thread, uint64_t time,
                     const struct fg_sample *sample)
{
    if (sampler->offcpu)
        fg_offcpu_poller_take_running(thread, time, sample);
    else
        fg_poller_push_sample(&sampler->poller, thread, time, sample);
}

void fg_sampler_push_unsampled(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                               uint64_t weight)
{
    /* The off-CPU poller reports whatever running time no sample takes. */
    if (sampler->offcpu || weight == 0)
        return;
    uint64_t now = fg_now();
    if (!thread->process->has_exec_event)
        fg_poller_synthesize_exec(&sampler->poller, thread, now);
    fg_poller_push_sample(&sampler->poller, thread, now,
                          &(struct fg_sample){weight, FG_RUNNING, .wait = FG_UNSAMPLED});
}

/* Whether the thread was asleep, or woken and still waiting for a CPU, when the round began. Its
 * stack then shows where it waited, and not where it used CPU time. */
static bool was_waiting(const struct fg_sample_job *job, const struct fg_polled_thread *thread,
                        struct fg_sampled_thread *state)
{
    enum fg_stop_site site = job->stop.site;
    if (site == FG_SITE_USER_CODE || thread->schedstat.timeslices == job->before.timeslices)
        return false;
    if (site == FG_SITE_INTERRUPTED || site == FG_SITE_WAIT_EXIT)
        return true;
    /* A wait this short may be one that we caused, by preempting it. */
    uint64_t waited = thread->schedstat.waiting - job->before.waiting;
    if (job->had_run && waited <= job->time - job->start_time + WAKE_UP_LATENCY)
        return false;
    /* If it has not slept, it was preempted, which happens in proportion to CPU time. */
    uint64_t known_sleeps = state->known_sleeps;
    struct fg_switch_counts switches = {0};
    fg_task_read_switches(&thread->files, &switches);
    state->known_sleeps = switches.sleeps;
    return state->known_sleeps > known_sleeps;
}

/* NULL if it is no longer polled. */
static struct fg_polled_thread *thread_of(const struct fg_sample_job *job)
{
    return job->sampler->has_ended ? NULL : fg_poller_thread(&job->sampler->poller, job->tid);
}

/* The same, after reading its schedstat again and counting the stops made so far. */
static struct fg_polled_thread *read_thread(struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = thread_of(job);
    if (!thread || job->stop.tid != job->tid ||
        !fg_poller_read_schedstat(&job->sampler->poller, thread))
        return NULL;
    struct fg_sampled_thread *state = fg_sampled_thread_of(job->sampler, thread);
    state->known_sleeps += job->stop.count - job->counted_stops;
    state->own_turns += job->stop.count - job->counted_stops;
    state->agent.sleeps += job->stop.count - job->counted_stops;
    job->counted_stops = job->stop.count;
    state->stop_turns = thread->schedstat.timeslices;
    if (job->stop.count == 1)
        state->intervals[state->stop_count++ % FG_INTERVAL_COUNT] =
            thread->cpu_time - state->stop_cpu_time;
    state->stop_cpu_time = thread->cpu_time;
    return thread;
}

static void update_maps(const struct fg_sample_job *job, struct fg_polled_thread *thread,
                        const struct fg_registers *registers)
{
    fg_poller_read_stat(&job->sampler->poller, thread);
    if (fg_poller_has_mapped(thread, registers))
        fg_poller_refresh_maps(&job->sampler->poller, thread, job->time);
    else
        fg_poller_synthesize_maps(&job->sampler->poller, thread, job->time);
}

/* The mappings are checked while the thread is stopped, since it may replace a library next. */
static void prepare_copy(struct fg_sample_job *job, struct fg_polled_thread *thread)
{
    const struct fg_tracee *tracee = &job->stop.tracee;
    if (job->weight == 0 || job->sampler->sampling->has_agent)
        return;
    update_maps(job, thread, &tracee->registers);
    job->parent = thread->stat.parent;
    uint64_t sp = tracee->registers.values[FG_SP];
    job->stack_size =
        fg_language_stack_size(job->sampler->sampling->language, job->stop.tid, sp,
                               fg_poller_stack_size(thread, sp, tracee->thread_pointer));
}

static void weigh_by_cpu_time(struct fg_sample_job *job, struct fg_sampled_thread *state,
                              struct fg_thread_usage usage, bool was_running)
{
    job->weight = fg_weighting_take(&state->weighting, &job->sampler->timing, usage, was_running);
    /* The off-CPU poller gives it its weight, in microseconds. */
    if (job->sampler->offcpu)
        job->weight = was_running;
}

/* A preemption is late if the thread was in a long system call, where it is then found. Or else the
 * scheduler put it off, until its tick or a call that enters it. Where the scheduler always does
 * that, there are no better samples to be had. */
static void weigh_late_preemption(struct fg_sample_job *job, struct fg_polled_thread *thread)
{
    job->is_misplaced =
        job->stop.site == FG_SITE_USER_CODE || job->stop.tracee.syscall.name == FG_SYS_SCHEDULER;
    if (!job->is_misplaced || !job->sampler->wakeups_preempt)
        job->weight = fg_sampler_weigh_instant(job->sampler, thread, job->late_worth);
}

static void weigh_stop(struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = read_thread(job);
    if (!thread) {
        job->weight = 0;
        return;
    }
    struct fg_sampled_thread *state = thread->source_data;
    state->timed_wait.is_32_bit = job->stop.tracee.is_foreign;
    if (job->sampler->sampling->has_agent)
        fg_agent_thread_note_stop(&state->agent, thread, &job->stop);
    /* In a system call, it may have slept before it stopped. */
    uint64_t queued = thread->schedstat.waiting - job->before.waiting;
    if (job->stop.site == FG_SITE_USER_CODE && job->request_time + queued < job->time)
        job->held = job->time - job->request_time - queued;
    if (job->late_worth > 0)
        weigh_late_preemption(job, thread);
    /* A steady thread that is found in a system call may be there only because the stop was late.
     */
    bool is_doubtful = state->is_steady && job->stop.site != FG_SITE_USER_CODE;
    state->user_code_stops = job->stop.site == FG_SITE_USER_CODE ? state->user_code_stops + 1 : 0;
    if (!job->is_preempted)
        weigh_by_cpu_time(job, state, fg_thread_usage_of(thread),
                          !is_doubtful && !was_waiting(job, thread, state));
    prepare_copy(job, thread);
    if (job->weight > 0) {
        job->sampler->sample_count++;
        job->sampler->doubtful_calls +=
            job->stop.site == FG_SITE_SYSCALL_EXIT && (!job->is_preempted || job->is_misplaced);
    }
}

/* Adds the instants at which the thread has run since the stop was requested. It was then in the
 * call in which it has stopped, or in the kernel on its way to the stop. */
static void add_weight_in_stop(struct fg_sample_job *job, struct fg_polled_thread *thread)
{
    struct fg_sampled_thread *state = thread->source_data;
    job->weight += state->weight_in_stop;
    state->weight_in_stop = 0;
}

/* While injected calls run, the thread's stack is known, but it cannot be stopped again. So that
 * the call gets neither more nor less than its share, further stops are simulated, at intervals
 * drawn from the thread's latest ones. Those that fall within the call add to its weight, and the
 * first beyond it sets when the next real one is due. */
static void simulate_stops(struct fg_sample_job *job, struct fg_polled_thread *thread)
{
    struct fg_poll_timing *timing = &job->sampler->timing;
    struct fg_sampled_thread *state = thread->source_data;
    struct fg_thread_usage usage = fg_thread_usage_of(thread);
    usage.used = state->weighting.exact.used;
    uint64_t next = usage.used;
    for (size_t known = FG_MAX(FG_MIN(state->stop_count, FG_INTERVAL_COUNT), 1);
         next <= thread->cpu_time;) {
        usage.used = next;
        next += FG_MAX(state->intervals[nrand48(timing->random) % known], timing->period / 2);
    }
    state->next_stop_time = thread->read_time + (next - thread->cpu_time);
    if (usage.used > state->weighting.exact.used)
        weigh_by_cpu_time(job, state, usage, true);
}

static void weigh_injected_calls(struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = read_thread(job);
    if (!thread || !job->stop.has_changed_registers)
        return;
    if (job->is_preempted)
        add_weight_in_stop(job, thread);
    else
        simulate_stops(job, thread);
    prepare_copy(job, thread);
}

static void copy_thread(struct fg_sample_job *job)
{
    const struct fg_stop *stop = &job->stop;
    if (job->weight == 0 || job->sampler->sampling->has_agent)
        return;
    struct fg_sample *sample = &job->sample;
    *sample = (struct fg_sample){.state = FG_RUNNING,
                                 .registers = stop->tracee.registers,
                                 .is_foreign = stop->tracee.is_foreign};
    if (job->stack_size == 0)
        return;
    FG_ARRAY_RESERVE(&job->stack, job->stack_size);
    ssize_t copied = fg_read_remote(stop->tid, sample->registers.values[FG_SP], job->stack.items,
                                    job->stack_size);
    job->stack.count = copied > 0 ? (size_t)copied : 0;
    sample->stack = (const unsigned char *)job->stack.items;
    sample->stack_size = job->stack.count;
    struct fg_halted_thread halted = {fg_read_remote, stop->tid, sample->registers.values,
                                      stop->tracee.thread_pointer};
    struct fg_outer_frames outer = fg_chain_capture(&halted, sample->stack, sample->stack_size,
                                                    job->returns, FG_LONGEST_CHAIN);
    sample->chain =
        (struct fg_chain){outer.start, job->returns, outer.count, outer.saved_pc, outer.saved_word};
    struct fg_read_thread thread = {job->pid, stop->tid, job->parent, stop->tracee.thread_pointer};
    fg_language_read(job->sampler->sampling->language, thread, sample, &job->language);
}

/* Pushes the sample that was last copied, unless it has been pushed already. */
static void push_sample(struct fg_sample_job *job)
{
    struct fg_sampler *sampler = job->sampler;
    struct fg_polled_thread *thread = thread_of(job);
    job->sample.weight = job->weight;
    if (thread && sampler->offcpu)
        fg_offcpu_poller_discount_stop(thread, job->held);
    job->request.weight += job->weight;
    job->weight = job->held = 0;
    if (!thread || job->sample.weight == 0 || sampler->sampling->has_agent)
        return;
    fg_sampler_push(sampler, thread, job->time, &job->sample);
}

static void sample_injected_calls(struct fg_sample_job *job)
{
    fg_sampler_lock(job->sampler);
    push_sample(job);
    job->time = fg_now();
    weigh_injected_calls(job);
    fg_sampler_unlock(job->sampler);
    copy_thread(job);
}

static void kill_if_signal_is_delayed(const struct fg_sample_job *job)
{
    int number = fg_stop_delayed_fatal_signal(&job->stop);
    if (number == 0)
        return;
    const struct fg_launch *launch = job->sampler->sampling->launch;
    if (launch && fg_launch_pid(launch) == job->pid)
        fg_launch_note_fatal_signal(launch, number);
    kill(job->pid, SIGKILL);
}

static void name_interrupted_call(const struct fg_sample_job *job)
{
    const struct fg_tracee *tracee = &job->stop.tracee;
    struct fg_polled_thread *thread = thread_of(job);
    const char *name = fg_call_name((uint64_t)tracee->syscall.number);
    if (!thread)
        return;
    thread->is_in_injected_call = true;
    thread->interrupted_call[0] = '\0';
    if (name && tracee->syscall.word_size == sizeof(long))
        snprintf(thread->interrupted_call, sizeof(thread->interrupted_call), "sys_%s", name);
}

static void on_wait(void *context)
{
    struct fg_sample_job *job = context;
    struct fg_sampler *sampler = job->sampler;
    if (job->time == 0)
        kill_if_signal_is_delayed(job);
    else if (job->stop.has_changed_registers)
        sample_injected_calls(job);
    fg_sampler_lock(sampler);
    if (job->time != 0) {
        push_sample(job);
        name_interrupted_call(job);
    }
    fg_leak_checks_mark_slow(&sampler->leak_checks, job->tid);
    /* The leak checker would interrupt the call anyway. */
    job->stop.is_cancelled |= job->stop.has_changed_registers &&
                              fg_leak_checker_is_stopped(&sampler->leak_checks, job->pid);
    fg_sampler_unlock(sampler);
}

void fg_sample_job_init(struct fg_sample_job *job, struct fg_sampler *sampler,
                        struct fg_polled_thread *thread)
{
    job->sampler = sampler;
    job->pid = thread->files.pid;
    job->tid = thread->files.tid;
    job->before = thread->schedstat;
    job->is_imminent =
        fg_sampled_thread_of(sampler, thread)->is_steady && (int)thread->stat.cpu != sched_getcpu();
    job->request = fg_agent_request_begin(&fg_sampled_thread_of(sampler, thread)->agent);
    job->is_held_main_thread =
        fg_leak_checks_enter(&sampler->leak_checks, thread) && job->tid == job->pid;
    thread->is_being_stopped = true;
    sampler->job_count++;
}

static void explain_refusal(const struct fg_sample_job *job, struct fg_polled_thread *thread)
{
    struct fg_sampler *sampler = job->sampler;
    struct fg_error cause = {0};
    if (fg_access_check_thread(job->pid, job->tid, &cause))
        return;
    fg_sampled_thread_of(sampler, thread)->next_stop_time = fg_now() + ATTACH_RETRY_DELAY;
    if (thread->process->leak_checker || sampler->sampling->has_agent ||
        sampler->refused.entries.count >= MOST_REFUSALS_SHOWN ||
        fg_map_find(&sampler->refused, (uint64_t)job->pid))
        return;
    fg_map_put(&sampler->refused, (uint64_t)job->pid);
    fg_log(sampler->sampling->log, "%s is not being sampled: %s%s", thread->stat.name,
           cause.message, sampler->sampling->launch ? "; or try --no-ptrace" : "");
}

static void end_job(struct fg_sample_job *job, bool was_refused)
{
    struct fg_sampler *sampler = job->sampler;
    fg_sampler_lock(sampler);
    fg_leak_checks_leave(&sampler->leak_checks, job->pid, job->tid);
    struct fg_polled_thread *thread = thread_of(job);
    if (thread) {
        add_weight_in_stop(job, thread);
        if (sampler->sampling->has_agent)
            fg_agent_request_end(&job->request, &fg_sampled_thread_of(sampler, thread)->agent,
                                 job->weight);
        else if (job->sample.registers.known != 0)
            push_sample(job);
        else
            fg_sampler_push_unsampled(sampler, thread, job->weight);
        if (was_refused)
            explain_refusal(job, thread);
        thread->is_being_stopped = thread->is_in_injected_call = false;
    }
    sampler->job_count--;
    fg_sampler_unlock(sampler);
    fg_buffer_deinit(&job->stack);
    fg_buffer_deinit(&job->language);
}

bool fg_sample_job_begin(struct fg_sample_job *job)
{
    job->stop = (struct fg_stop){job->pid, job->tid, on_wait, job, job->is_imminent};
    job->request_time = fg_now();
    if (fg_stop_request(&job->stop))
        return true;
    end_job(job, true);
    return false;
}

static void sample_and_restart(struct fg_sample_job *job)
{
    struct fg_stop *stop = &job->stop;
    job->time = fg_now();
    fg_sampler_lock(job->sampler);
    weigh_stop(job);
    fg_sampler_unlock(job->sampler);
    copy_thread(job);
    job->held += fg_now() - job->time;
    if (!stop->has_executed)
        fg_restart_syscall(stop);
    else if (!fg_restart_exec(stop))
        fg_log(job->sampler->sampling->log,
               "process %d was sampled just as it executed a program, which could not be executed "
               "again; if that is setuid, it runs without its privileges",
               job->pid);
    if (stop->count > 1 && !stop->is_gone)
        sample_injected_calls(job);
}

/* A main thread that is held for the sake of others must still run most of the time. */
static void await_other_threads(struct fg_sample_job *job)
{
    struct fg_sampler *sampler = job->sampler;
    fg_sampler_lock(sampler);
    fg_leak_checks_await_others(&sampler->leak_checks, job->tid, &sampler->lock);
    struct fg_polled_thread *thread = thread_of(job);
    uint64_t now = fg_now();
    if (thread)
        fg_sampled_thread_of(sampler, thread)->next_hold_time =
            now + FREE_TIME_RATIO * (now - job->time);
    fg_sampler_unlock(sampler);
}

static void request_from_agent(struct fg_sample_job *job)
{
    job->request.weight += job->weight;
    job->weight = 0;
    if (job->request.weight > 0)
        fg_agent_request_sample(&job->request, &job->stop);
}

bool fg_sample_job_complete(struct fg_sample_job *job)
{
    if (fg_stop_await(&job->stop)) {
        sample_and_restart(job);
        if (job->sampler->sampling->has_agent)
            request_from_agent(job);
        if (job->is_held_main_thread)
            await_other_threads(job);
    }
    bool is_released = fg_stop_release(&job->stop);
    end_job(job, false);
    return is_released;
}

void fg_sample_job_read_asleep(struct fg_sample_job *job)
{
    struct fg_sampler *sampler = job->sampler;
    struct fg_sample *sample = NULL;
    bool is_read = fg_blocked_stack_read(job->pid, job->tid, NULL, sampler->sampling->language,
                                         &sample) == FG_BLOCKED_STACK_READ;
    job->time = fg_now();
    fg_sampler_lock(sampler);
    struct fg_polled_thread *thread = thread_of(job);
    if (thread && is_read && sample->stack_size > 0) {
        update_maps(job, thread, &sample->registers);
        sample->weight = job->weight;
        sample->state = FG_RUNNING;
        sample->wait = NULL;
        fg_sampler_push(sampler, thread, job->time, sample);
    } else if (thread) {
        fg_sampler_push_unsampled(sampler, thread, job->weight);
    }
    fg_sampler_unlock(sampler);
    free(sample);
}
