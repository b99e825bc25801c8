#include "sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "../stopped_chain.h"
#include "../watch/herald.h"
#include "../watch/vigil.h"
#include "access.h"
#include "account.h"
#include "ambush.h"
#include "crew.h"
#include "fg/base/descriptor.h"
#include "fg/source/suspension.h"
#include "stop.h"

/* From our timer's expiry, when we may take a target's CPU, to the start of the round. */
#define WAKING_TIME (30 * FG_MICROSECOND)

/* How long a thread that could not be seized is left alone. */
#define REFUSAL_REST (100 * FG_MILLISECOND)
#define MOST_REFUSALS_SHOWN 3

/* An ambush lasts from this long to twice as long. It would miss the start of each spell of work,
 * so it is for threads whose turns on a CPU are much longer. */
#define AMBUSH_DELAY (30 * FG_MICROSECOND)
#define LONG_TURN (200 * FG_MICROSECOND)

/* How many stops are by ambush after one that met the end of a system call. */
#define AMBUSH_COUNT 64

/* The user is warned when this many samples, and this share, met a call with no ambush. */
#define NOTABLE_CALLS 50
#define NOTABLE_CALL_PERCENT 10

/* What is kept for each thread. */
struct note {
    struct fg_account account;
    uint64_t rest_end;
    unsigned ambushes_left;
    uint64_t turn_length;  /* its CPU time for each turn, between the last two stops */
    uint64_t stop_turn;    /* its count of turns on a CPU at the last stop */
    uint64_t known_sleeps; /* when they were last read, plus our stops since */
};

struct sampler {
    const struct fg_sampling *sampling;
    struct fg_feed *feed;
    pthread_mutex_t lock; /* of all below; never held in a wait for a target */
    struct fg_census census;
    struct fg_pace pace;
    struct fg_vigil *vigil; /* NULL if only CPU time is recorded */
    size_t unvisited; /* how many of the census's active threads this round has yet to look at */
    struct fg_map refused; /* the processes that the user has been told about */
    uint64_t short_transfers;
    uint64_t sample_count;
    uint64_t doubtful_calls; /* samples at the end of a system call, taken with no ambush */
    int suspension;          /* readable while we are asked to suspend ourselves */
};

/* One sample in the making. */
struct visit {
    pid_t pid;
    pid_t tid;
    uint64_t round_time;
    struct fg_schedule before;
    bool had_run; /* since the round before */
    struct fg_ambush ambush;
    bool is_ambushed;
    struct fg_stop stop;
    uint64_t request_time;
    uint64_t time; /* when the stop was seen */
    uint64_t held; /* for how long the thread was kept stopped */
    uint64_t weight;
    size_t stack_size;
    struct fg_chain chain;
    uint64_t returns[FG_LONGEST_CHAIN];
};

static struct note *note_of(struct sampler *sampler, struct fg_watched_thread *thread)
{
    if (!thread->note) {
        struct note *note = FG_NEW(struct note);
        note->account = fg_account_open(&sampler->pace);
        thread->note = note;
    }
    return thread->note;
}

static struct fg_usage usage_of(const struct fg_watched_thread *thread)
{
    return (struct fg_usage){thread->read_time, thread->used, thread->waited};
}

/* False if the sampling should end or be suspended first. */
static bool rest(const struct sampler *sampler, uint64_t duration)
{
    struct pollfd ends[] = {{sampler->feed->stop_descriptor, POLLIN},
                            {sampler->suspension, POLLIN}};
    struct timespec timeout = {(time_t)(duration / FG_SECOND), (long)(duration % FG_SECOND)};
    return ppoll(ends, FG_COUNT(ends), &timeout, NULL) == 0;
}

static uint64_t least_gap(const struct sampler *sampler)
{
    if (sampler->census.active.count == 0)
        return FG_IDLE_GAP;
    return sampler->sampling->mode == FG_MODE_OFF_CPU ? FG_VIGIL_GAP : 0;
}

static bool begin_round(struct sampler *sampler)
{
    uint64_t gap = fg_pace_draw_gap(&sampler->pace, least_gap(sampler));
    /* However low the rate, open waits must be reported on time. */
    if (sampler->vigil)
        gap = FG_MIN(gap, 25 * FG_MILLISECOND);
    pthread_mutex_unlock(&sampler->lock);
    bool goes_on = rest(sampler, gap);
    pthread_mutex_lock(&sampler->lock);
    if (!goes_on)
        return false;

    fg_pace_begin_round(&sampler->pace, fg_now());
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (sampler->vigil)
        fg_vigil_poll(sampler->vigil);
    else
        fg_census_poll(&sampler->census);
    fg_pace_end_round(&sampler->pace, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->unvisited = sampler->census.active.count;
    if (sampler->census.threads.entries.count == 0)
        eventfd_write(sampler->feed->stop_descriptor, 1);
    return true;
}

static bool is_worth_stopping(struct sampler *sampler, struct fg_watched_thread *thread)
{
    const struct note *note = note_of(sampler, thread);
    /* LeakSanitizer fails if it cannot trace a thread itself. */
    if (thread->is_being_stopped || note->rest_end > thread->read_time ||
        thread->process->inspector)
        return false;
    /* With no turn since its last stop, it is still where that found it. */
    if (thread->schedule.turns == note->stop_turn)
        return false;
    bool is_due = sampler->sampling->mode == FG_MODE_OFF_CPU
                      ? fg_vigil_wants_stack(thread)
                      : fg_account_is_due(&note->account, &sampler->pace, usage_of(thread));
    return is_due && fg_census_read_condition(&sampler->census, thread) &&
           thread->condition.state == 'R' &&
           thread->condition.image != sampler->sampling->held_image;
}

/* Lays an ambush if the thread calls for one. False if it has stopped running meanwhile. */
static bool approach(struct sampler *sampler, struct fg_watched_thread *thread,
                     struct fg_ambush *ambush)
{
    const struct note *note = thread->note;
    if (note->ambushes_left == 0 || note->turn_length < LONG_TURN)
        return true;
    uint64_t delay = (uint64_t)((1 + fg_pace_draw_fraction(&sampler->pace)) * AMBUSH_DELAY);
    size_t cpu = thread->condition.cpu;
    pthread_mutex_unlock(&sampler->lock);
    fg_ambush_lay(ambush, cpu, delay);
    pthread_mutex_lock(&sampler->lock);
    if (fg_census_read_condition(&sampler->census, thread) && thread->condition.state == 'R')
        return true;
    fg_ambush_lift(ambush);
    return false;
}

/* Waits for a thread to sample. False if the sampling should end first. */
static bool choose(struct sampler *sampler, struct visit *visit)
{
    for (;;) {
        while (sampler->unvisited == 0)
            if (!begin_round(sampler))
                return false;
        pid_t tid = sampler->census.active.items[--sampler->unvisited];
        struct fg_watched_thread *thread = fg_census_thread(&sampler->census, tid);
        bool had_run = thread->active_time >= sampler->pace.round_time;
        struct fg_ambush ambush = {0};
        if (is_worth_stopping(sampler, thread) && approach(sampler, thread, &ambush)) {
            thread->is_being_stopped = true;
            *visit = (struct visit){thread->process->pid, tid,     sampler->pace.round_time,
                                    thread->schedule,     had_run, ambush,
                                    ambush.is_laid};
            return true;
        }
    }
}

/* Whether the thread was asleep, or woken and still without a CPU, when the round began. Its stack
 * then shows where it waited, and not where it used its time. */
static bool was_waiting(const struct visit *visit, const struct fg_watched_thread *thread,
                        struct note *note)
{
    enum fg_call call = visit->stop.machine.call;
    if (call == FG_CALL_NONE || thread->schedule.turns == visit->before.turns)
        return false;
    if (call == FG_CALL_SUSPENDED || call == FG_CALL_WAIT)
        return true;
    /* It may have lost its CPU to us. */
    uint64_t waited = thread->schedule.waiting - visit->before.waiting;
    if (visit->had_run && waited <= visit->time - visit->round_time + WAKING_TIME)
        return false;
    /* One that never sleeps was preempted, which happens in proportion to CPU time. */
    uint64_t known_sleeps = note->known_sleeps;
    struct fg_switches switches = {0};
    fg_gauge_switches(&thread->gauge, &switches);
    note->known_sleeps = switches.sleeps;
    return note->known_sleeps > known_sleeps;
}

static void note_stop(struct note *note, const struct fg_watched_thread *thread,
                      const struct fg_stop *stop)
{
    uint64_t turns = FG_MAX(thread->schedule.turns - note->stop_turn, 1);
    note->turn_length = (thread->used - note->account.exact.used) / turns;
    if (stop->machine.call == FG_CALL_FINISHED || stop->machine.call == FG_CALL_WAIT)
        note->ambushes_left = AMBUSH_COUNT;
    else if (note->ambushes_left > 0)
        note->ambushes_left--;
    note->known_sleeps += stop->count;
    note->stop_turn = thread->schedule.turns;
}

/* Sets the weight and the stack's size, while the thread is stopped. */
static void weigh(struct sampler *sampler, struct visit *visit)
{
    struct fg_census *census = &sampler->census;
    struct fg_watched_thread *thread = fg_census_thread(census, visit->tid);
    if (!thread || visit->stop.tid != visit->tid || !fg_census_read_schedule(census, thread))
        return;
    const struct fg_machine *machine = &visit->stop.machine;
    struct note *note = note_of(sampler, thread);
    note_stop(note, thread, &visit->stop);
    /* In a system call, it may have slept before it stopped. */
    uint64_t queued = thread->schedule.waiting - visit->before.waiting;
    if (machine->call == FG_CALL_NONE && visit->request_time + queued < visit->time)
        visit->held = visit->time - visit->request_time - queued;
    bool was_running = !was_waiting(visit, thread, note);
    visit->weight =
        fg_account_settle(&note->account, &sampler->pace, usage_of(thread), was_running);
    /* The vigil weighs it, to the microsecond. */
    if (sampler->vigil)
        visit->weight = was_running;
    if (visit->weight == 0)
        return;
    if ((machine->call == FG_CALL_EXEC || !fg_herald_knows(thread, &machine->registers)) &&
        fg_census_read_condition(census, thread))
        fg_herald_survey(census, thread, visit->time);
    visit->stack_size =
        fg_herald_stack_size(thread, machine->registers.values[FG_SP], machine->thread_pointer);
}

static void warn_of_lost_privileges(const struct sampler *sampler, pid_t pid)
{
    FG_AUTO_FREE char *program = fg_format("/proc/%d/exe", pid);
    /* Only a process that did not get them lets us see its program. */
    if (fg_access_is_privileged(program))
        fg_log(sampler->sampling->log,
               "process %d was sampled just as it executed a setuid program, which therefore runs "
               "without its privileges; run as root to avoid that",
               pid);
}

/* False if the calling thread must end, to let go of the target. */
static bool copy_thread(struct sampler *sampler, struct visit *visit, struct fg_buffer *stack)
{
    if (!fg_stop_await(&visit->stop))
        return false;
    visit->time = fg_now();
    pthread_mutex_lock(&sampler->lock);
    weigh(sampler, visit);
    pthread_mutex_unlock(&sampler->lock);
    if (visit->stack_size > 0) {
        fg_stop_copy_stack(&visit->stop, visit->stack_size, stack);
        visit->chain =
            fg_stopped_chain(fg_read_remote, visit->stop.tid, &visit->stop.machine.registers,
                             visit->stop.machine.thread_pointer, stack, visit->returns);
    }
    if (visit->stop.machine.call == FG_CALL_EXEC)
        warn_of_lost_privileges(sampler, visit->pid);
    visit->held += fg_now() - visit->time;
    return fg_stop_release(&visit->stop);
}

static void end_visit(struct sampler *sampler, const struct visit *visit,
                      const struct fg_buffer *stack)
{
    if (visit->stop.is_cut_short && sampler->short_transfers++ == 0)
        fg_log(sampler->sampling->log,
               "a sample may have cut short a transfer by process %d, as a signal can; a program "
               "that does not check the count loses data, so use the perf source for such a one",
               visit->pid);
    struct fg_watched_thread *thread = fg_census_thread(&sampler->census, visit->tid);
    if (!thread)
        return;
    thread->is_being_stopped = false;
    struct fg_sample sample = {
        .weight = visit->weight,
        .state = FG_RUNNING,
        .registers = visit->stop.machine.registers,
        .is_foreign = visit->stop.machine.is_foreign,
        .stack = (const unsigned char *)stack->items,
        .stack_size = stack->count,
        .chain = visit->chain,
    };
    if (sampler->vigil && visit->time > 0)
        fg_vigil_excuse(thread, visit->held);
    if (sample.weight == 0)
        return;
    sampler->sample_count++;
    sampler->doubtful_calls += !visit->is_ambushed && visit->stop.machine.call == FG_CALL_FINISHED;
    fg_herald_refresh(&sampler->census, thread, visit->time);
    if (sampler->vigil)
        fg_vigil_take_running(sampler->vigil, thread, visit->time, &sample);
    else
        fg_herald_sample(&sampler->census, thread, visit->time, &sample);
}

static void take_refusal(struct sampler *sampler, const struct visit *visit)
{
    struct fg_watched_thread *thread = fg_census_thread(&sampler->census, visit->tid);
    struct note *note = note_of(sampler, thread);
    thread->is_being_stopped = false;
    struct fg_error cause = {0};
    if (fg_access_check_thread(visit->pid, visit->tid, &cause))
        return;
    note->rest_end = fg_now() + REFUSAL_REST;
    if (thread->process->inspector || sampler->refused.entries.count >= MOST_REFUSALS_SHOWN ||
        fg_map_find(&sampler->refused, (uint64_t)visit->pid))
        return;
    fg_map_put(&sampler->refused, (uint64_t)visit->pid);
    fg_log(sampler->sampling->log, "%s is not being sampled: %s", thread->condition.name,
           cause.message);
}

/* False if the sampling should end first. */
static bool request_stop(struct sampler *sampler, struct visit *visit)
{
    pthread_mutex_lock(&sampler->lock);
    while (choose(sampler, visit)) {
        pthread_mutex_unlock(&sampler->lock);
        visit->request_time = fg_now();
        bool is_requested = fg_stop_request(visit->pid, visit->tid);
        fg_ambush_lift(&visit->ambush);
        if (is_requested)
            return true;
        pthread_mutex_lock(&sampler->lock);
        take_refusal(sampler, visit);
    }
    pthread_mutex_unlock(&sampler->lock);
    return false;
}

static bool take_sample(struct fg_crew *crew, void *context)
{
    struct sampler *sampler = context;
    struct visit visit = {0};
    bool is_requested = request_stop(sampler, &visit);
    fg_crew_pass_turn(crew);
    if (!is_requested)
        return false;
    FG_AUTO_BUFFER struct fg_buffer stack = {0};
    bool is_released = copy_thread(sampler, &visit, &stack);
    pthread_mutex_lock(&sampler->lock);
    end_visit(sampler, &visit, &stack);
    pthread_mutex_unlock(&sampler->lock);
    return is_released;
}

/* We suspend ourselves only between one crew and the next, when no thread is traced. */
static bool run_crews(struct sampler *sampler, struct fg_error *error)
{
    struct pollfd stop = {sampler->feed->stop_descriptor, POLLIN};
    do {
        struct fg_crew *crew = fg_crew_start(take_sample, sampler, error);
        if (!crew)
            return false;
        do
            fg_queue_publish(sampler->feed->queue, fg_now());
        while (rest(sampler, FG_PUBLISH_MILLISECONDS * FG_MILLISECOND / 4));
        fg_crew_finish(crew);
        fg_suspension_allow();
        fg_suspension_defer();
    } while (poll(&stop, 1, 0) <= 0);
    return true;
}

static void report_doubts(const struct sampler *sampler)
{
    const struct fg_log *log = sampler->sampling->log;
    if (sampler->short_transfers > 1)
        fg_log(log, "%" PRIu64 " transfers in all may have been cut short",
               sampler->short_transfers);
    uint64_t percent = 100 * sampler->doubtful_calls / FG_MAX(sampler->sample_count, 1);
    if (sampler->doubtful_calls >= NOTABLE_CALLS && percent >= NOTABLE_CALL_PERCENT &&
        sampler->sampling->mode != FG_MODE_OFF_CPU)
        fg_log(log,
               "%" PRIu64 "%% of the running samples are in system calls that a late stop may have "
               "overstated; the perf source has no such bias",
               percent);
}

bool fg_sampler_run(const struct fg_sampling *sampling, struct fg_feed *feed,
                    struct fg_error *error)
{
    struct sampler sampler = {sampling, feed, PTHREAD_MUTEX_INITIALIZER};
    sampler.suspension = fg_suspension_watch();
    if (sampler.suspension < 0)
        return fg_fail_errno(error, errno, "cannot watch for signals");
    sampler.pace = fg_pace_of(sampling->rate, fg_scheduler_tick(), fg_now());
    fg_census_init(&sampler.census, &sampling->scope, feed->queue);
    if (sampling->mode != FG_MODE_CPU)
        sampler.vigil = fg_vigil_start(&sampler.census, &sampler.pace, sampling->mode,
                                       sampling->held_image, sampling->log);

    if (sampling->launch)
        fg_census_follow_orphans(&sampler.census, sampling->launch);
    bool has_started = run_crews(&sampler, error);
    if (sampler.vigil)
        fg_vigil_finish(sampler.vigil);
    report_doubts(&sampler);
    fg_close(&sampler.suspension);
    feed->totals.cpu_time = fg_census_cpu_time(&sampler.census);
    fg_census_deinit(&sampler.census);
    fg_map_deinit(&sampler.refused);
    return has_started;
}
