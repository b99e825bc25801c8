#include "sampler.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "access.h"
#include "crew.h"
#include "visit.h"

/* How long a thread that could not be seized is left alone. */
#define REFUSAL_REST (100 * FG_MILLISECOND)
#define MOST_REFUSALS_SHOWN 3

/* An ambush lasts from one of these delays to twice that. It misses the start of each spell of
 * work, so a thread's spells must be several times longer. The long one is better: without
 * privileges, we cannot take a CPU on which we have only just run, and get it instead at the
 * thread's next call to the scheduler. */
#define SHORT_AMBUSH (30 * FG_MICROSECOND)
#define LONG_AMBUSH (75 * FG_MICROSECOND)
#define AMBUSHES_IN_A_SPELL 7

/* How long the end of a recording waits for stops that are under way. */
#define GRACE (100 * FG_MILLISECOND)

/* A round that is this late, as when the whole crew was busy, stands for no time before it. */
#define LONGEST_DELAY FG_SECOND

/* Gives up the lock meanwhile. False if the sampling should end first. */
static bool rest(struct fg_sampler *sampler, uint64_t duration)
{
    struct pollfd end = {sampler->feed->stop_descriptor, POLLIN};
    for (uint64_t until = fg_now() + duration;;) {
        uint64_t nap = duration;
        if (sampler->leak_checks.traced.count > 0) {
            fg_leak_checks_poll(&sampler->leak_checks, &sampler->census);
            nap = FG_MIN(nap, FG_LEAK_CHECK_INTERVAL);
        }
        struct timespec timeout = {(time_t)(nap / FG_SECOND), (long)(nap % FG_SECOND)};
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
    if (sampler->census.active.count == 0 || sampler->is_paused)
        return FG_IDLE_GAP;
    return sampler->sampling->mode == FG_MODE_OFF_CPU ? FG_OFFCPU_POLL_GAP : 0;
}

/* Whoever suspends the recorder expects the target to be left alone. */
static bool is_recorder_stopped(struct fg_sampler *sampler)
{
    struct fg_task_stat condition;
    sampler->is_paused =
        fg_task_read_stat(&sampler->recorder, &condition) && condition.state == 'T';
    return sampler->is_paused;
}

/* CPU time in which no sample could be taken must not be added to the next one. */
static void observe_threads(struct fg_sampler *sampler, bool is_unsampled)
{
    for (size_t index = 0; index < sampler->census.active.count; index++) {
        struct fg_polled_thread *thread =
            fg_poller_thread(&sampler->census, sampler->census.active.items[index]);
        struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
        if (!thread->is_being_stopped) {
            uint64_t brief =
                fg_timed_wait_observe(&note->timed_wait, &thread->files, thread->schedstat);
            fg_account_forfeit(&note->account, fg_visit_usage_of(thread),
                               is_unsampled ? thread->cpu_time - note->round_used : brief);
        }
        note->round_used = thread->cpu_time;
    }
}

static bool begin_round(struct fg_sampler *sampler)
{
    uint64_t gap = fg_poll_timing_draw_gap(&sampler->pace, least_gap(sampler));
    /* However low the rate, open waits must be reported on time. */
    if (sampler->vigil)
        gap = FG_MIN(gap, 25 * FG_MILLISECOND);
    if (!rest(sampler, gap))
        return false;

    bool is_unsampled =
        sampler->is_paused || fg_now() > sampler->pace.round_time + gap + LONGEST_DELAY;
    if (sampler->is_paused)
        is_recorder_stopped(sampler);
    fg_poll_timing_begin_round(&sampler->pace, fg_now());
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (sampler->vigil)
        fg_offcpu_poller_poll(sampler->vigil);
    else
        fg_poller_poll(&sampler->census);
    observe_threads(sampler, is_unsampled);
    fg_poll_timing_end_round(&sampler->pace, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->unvisited = sampler->census.active.count;
    /* A launched command's end is its parent's to tell, who needs no descriptor for that. */
    if (sampler->census.threads.entries.count == 0 && !sampler->sampling->launch)
        eventfd_write(sampler->feed->stop_descriptor, 1);
    return true;
}

static bool is_worth_stopping(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    const struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
    /* LeakSanitizer fails if it cannot trace a thread itself. */
    if (sampler->is_paused || thread->is_being_stopped || note->rest_end > thread->read_time ||
        thread->process->leak_checker)
        return false;
    /* With no turn since its last stop or look, it is still where that found it. */
    if (thread->schedstat.turns == note->stop_turn || fg_offcpu_poller_is_blocked(thread))
        return false;
    bool is_due =
        sampler->sampling->mode == FG_MODE_OFF_CPU
            ? fg_offcpu_poller_wants_stack(thread)
            : fg_account_is_due(&note->account, &sampler->pace, fg_visit_usage_of(thread));
    return is_due && fg_poller_read_stat(&sampler->census, thread) && thread->stat.state == 'R' &&
           thread->stat.image != sampler->sampling->held_image && !is_recorder_stopped(sampler);
}

/* Zero if the thread needs no ambush, or works too briefly for one. */
static uint64_t least_ambush(const struct fg_polled_thread *thread)
{
    struct fg_visit_note *note = thread->source_data;
    struct fg_switch_counts switches;
    if (note->ambushes_left == 0 || !fg_task_read_switches(&thread->files, &switches))
        return 0;
    fg_spells_update(&note->spells, thread->cpu_time, switches.sleeps);
    if (fg_spells_outlast(&note->spells, AMBUSHES_IN_A_SPELL * LONG_AMBUSH))
        return LONG_AMBUSH;
    return fg_spells_outlast(&note->spells, AMBUSHES_IN_A_SPELL * SHORT_AMBUSH) ? SHORT_AMBUSH : 0;
}

/* Lays an ambush if the thread calls for one. False if the sampling has ended meanwhile. */
static bool approach(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                     struct fg_ambush *ambush)
{
    uint64_t least = least_ambush(thread);
    if (least == 0)
        return true;
    uint64_t delay = (uint64_t)((1 + fg_poll_timing_draw_fraction(&sampler->pace)) * (double)least);
    size_t cpu = thread->stat.cpu;
    pthread_mutex_unlock(&sampler->lock);
    fg_ambush_lay(ambush, cpu, delay);
    pthread_mutex_lock(&sampler->lock);
    return !sampler->has_ended;
}

/* The last look before a stop. An inspector that was made since the round began may be about to
 * trace the thread. One that is made after this waits for its parent's word, which a stopped parent
 * cannot give. */
static bool has_no_inspector(struct fg_sampler *sampler, const struct fg_polled_thread *thread)
{
    fg_poller_add_new_threads(&sampler->census);
    return !thread->process->leak_checker;
}

static bool is_running_freely(struct fg_sampler *sampler, struct fg_polled_thread *thread)
{
    return fg_timed_wait_is_over(&fg_visit_note_of(sampler, thread)->timed_wait, &thread->files) &&
           fg_poller_read_stat(&sampler->census, thread) && thread->stat.state == 'R';
}

static void start_visit(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                        struct fg_visit *visit)
{
    visit->sampler = sampler;
    visit->pid = thread->files.pid;
    visit->tid = thread->files.tid;
    visit->round_time = sampler->pace.round_time;
    visit->before = thread->schedstat;
    visit->is_ambushed = visit->ambush.is_laid;
    visit->may_await_others =
        fg_leak_checks_enter(&sampler->leak_checks, thread) && visit->tid == visit->pid;
    thread->is_being_stopped = true;
}

/* Whether a main thread can be stopped for the sake of another, be it running or asleep. */
static bool can_hold(struct fg_sampler *sampler, struct fg_polled_thread *main_thread)
{
    struct fg_visit_note *note = fg_visit_note_of(sampler, main_thread);
    return fg_poller_read_schedstat(&sampler->census, main_thread) &&
           (is_running_freely(sampler, main_thread) ||
            (fg_poller_read_stat(&sampler->census, main_thread) && main_thread->stat.state == 'S' &&
             fg_timed_wait_allows_stop(&note->timed_wait, &main_thread->files)));
}

/* False if there is no stop to make for this thread now. It may be that of its main thread, and
 * this one is then considered again. */
static bool consider(struct fg_sampler *sampler, struct fg_polled_thread *thread,
                     struct fg_visit *visit)
{
    *visit = (struct fg_visit){.had_run = thread->active_time >= sampler->pace.round_time};
    if (!is_worth_stopping(sampler, thread))
        return false;
    struct fg_polled_thread *main_thread =
        fg_leak_checks_main_thread(&sampler->leak_checks, &sampler->census, thread);
    if (main_thread && (main_thread->is_being_stopped ||
                        fg_now() < fg_visit_note_of(sampler, main_thread)->free_until))
        return false;
    if (main_thread && can_hold(sampler, main_thread)) {
        if (!has_no_inspector(sampler, thread))
            return false;
        sampler->unvisited++;
        start_visit(sampler, main_thread, visit);
        return true;
    }
    if (approach(sampler, thread, &visit->ambush) && is_running_freely(sampler, thread) &&
        has_no_inspector(sampler, thread)) {
        start_visit(sampler, thread, visit);
        return true;
    }
    fg_ambush_lift(&visit->ambush);
    return false;
}

/* Waits for a thread to sample. False if the sampling should end first. */
static bool choose(struct fg_sampler *sampler, struct fg_visit *visit)
{
    while (!sampler->has_ended) {
        while (sampler->unvisited == 0)
            if (!begin_round(sampler))
                return false;
        pid_t tid = sampler->census.active.items[--sampler->unvisited];
        struct fg_polled_thread *thread = fg_poller_thread(&sampler->census, tid);
        bool is_chosen = consider(sampler, thread, visit);
        fg_leak_checks_expect(&sampler->leak_checks,
                              is_chosen && visit->tid != tid ? thread : NULL);
        if (is_chosen)
            return true;
    }
    return false;
}

static void take_refusal(struct fg_sampler *sampler, const struct fg_visit *visit)
{
    struct fg_polled_thread *thread = fg_poller_thread(&sampler->census, visit->tid);
    struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
    thread->is_being_stopped = false;
    struct fg_error cause = {0};
    if (fg_access_check_thread(visit->pid, visit->tid, &cause))
        return;
    note->rest_end = fg_now() + REFUSAL_REST;
    if (thread->process->leak_checker || sampler->refused.entries.count >= MOST_REFUSALS_SHOWN ||
        fg_map_find(&sampler->refused, (uint64_t)visit->pid))
        return;
    fg_map_put(&sampler->refused, (uint64_t)visit->pid);
    fg_log(sampler->sampling->log, "%s is not being sampled: %s", thread->stat.name, cause.message);
}

/* False if the sampling should end first. */
static bool request_stop(struct fg_sampler *sampler, struct fg_visit *visit)
{
    pthread_mutex_lock(&sampler->lock);
    while (choose(sampler, visit)) {
        pthread_mutex_unlock(&sampler->lock);
        bool is_requested = fg_visit_begin(visit);
        fg_ambush_lift(&visit->ambush);
        if (is_requested)
            return true;
        pthread_mutex_lock(&sampler->lock);
        fg_leak_checks_leave(&sampler->leak_checks, visit->pid, visit->tid);
        if (!sampler->has_ended)
            take_refusal(sampler, visit);
    }
    pthread_mutex_unlock(&sampler->lock);
    return false;
}

static bool take_sample(struct fg_crew *crew, void *context)
{
    struct fg_sampler *sampler = context;
    struct fg_visit visit = {0};
    bool is_requested = request_stop(sampler, &visit);
    fg_crew_pass_turn(crew);
    return is_requested && fg_visit_complete(&visit);
}

struct fg_sampler *fg_sampler_start(const struct fg_sampling *sampling, struct fg_feed *feed,
                                    struct fg_error *error)
{
    struct fg_sampler *sampler = FG_NEW(struct fg_sampler);
    *sampler = (struct fg_sampler){sampling, feed, .lock = PTHREAD_MUTEX_INITIALIZER};
    sampler->recorder = fg_task_files_of(sampling->scope.recorder, sampling->scope.recorder);
    sampler->pace = fg_poll_timing_of(sampling->rate, fg_scheduler_tick(), fg_now());
    fg_poller_init(&sampler->census, &sampling->scope, feed->queue);
    if (sampling->mode != FG_MODE_CPU)
        sampler->vigil = fg_offcpu_poller_start(&sampler->census, &sampler->pace, sampling->mode,
                                                sampling->held_image, sampling->log);
    if (sampling->launch)
        fg_poller_follow_orphans(&sampler->census, sampling->launch);
    fg_stop_prepare();
    sampler->crew = fg_crew_start(take_sample, sampler, error);
    return sampler->crew ? sampler : NULL;
}

void fg_sampler_tend(struct fg_sampler *sampler)
{
    fg_queue_publish(sampler->feed->queue, fg_now());
    fg_crew_fill_vacancy(sampler->crew);
}

void fg_sampler_stop(struct fg_sampler *sampler)
{
    struct fg_feed *feed = sampler->feed;
    eventfd_write(feed->stop_descriptor, 1);
    fg_crew_dismiss(sampler->crew);
    fg_crew_join(sampler->crew, fg_now() + GRACE);
    pthread_mutex_lock(&sampler->lock);
    sampler->has_ended = true;
    if (sampler->vigil)
        fg_offcpu_poller_finish(sampler->vigil);
    feed->totals.cpu_time = fg_poller_cpu_time(&sampler->census);
    feed->totals.stops = sampler->sample_count;
    feed->totals.doubtful_calls = sampler->doubtful_calls;
    pthread_mutex_unlock(&sampler->lock);
}

bool fg_sampler_holds_threads(struct fg_sampler *sampler)
{
    return !fg_crew_join(sampler->crew, 0);
}
