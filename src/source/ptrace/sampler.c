#include "sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "access.h"
#include "crew.h"
#include "fg/base/descriptor.h"
#include "fg/source/suspension.h"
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

/* False if the sampling should end or be suspended first. */
static bool rest(const struct fg_sampler *sampler, uint64_t duration)
{
    struct pollfd ends[] = {{sampler->feed->stop_descriptor, POLLIN},
                            {sampler->suspension, POLLIN}};
    struct timespec timeout = {(time_t)(duration / FG_SECOND), (long)(duration % FG_SECOND)};
    return ppoll(ends, FG_COUNT(ends), &timeout, NULL) == 0;
}

static uint64_t least_gap(const struct fg_sampler *sampler)
{
    if (sampler->census.active.count == 0)
        return FG_IDLE_GAP;
    return sampler->sampling->mode == FG_MODE_OFF_CPU ? FG_VIGIL_GAP : 0;
}

static bool begin_round(struct fg_sampler *sampler)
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
    /* A launched command's end is its parent's to tell, who needs no descriptor for that. */
    if (sampler->census.threads.entries.count == 0 && !sampler->sampling->launch)
        eventfd_write(sampler->feed->stop_descriptor, 1);
    return true;
}

static bool is_worth_stopping(struct fg_sampler *sampler, struct fg_watched_thread *thread)
{
    const struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
    /* LeakSanitizer fails if it cannot trace a thread itself. */
    if (thread->is_being_stopped || note->rest_end > thread->read_time ||
        thread->process->inspector)
        return false;
    /* With no turn since its last stop or look, it is still where that found it. */
    if (thread->schedule.turns == note->stop_turn || fg_vigil_is_parked(thread))
        return false;
    bool is_due =
        sampler->sampling->mode == FG_MODE_OFF_CPU
            ? fg_vigil_wants_stack(thread)
            : fg_account_is_due(&note->account, &sampler->pace, fg_visit_usage_of(thread));
    return is_due && fg_census_read_condition(&sampler->census, thread) &&
           thread->condition.state == 'R' &&
           thread->condition.image != sampler->sampling->held_image;
}

/* Zero if the thread needs no ambush, or works too briefly for one. */
static uint64_t least_ambush(const struct fg_watched_thread *thread)
{
    struct fg_visit_note *note = thread->note;
    struct fg_switches switches;
    if (note->ambushes_left == 0 || !fg_gauge_switches(&thread->gauge, &switches))
        return 0;
    fg_spells_update(&note->spells, thread->used, switches.sleeps);
    if (fg_spells_outlast(&note->spells, AMBUSHES_IN_A_SPELL * LONG_AMBUSH))
        return LONG_AMBUSH;
    return fg_spells_outlast(&note->spells, AMBUSHES_IN_A_SPELL * SHORT_AMBUSH) ? SHORT_AMBUSH : 0;
}

/* Lays an ambush if the thread calls for one. False if it has stopped running meanwhile. */
static bool approach(struct fg_sampler *sampler, struct fg_watched_thread *thread,
                     struct fg_ambush *ambush)
{
    uint64_t least = least_ambush(thread);
    if (least == 0)
        return true;
    uint64_t delay = (uint64_t)((1 + fg_pace_draw_fraction(&sampler->pace)) * (double)least);
    size_t cpu = thread->condition.cpu;
    pthread_mutex_unlock(&sampler->lock);
    fg_ambush_lay(ambush, cpu, delay);
    pthread_mutex_lock(&sampler->lock);
    return fg_census_read_condition(&sampler->census, thread) && thread->condition.state == 'R';
}

/* An inspector that was made since the round began may be about to trace the thread. One that is
 * made after this waits for its parent's word, which a stopped parent cannot give. */
static bool is_still_free(struct fg_sampler *sampler, const struct fg_watched_thread *thread)
{
    fg_census_add_newcomers(&sampler->census);
    return !thread->process->inspector;
}

/* Waits for a thread to sample. False if the sampling should end first. */
static bool choose(struct fg_sampler *sampler, struct fg_visit *visit)
{
    for (;;) {
        while (sampler->unvisited == 0)
            if (!begin_round(sampler))
                return false;
        pid_t tid = sampler->census.active.items[--sampler->unvisited];
        struct fg_watched_thread *thread = fg_census_thread(&sampler->census, tid);
        bool had_run = thread->active_time >= sampler->pace.round_time;
        struct fg_ambush ambush = {0};
        if (is_worth_stopping(sampler, thread) && approach(sampler, thread, &ambush) &&
            is_still_free(sampler, thread)) {
            thread->is_being_stopped = true;
            *visit = (struct fg_visit){thread->process->pid, tid,     sampler->pace.round_time,
                                       thread->schedule,     had_run, ambush,
                                       ambush.is_laid};
            return true;
        }
        fg_ambush_lift(&ambush);
    }
}

static void take_refusal(struct fg_sampler *sampler, const struct fg_visit *visit)
{
    struct fg_watched_thread *thread = fg_census_thread(&sampler->census, visit->tid);
    struct fg_visit_note *note = fg_visit_note_of(sampler, thread);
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
static bool request_stop(struct fg_sampler *sampler, struct fg_visit *visit)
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
    struct fg_sampler *sampler = context;
    struct fg_visit visit = {0};
    bool is_requested = request_stop(sampler, &visit);
    fg_crew_pass_turn(crew);
    return is_requested && fg_visit_complete(sampler, &visit);
}

/* We suspend ourselves only between one crew and the next, when no thread is traced. */
static bool run_crews(struct fg_sampler *sampler, struct fg_error *error)
{
    struct pollfd stop = {sampler->feed->stop_descriptor, POLLIN};
    do {
        struct fg_crew *crew = fg_crew_start(take_sample, sampler, error);
        if (!crew)
            return false;
        do {
            fg_queue_publish(sampler->feed->queue, fg_now());
            fg_crew_fill_vacancy(crew);
        } while (rest(sampler, FG_PUBLISH_MILLISECONDS * FG_MILLISECOND / 2));
        fg_crew_finish(crew);
        fg_suspension_allow();
        fg_suspension_defer();
    } while (poll(&stop, 1, 0) <= 0);
    return true;
}

bool fg_sampler_run(const struct fg_sampling *sampling, struct fg_feed *feed,
                    struct fg_error *error)
{
    struct fg_sampler sampler = {sampling, feed, PTHREAD_MUTEX_INITIALIZER};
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
    if (sampler.short_transfers > 1)
        fg_log(sampling->log, "%" PRIu64 " transfers in all may have been cut short",
               sampler.short_transfers);
    fg_close(&sampler.suspension);
    feed->totals.cpu_time = fg_census_cpu_time(&sampler.census);
    feed->totals.stops = sampler.sample_count;
    feed->totals.doubtful_calls = sampler.doubtful_calls;
    fg_census_deinit(&sampler.census);
    fg_map_deinit(&sampler.refused);
    return has_started;
}
