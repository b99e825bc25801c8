/* Samples each CPU that the target uses at random instants, as perf would.
 *
 * A thread of the tracer is pinned to the CPU and sleeps until the instant. Its wake-up preempts
 * whatever runs there, at a point that owes nothing to the program or to the scheduler's tick. It
 * then looks for the thread that it has preempted (preempted.c). That thread cannot run on before
 * the stop is requested, so it stops where it was, and no sleeping thread is ever stopped.
 *
 * The gaps between instants are exponentially distributed. With any more regular ones, a sample
 * would change its thread's chance of the next, since a stop delays a thread and often moves it to
 * another CPU.
 *
 * The scheduler declines a preemption if the running thread's time slice is about to end, and then
 * forgets it until the next tick. So a second thread wakes a little later, which makes it look
 * again (tracer_pool.c). An instant that is later still is lost, since it would come on the tick,
 * and weights.c makes up for it. */
#include "preemption.h"

#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fg/os/system.h"
#include "preempted.h"
#include "tracer_pool.h"

/* A little more than our time slice, within which the running thread's must have ended. */
#define BACKUP_DELAY (120 * FG_MICROSECOND)

/* After this wait for the CPU, the scheduler or a long system call has put us off. */
#define LATE (2 * BACKUP_DELAY)

/* A run that is this many times as long as our wait is unlikely to have begun within it. */
#define WAITS_PER_RUN 8

/* At a higher rate, samples get heavier instead of more frequent. We would use so much of the CPU
 * that the scheduler would let us preempt too seldom. */
#define SHORTEST_GAP (500 * FG_MICROSECOND)

/* Likewise if the searches for the preempted threads would hold the lock for more of the time. */
#define SEARCH_PERCENT 25

/* A lost instant is at most this many times as likely as another to have been the target's. */
#define LOSS_CLUSTERING 2
#define WHOLE ((uint64_t)1 << 16)

/* The span of the moving averages, in instants. */
#define AVERAGE_SPAN 32

/* How long a CPU is sampled after a thread was last seen there. */
#define FOLLOW_TIME (10 * FG_SECOND)
#define SHORT_FOLLOW_TIME (300 * FG_MILLISECOND)

/* So many CPUs are sampled for a while from the start of a command, which may use any of them. */
#define START_CPUS 8
#define START_TIME FG_SECOND

/* Of threads, and of descriptors: what we need for each CPU, and must leave for other uses. */
#define RESOURCES_PER_CPU 12
#define SPARE_RESOURCES 64

/* How long the CPU is kept while waiting for the lock. */
#define LONGEST_SPIN (200 * FG_MICROSECOND)

/* How long a thread is left to the rounds, once the scheduler has let it run until it slept; and a
 * CPU, once it is avoided. */
#define UNPREEMPTIBLE_TIME FG_SECOND

struct sampled_cpu {
    struct fg_preemption *preemption;
    size_t number;
    struct fg_tracer_pool *pool;
    uint64_t end_time; /* of its sampling, unless a thread is seen there again */
    uint64_t mean_gap;
    uint64_t instant; /* the next; 0 while it is not sampled */
    pid_t last_tid;   /* that was preempted here */
};

struct fg_preemption {
    struct fg_sampler *sampler;
    cpu_set_t usable; /* the CPUs that can be sampled */
    bool has_steady;
    uint64_t hit_rate; /* of the instants that found a thread, out of WHOLE */
    uint64_t search_cost;
    size_t sampled_count;
    uint64_t avoided_until[CPU_SETSIZE];
    struct sampled_cpu *_Atomic cpus[CPU_SETSIZE];
};

/* What a thread of the tracer keeps between its turns. */
struct own_state {
    struct fg_task_files files;
    uint64_t waiting; /* its total before it slept */
};

/* One instant on one CPU. */
struct turn {
    struct sampled_cpu *cpu;
    struct fg_wake_up wake_up; /* its clock is 0 if the instant is lost */
    uint64_t mean_gap;
    struct fg_preempted preempted;
};

static pthread_key_t own_state_key;

static void free_own_state(void *state)
{
    fg_task_files_close(&((struct own_state *)state)->files);
    free(state);
}

static struct own_state *own_state(void)
{
    struct own_state *state = pthread_getspecific(own_state_key);
    if (!state) {
        state = FG_NEW(struct own_state);
        state->files = fg_task_files_of(getpid(), gettid());
        pthread_setspecific(own_state_key, state);
    }
    return state;
}

/* How long the calling thread has waited for a CPU since the previous call. */
static uint64_t read_own_delay(void)
{
    struct own_state *state = own_state();
    struct fg_schedstat schedstat = {0};
    uint64_t before = state->waiting;
    fg_task_read_schedstat(&state->files, &schedstat);
    state->waiting = schedstat.waiting;
    return state->waiting - before;
}

static void add_to_average(uint64_t *average, uint64_t value)
{
    *average = (*average * (AVERAGE_SPAN - 1) + value) / AVERAGE_SPAN;
}

static void schedule_instant(struct sampled_cpu *cpu, uint64_t now)
{
    const struct fg_preemption *preemption = cpu->preemption;
    struct fg_poll_timing *timing = &preemption->sampler->timing;
    uint64_t least = FG_MAX(SHORTEST_GAP, preemption->search_cost * preemption->sampled_count *
                                              100 / SEARCH_PERCENT);
    cpu->mean_gap = FG_MAX(timing->period, least);
    cpu->instant =
        now + (uint64_t)(-log(fg_poll_timing_draw_fraction(timing)) * (double)cpu->mean_gap);
    fg_tracer_pool_schedule(cpu->pool, cpu->instant);
}

static bool take_turn(void *context, bool has_slept);

static void follow_cpu(struct fg_preemption *preemption, size_t number, uint64_t duration)
{
    struct sampled_cpu *cpu = preemption->cpus[number];
    if (!cpu) {
        cpu = FG_NEW(struct sampled_cpu);
        *cpu = (struct sampled_cpu){preemption, number};
        cpu->pool = fg_tracer_pool_create((int)number, BACKUP_DELAY, take_turn, cpu);
        if (!fg_tracer_pool_replenish(cpu->pool, 2, NULL))
            CPU_CLR(number, &preemption->usable);
        preemption->cpus[number] = cpu;
    }
    uint64_t now = fg_now();
    cpu->end_time = FG_MAX(cpu->end_time, now + duration);
    if (cpu->instant == 0) {
        preemption->sampled_count++;
        schedule_instant(cpu, now);
    }
}

bool fg_preemption_is_for(const struct fg_preemption *preemption,
                          const struct fg_polled_thread *thread)
{
    const struct fg_sampled_thread *state = thread->source_data;
    return thread->stat.cpu < CPU_SETSIZE && CPU_ISSET(thread->stat.cpu, &preemption->usable) &&
           preemption->avoided_until[thread->stat.cpu] < thread->read_time &&
           !thread->stat.is_real_time && !fg_leak_checks_need_main_thread(thread) &&
           (!state || (!state->is_steady && state->unpreemptible_until < thread->read_time));
}

bool fg_preemption_follow(struct fg_preemption *preemption, const struct fg_polled_thread *thread)
{
    bool is_for_us = fg_preemption_is_for(preemption, thread);
    if (is_for_us)
        follow_cpu(preemption, thread->stat.cpu,
                   preemption->has_steady ? SHORT_FOLLOW_TIME : FOLLOW_TIME);
    return is_for_us;
}

static void stop_following(struct sampled_cpu *cpu)
{
    cpu->instant = 0;
    cpu->preemption->sampled_count--;
    fg_tracer_pool_cancel(cpu->pool);
}

void fg_preemption_avoid(struct fg_preemption *preemption, size_t number)
{
    if (number >= CPU_SETSIZE)
        return;
    preemption->avoided_until[number] = fg_now() + UNPREEMPTIBLE_TIME;
    struct sampled_cpu *cpu = preemption->cpus[number];
    if (cpu && cpu->instant != 0)
        stop_following(cpu);
}

void fg_preemption_set_steady(struct fg_preemption *preemption, bool has_steady)
{
    for (size_t number = 0; has_steady && !preemption->has_steady && number < CPU_SETSIZE; number++)
        if (preemption->cpus[number])
            preemption->cpus[number]->end_time = fg_now();
    preemption->has_steady = has_steady;
}

bool fg_preemption_has_every_cpu(const struct fg_preemption *preemption)
{
    return preemption->sampled_count >= (size_t)CPU_COUNT(&preemption->usable);
}

/* No instant can come while we wait for the CPU, so a late one also stands for that time. */
static void end_turn(const struct turn *turn, bool is_lost)
{
    struct sampled_cpu *cpu = turn->cpu;
    struct fg_preemption *preemption = cpu->preemption;
    if (is_lost)
        preemption->sampler->shortfall.lost +=
            (turn->mean_gap + turn->wake_up.delay) *
            FG_MIN(LOSS_CLUSTERING * preemption->hit_rate, WHOLE) / WHOLE;
    else
        add_to_average(&preemption->hit_rate, turn->preempted.thread ? WHOLE : 0);
    /* An instant that has fallen in our own time is nobody's. */
    uint64_t now = fg_now();
    if (!cpu->preemption->sampler->is_ending && cpu->instant != 0 && cpu->instant <= now)
        schedule_instant(cpu, now);
}

static bool can_stop(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    struct fg_sampled_thread *state = thread->source_data;
    return thread->stat.state == 'R' && state->next_stop_time <= thread->read_time &&
           fg_timed_wait_is_over(&state->timed_wait, &thread->files) &&
           fg_sampler_may_attach(sampler, thread);
}

/* If we had to wait, the thread may have woken with us and been given the CPU first. That is
 * common, since our timer's interrupt also ends the sleeps that are within their slack. But it
 * happens only to a thread that has had to compete for a CPU. */
static bool was_running_before_us(const struct turn *turn)
{
    const struct fg_sampled_thread *state = turn->preempted.thread->source_data;
    return turn->wake_up.delay <= FG_IMMEDIATE ||
           fg_calibration_run_length(&state->calibration,
                                     fg_thread_runs_of(turn->preempted.thread)) >=
               WAITS_PER_RUN * FG_MIN(turn->wake_up.delay, BACKUP_DELAY) ||
           fg_runnable_threads() <= (uint64_t)CPU_COUNT(&turn->cpu->preemption->usable);
}

enum outcome {
    OUTCOME_DONE,
    OUTCOME_LOST,
    OUTCOME_ASLEEP, /* the job names a thread that was on its way to sleep */
    OUTCOME_JOB,    /* there is a stop to make */
};

static enum outcome sample_thread(const struct turn *turn, uint64_t worth,
                                  struct fg_sample_job *job)
{
    struct fg_sampler *sampler = turn->cpu->preemption->sampler;
    struct fg_polled_thread *thread = turn->preempted.thread;
    struct fg_sampled_thread *state = fg_sampled_thread_of(sampler, thread);
    bool is_late = turn->wake_up.delay > LATE;
    bool is_asleep = thread->stat.state == 'S' || thread->stat.state == 'D';
    if (thread->is_being_stopped) {
        state->weight_in_stop += fg_sampler_weigh_instant(sampler, thread, worth);
        return OUTCOME_DONE;
    }
    if (is_asleep && !sampler->wakeups_preempt) {
        state->unpreemptible_until = turn->wake_up.time + UNPREEMPTIBLE_TIME;
        return OUTCOME_LOST;
    }
    if (!is_late && !was_running_before_us(turn))
        return OUTCOME_LOST;
    bool is_stoppable = can_stop(sampler, thread);
    if (is_late && (!is_stoppable || turn->preempted.clock != turn->wake_up.clock))
        return OUTCOME_LOST;
    uint64_t weight = is_late ? 0 : fg_sampler_weigh_instant(sampler, thread, worth);
    state->own_turns++;
    if (!is_late && weight == 0)
        return OUTCOME_DONE;
    if (is_asleep && !sampler->sampling->has_agent) {
        *job = (struct fg_sample_job){true, weight, .sampler = sampler, .pid = thread->files.pid,
                                      .tid = thread->files.tid};
        return OUTCOME_ASLEEP;
    }
    if (!is_stoppable) {
        fg_sampler_push_unsampled(sampler, thread, weight);
        return OUTCOME_DONE;
    }
    *job = (struct fg_sample_job){true, weight, is_late ? worth + turn->wake_up.delay : 0,
                                  .start_time = turn->wake_up.time};
    fg_sample_job_init(job, sampler, thread);
    if (job->is_held_main_thread)
        fg_tracer_pool_schedule(sampler->pool, fg_now() + FG_LEAK_CHECK_INTERVAL);
    return OUTCOME_JOB;
}

static enum outcome sample_cpu(struct turn *turn, struct fg_sample_job *job)
{
    struct sampled_cpu *cpu = turn->cpu;
    struct fg_preemption *preemption = cpu->preemption;
    struct fg_sampler *sampler = preemption->sampler;
    if (sampler->is_paused)
        return OUTCOME_DONE;
    if (turn->wake_up.clock == 0)
        return OUTCOME_LOST;
    uint64_t start = fg_now();
    turn->preempted = fg_find_preempted(&sampler->poller, &turn->wake_up, cpu->last_tid,
                                        (uint64_t)nrand48(sampler->timing.random));
    /* The cost is capped, since we may have lost the CPU meanwhile. */
    add_to_average(&preemption->search_cost,
                   FG_MIN(fg_now() - start, 2 * preemption->search_cost + BACKUP_DELAY));
    struct fg_polled_thread *thread = turn->preempted.thread;
    if (thread && !fg_sampler_wants(sampler, thread, false)) {
        sampler->shortfall.missing -= (int64_t)turn->mean_gap;
        return OUTCOME_DONE;
    }
    if (!thread || !fg_poller_read_schedstat(&sampler->poller, thread) ||
        !fg_preemption_follow(preemption, thread) ||
        thread->stat.exec_fingerprint == sampler->sampling->held_image)
        return turn->wake_up.delay > LATE ? OUTCOME_LOST : OUTCOME_DONE;
    uint64_t latency = turn->wake_up.time - turn->wake_up.instant;
    if (turn->wake_up.delay <= FG_IMMEDIATE && latency < BACKUP_DELAY)
        add_to_average(&sampler->latency, latency);
    cpu->last_tid = thread->files.tid;
    return sample_thread(turn, turn->mean_gap * turn->preempted.odds, job);
}

/* To sleep on the lock lets the preempted thread run on, which loses the instant. */
static void take_lock(struct turn *turn)
{
    struct fg_sampler *sampler = turn->cpu->preemption->sampler;
    int number = (int)turn->cpu->number;
    while (pthread_mutex_trylock(&sampler->lock) != 0) {
        if (sampler->lock_cpu == number || fg_now() > turn->wake_up.time + LONGEST_SPIN) {
            pthread_mutex_lock(&sampler->lock);
            turn->wake_up.clock = 0;
            break;
        }
    }
    sampler->lock_cpu = number;
}

/* Takes over the instant that is due, and schedules the next. */
static void begin_turn(struct turn *turn)
{
    struct sampled_cpu *cpu = turn->cpu;
    uint64_t now = fg_now();
    turn->wake_up.instant = cpu->instant;
    turn->mean_gap = cpu->mean_gap;
    if (now < cpu->end_time)
        schedule_instant(cpu, now);
    else
        stop_following(cpu);
}

/* The released thread may have been woken on another CPU, since we had this one. */
static void end_sample(const struct turn *turn, const struct fg_sample_job *job)
{
    struct fg_preemption *preemption = turn->cpu->preemption;
    struct fg_sampler *sampler = preemption->sampler;
    fg_sampler_lock(sampler);
    end_turn(turn, job->is_misplaced && sampler->wakeups_preempt);
    struct fg_polled_thread *thread =
        sampler->is_ending ? NULL : fg_poller_thread(&sampler->poller, job->tid);
    if (thread && !fg_preemption_has_every_cpu(preemption) &&
        fg_poller_read_stat(&sampler->poller, thread))
        fg_preemption_follow(preemption, thread);
    fg_sampler_unlock(sampler);
}

static bool take_turn(void *context, bool has_slept)
{
    struct sampled_cpu *cpu = context;
    struct turn turn = {cpu, {cpu->number, .time = fg_now()}};
    struct fg_sampler *sampler = cpu->preemption->sampler;
    if (has_slept)
        fg_task_read_sched_clock(&own_state()->files, &turn.wake_up.clock);
    turn.wake_up.delay = read_own_delay();
    take_lock(&turn);
    struct fg_sample_job job;
    enum outcome outcome = OUTCOME_DONE;
    if (!sampler->is_ending && cpu->instant != 0) {
        begin_turn(&turn);
        outcome = sample_cpu(&turn, &job);
    }
    if (outcome != OUTCOME_JOB)
        end_turn(&turn, outcome == OUTCOME_LOST);
    fg_sampler_unlock(sampler);
    bool is_released = true;
    if (outcome == OUTCOME_JOB && fg_sample_job_begin(&job)) {
        fg_tracer_pool_replenish(cpu->pool, 1, NULL);
        is_released = fg_sample_job_complete(&job);
        end_sample(&turn, &job);
    }
    if (outcome == OUTCOME_ASLEEP) {
        fg_tracer_pool_replenish(cpu->pool, 1, NULL);
        fg_sample_job_read_asleep(&job);
    }
    fg_queue_send_maps(sampler->feed->queue);
    read_own_delay();
    return is_released;
}

/* All that our cpuset allows, even if fg-record was started on fewer. */
static cpu_set_t find_usable_cpus(void)
{
    cpu_set_t own = {0};
    cpu_set_t usable;
    memset(&usable, 0xff, sizeof(usable));
    if (sched_getaffinity(0, sizeof(own), &own) != 0 ||
        sched_setaffinity(0, sizeof(usable), &usable) != 0)
        return (cpu_set_t){0};
    sched_getaffinity(0, sizeof(usable), &usable);
    sched_setaffinity(0, sizeof(own), &own);
    return usable;
}

bool fg_preemption_fits_limits(void)
{
    rlim_t needed = SPARE_RESOURCES + RESOURCES_PER_CPU * (rlim_t)sysconf(_SC_NPROCESSORS_ONLN);
    struct rlimit threads = {0};
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NPROC, &threads);
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return threads.rlim_cur >= needed && descriptors.rlim_cur >= needed;
}

struct fg_preemption *fg_preemption_create(struct fg_sampler *sampler)
{
    struct fg_preemption *preemption = FG_NEW(struct fg_preemption);
    preemption->sampler = sampler;
    uint64_t clock = 0;
    /* Preemptions that come on the tick are no better than an agent's own timer. */
    if (sampler->sampling->mode == FG_MODE_OFF_CPU ||
        (sampler->sampling->has_agent && !sampler->wakeups_preempt) ||
        !fg_preemption_fits_limits() || pthread_key_create(&own_state_key, free_own_state) != 0 ||
        !fg_task_read_sched_clock(&own_state()->files, &clock))
        return preemption;
    preemption->usable = find_usable_cpus();
    fg_sampler_lock(sampler);
    for (size_t number = 0; number < START_CPUS && sampler->sampling->launch; number++)
        if (CPU_ISSET(number, &preemption->usable))
            follow_cpu(preemption, number, START_TIME);
    fg_sampler_unlock(sampler);
    return preemption;
}

void fg_preemption_replenish(struct fg_preemption *preemption)
{
    for (size_t number = 0; number < CPU_SETSIZE; number++)
        if (preemption->cpus[number])
            fg_tracer_pool_replenish(preemption->cpus[number]->pool, 2, NULL);
}
