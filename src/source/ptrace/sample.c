/* Takes one sample of a thread that the sampler has chosen. It waits for the stop, decides whether
 * the thread was really running and what the sample weighs, copies the registers and the stack,
 * restarts or completes the interrupted system call, and detaches. The sample is pushed after the
 * release, or sooner if the call blocks. */
#include "sample.h"

#include <signal.h>
#include <stdio.h>

#include "fg/arch/syscall_names.h"
#include "fg/os/remote.h"
#include "fg/tracee/restart.h"

/* The time from our timer's expiry, when we may preempt a target, to the start of the round. */
#define WAKE_UP_LATENCY (30 * FG_MICROSECOND)

/* After a stop at the exit of a system call, this many are made from the thread's own CPU. */
#define SAME_CPU_STOP_COUNT 64

/* After keeping a main thread stopped, wait this many times as long before doing so again. */
#define FREE_TIME_RATIO 4

struct fg_sampled_thread *fg_sampled_thread_of(struct fg_sampler *sampler,
                                               struct fg_polled_thread *thread)
{
    if (!thread->source_data) {
        struct fg_sampled_thread *state = FG_NEW(struct fg_sampled_thread);
        state->weighting = fg_weighting_start(&sampler->timing);
        thread->source_data = state;
    }
    return thread->source_data;
}

struct fg_thread_usage fg_thread_usage_of(const struct fg_polled_thread *thread)
{
    return (struct fg_thread_usage){thread->read_time, thread->cpu_time, thread->runqueue_time};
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
    if (job->had_run && waited <= job->time - job->round_time + WAKE_UP_LATENCY)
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
    fg_run_lengths_ignore_stops(&state->run_lengths, job->stop.count - job->counted_stops);
    job->counted_stops = job->stop.count;
    state->stop_turns = thread->schedstat.timeslices;
    if (job->stop.count == 1)
        state->intervals[state->stop_count++ % FG_INTERVAL_COUNT] =
            thread->cpu_time - state->stop_cpu_time;
    state->stop_cpu_time = thread->cpu_time;
    return thread;
}

/* Sets the weight, and the stack's size if there is a sample to take. */
static void set_weight(struct fg_sample_job *job, struct fg_polled_thread *thread,
                       struct fg_thread_usage usage, bool was_running)
{
    struct fg_sampler *sampler = job->sampler;
    const struct fg_tracee *tracee = &job->stop.tracee;
    struct fg_sampled_thread *state = thread->source_data;
    job->weight = fg_weighting_take(&state->weighting, &sampler->timing, usage, was_running);
    /* The off-CPU poller gives it its weight, in microseconds. */
    if (sampler->offcpu)
        job->weight = was_running;
    if (job->weight == 0)
        return;
    if ((job->stop.site == FG_SITE_EXEC || !fg_poller_has_mapped(thread, &tracee->registers)) &&
        fg_poller_read_stat(&sampler->poller, thread))
        fg_poller_synthesize_maps(&sampler->poller, thread, job->time);
    job->stack_size =
        fg_poller_stack_size(thread, tracee->registers.values[FG_SP], tracee->thread_pointer);
}

/* Whether the stop may be at a system call only because it was late. Even a same-CPU stop is late
 * if the thread lost its CPU inside a call that enters the scheduler, and not at our timer's
 * interrupt. */
static bool may_be_late(const struct fg_sample_job *job)
{
    return job->stop.site == FG_SITE_SYSCALL_EXIT &&
           (!job->is_same_cpu || job->stop.tracee.syscall.name == FG_SYS_SCHEDULER);
}

static void weigh_stop(struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = read_thread(job);
    if (!thread)
        return;
    struct fg_sampled_thread *state = thread->source_data;
    if (job->stop.site == FG_SITE_SYSCALL_EXIT || job->stop.site == FG_SITE_WAIT_EXIT)
        state->same_cpu_stops_left = SAME_CPU_STOP_COUNT;
    else if (state->same_cpu_stops_left > 0)
        state->same_cpu_stops_left--;
    state->timed_wait.is_32_bit = job->stop.tracee.is_foreign;
    /* In a system call, it may have slept before it stopped. */
    uint64_t queued = thread->schedstat.waiting - job->before.waiting;
    if (job->stop.site == FG_SITE_USER_CODE && job->request_time + queued < job->time)
        job->held = job->time - job->request_time - queued;
    set_weight(job, thread, fg_thread_usage_of(thread), !was_waiting(job, thread, state));
    if (job->weight > 0) {
        job->sampler->sample_count++;
        job->sampler->doubtful_calls += may_be_late(job);
    }
}

/* While injected calls run, the thread's stack is known, but it cannot be sampled again. So that
 * the call gets neither more nor less than its share, further samples are simulated, at intervals
 * drawn from the thread's latest ones. Those that fall within the call add to its weight, and the
 * first beyond it sets when the next real one is due. */
static void weigh_injected_calls(struct fg_sample_job *job)
{
    struct fg_polled_thread *thread = read_thread(job);
    if (!thread || !job->stop.has_changed_registers)
        return;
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
        set_weight(job, thread, usage, true);
}

static void copy_thread(struct fg_sample_job *job)
{
    const struct fg_stop *stop = &job->stop;
    if (job->weight == 0)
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
}

/* Pushes the sample that was last copied, unless it has been pushed already. */
static void push_sample(struct fg_sample_job *job)
{
    struct fg_sampler *sampler = job->sampler;
    struct fg_polled_thread *thread = thread_of(job);
    job->sample.weight = job->weight;
    if (thread && sampler->offcpu)
        fg_offcpu_poller_discount_stop(thread, job->held);
    job->weight = job->held = 0;
    if (!thread || job->sample.weight == 0)
        return;
    fg_poller_refresh_maps(&sampler->poller, thread, job->time);
    if (sampler->offcpu)
        fg_offcpu_poller_take_running(thread, job->time, &job->sample);
    else
        fg_poller_push_sample(&sampler->poller, thread, job->time, &job->sample);
}

static void sample_injected_calls(struct fg_sample_job *job)
{
    pthread_mutex_lock(&job->sampler->lock);
    push_sample(job);
    job->time = fg_now();
    weigh_injected_calls(job);
    pthread_mutex_unlock(&job->sampler->lock);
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
    if (!thread || !name || tracee->syscall.word_size != sizeof(long))
        return;
    snprintf(thread->interrupted_call, sizeof(thread->interrupted_call), "sys_%s", name);
    thread->is_in_injected_call = true;
}

static void on_wait(void *context)
{
    struct fg_sample_job *job = context;
    struct fg_sampler *sampler = job->sampler;
    if (job->time == 0)
        kill_if_signal_is_delayed(job);
    else if (job->stop.has_changed_registers)
        sample_injected_calls(job);
    pthread_mutex_lock(&sampler->lock);
    push_sample(job);
    name_interrupted_call(job);
    fg_leak_checks_mark_slow(&sampler->leak_checks, job->tid);
    /* The leak checker would interrupt the call anyway. */
    job->stop.is_cancelled |= job->stop.has_changed_registers &&
                              fg_leak_checker_is_stopped(&sampler->leak_checks, job->pid);
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_sample_job_begin(struct fg_sample_job *job)
{
    job->stop = (struct fg_stop){job->pid, job->tid, on_wait, job};
    job->request_time = fg_now();
    return fg_stop_request(&job->stop);
}

static void sample_and_restart(struct fg_sample_job *job)
{
    struct fg_stop *stop = &job->stop;
    job->time = fg_now();
    pthread_mutex_lock(&job->sampler->lock);
    weigh_stop(job);
    pthread_mutex_unlock(&job->sampler->lock);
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
    pthread_mutex_lock(&sampler->lock);
    fg_leak_checks_await_others(&sampler->leak_checks, job->tid, &sampler->lock);
    struct fg_polled_thread *thread = thread_of(job);
    uint64_t now = fg_now();
    if (thread)
        fg_sampled_thread_of(sampler, thread)->next_hold_time =
            now + FREE_TIME_RATIO * (now - job->time);
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_sample_job_complete(struct fg_sample_job *job)
{
    struct fg_sampler *sampler = job->sampler;
    if (fg_stop_await(&job->stop)) {
        sample_and_restart(job);
        if (job->is_held_main_thread)
            await_other_threads(job);
    }
    bool is_released = fg_stop_release(&job->stop);
    pthread_mutex_lock(&sampler->lock);
    fg_leak_checks_leave(&sampler->leak_checks, job->pid, job->tid);
    push_sample(job);
    struct fg_polled_thread *thread = thread_of(job);
    if (thread)
        thread->is_being_stopped = thread->is_in_injected_call = false;
    pthread_mutex_unlock(&sampler->lock);
    fg_buffer_deinit(&job->stack);
    return is_released;
}
