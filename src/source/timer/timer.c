/* The timer source: an agent, preloaded into the command, samples each thread from a signal. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../backend.h"
#include "census.h"
#include "fg/base/clock.h"
#include "install.h"
#include "senders.h"

/* The agents wake nobody, which would take a descriptor or a system call for each sample. */
enum {
    CALM_MILLISECONDS = 25,
    STARTING_MILLISECONDS = 10, /* while processes are starting */
    CROWDED_MILLISECONDS = 2,
};

/* So many connections in one round show that the backlog could soon be full. */
#define CROWDED_CONNECTIONS 64

/* A child that has not been heard from after this long is reported as not sampled. */
#define FORK_PATIENCE (50 * FG_MILLISECOND)

#define SWEEP_INTERVAL (200 * FG_MILLISECOND)

struct timer {
    struct fg_launch *launch;
    char *preload;
    struct fg_listener listener;
    struct fg_senders senders;
    struct fg_tracker tracker;
    uint64_t sweep_time;
    uint64_t publish_time;
    size_t connections; /* in the last round */

    /* How many forks had been counted at `fork_time`, and FORK_PATIENCE before it. */
    uint64_t fork_time;
    uint64_t recent_forks;
    uint64_t overdue_forks;

    /* For waiting time. */
    enum fg_mode mode;
    uint64_t held_image;
    struct fg_poller census;
    struct fg_poll_timing pace;
};

static bool check_program(const char *path, struct fg_error *error)
{
    char interpreter[FG_INTERPRETER_SIZE];
    enum fg_obstacle obstacle = fg_find_obstacle(path, interpreter);
    if (obstacle == FG_OBSTACLE_NONE)
        return true;
    return fg_fail(error, "the timer source cannot preload its agent into %s, which %s",
                   interpreter[0] ? interpreter : path, fg_obstacle_text(obstacle));
}

static void close_timer(void *state)
{
    struct timer *timer = state;
    fg_tracker_deinit(&timer->tracker);
    fg_senders_deinit(&timer->senders);
    fg_listener_deinit(&timer->listener);
    free(timer->preload);
    free(timer);
}

static void prepare_command(void *context)
{
    const struct timer *timer = context;
    setenv("LD_PRELOAD", timer->preload, true);
    setenv(FG_AGENT_VARIABLE, timer->listener.address, true);
}

static void *open_timer(const struct fg_source_options *options, struct fg_source_facts *facts,
                        struct fg_error *error)
{
    if (access("/proc/self/maps", F_OK) != 0) {
        fg_error_set(error, 0, "the timer source finds the command's code in /proc; mount /proc");
        return NULL;
    }
    if (!check_program(fg_launch_path(options->launch), error))
        return NULL;
    FG_AUTO_FREE char *agent = fg_agent_install(error);
    if (!agent)
        return NULL;
    struct timer *timer = FG_NEW(struct timer);
    /* The user's own libraries stay first, which some of them insist on. */
    const char *others = getenv("LD_PRELOAD");
    timer->preload = others && *others ? fg_format("%s:%s", others, agent) : fg_duplicate(agent);
    timer->launch = options->launch;
    fg_tracker_init(&timer->tracker);
    timer->tracker.escapes.log = options->log;
    timer->mode = options->mode;
    timer->pace = fg_poll_timing_of(options->rate, fg_scheduler_tick(), fg_now());
    if (!fg_listener_init(&timer->listener, agent, timer->pace.period, error) ||
        !fg_launch_hold(options->launch, prepare_command, timer, error) ||
        (timer->mode != FG_MODE_CPU &&
         !fg_offcpu_poller_check(fg_launch_pid(timer->launch), error))) {
        close_timer(timer);
        return NULL;
    }
    fg_launch_adopt_orphans(timer->launch);
    timer->tracker.trust.launch = timer->launch;
    timer->held_image = fg_process_image(fg_launch_pid(timer->launch));
    timer->senders.tracker = &timer->tracker;
    /* Every sample passes through our memory, which /proc would open to any process of our user. */
    prctl(PR_SET_DUMPABLE, 0L);
    facts->mode = "cpu";
    facts->event = "cpu-clock";
    facts->unit = "samples";
    facts->rate = options->rate;
    /* Time in the kernel is charged to the code that called it. */
    facts->sees_kernel = true;
    return timer;
}

static bool is_crowded(const struct timer *timer)
{
    return timer->senders.decoder.is_crowded || timer->connections >= CROWDED_CONNECTIONS;
}

static void age_forks(struct timer *timer, uint64_t now)
{
    if (now - timer->fork_time < FORK_PATIENCE)
        return;
    timer->fork_time = now;
    timer->overdue_forks = timer->recent_forks;
    timer->recent_forks = timer->senders.decoder.forks;
}

static void report_missing(const struct timer *timer)
{
    const struct fg_log *log = timer->tracker.escapes.log;
    uint64_t missing =
        timer->overdue_forks - FG_MIN(timer->overdue_forks, timer->senders.forks_heard);
    if (missing > 0)
        fg_log(log,
               "%" PRIu64 " forked process%s not sampled: too brief, or unable to reach "
               "fg-record from a sandbox or under ulimit -n or -f; try --backend=ptrace",
               missing, missing == 1 ? " was" : "es were");
    uint64_t refused = timer->listener.unusable_channels + timer->senders.refused_channels;
    if (refused > 0)
        fg_log(log, "%" PRIu64 " process%s not sampled: the memory sent for samples was unusable",
               refused, refused == 1 ? " was" : "es were");
}

static void collect(struct timer *timer, struct fg_feed *feed, bool is_last)
{
    const struct fg_decoder *decoder = &timer->senders.decoder;
    uint64_t now = fg_now();
    bool is_sweep_due = is_last || now - timer->sweep_time >= SWEEP_INTERVAL;
    fg_tracker_begin_round(&timer->tracker, now);
    timer->connections = fg_listener_serve(&timer->listener, fg_senders_admit, &timer->senders);
    if (is_sweep_due)
        fg_senders_sweep(&timer->senders);
    fg_senders_drain(&timer->senders, is_last ? FG_NO_HORIZON : now);
    age_forks(timer, now);
    if (is_sweep_due) {
        timer->sweep_time = now;
        fg_tracker_sweep(&timer->tracker);
    }
    /* No later drain is waited for, so those just found gone end now. */
    if (is_last)
        fg_tracker_sweep(&timer->tracker);
    uint64_t lost = decoder->lost_weight - feed->totals.lost_at_origin;
    /* The vigil reports the time of a lost sample all the same, as unseen. */
    if (lost > 0 && !timer->tracker.vigil) {
        fg_queue_push(feed->queue, &(struct fg_event){FG_EVENT_LOST, now, .lost = lost});
        feed->totals.lost_at_origin = decoder->lost_weight;
    }
    feed->totals.lost_changes = decoder->lost_changes;
    /* Waking the reader costs more than the few samples of one round do. */
    if (!is_crowded(timer) &&
        now - timer->publish_time < FG_PUBLISH_MILLISECONDS * FG_MILLISECOND / 2)
        return;
    timer->publish_time = now;
    fg_queue_publish(feed->queue, now);
}

static void start_vigil(struct timer *timer, struct fg_queue *queue)
{
    pid_t command = fg_launch_pid(timer->launch);
    fg_raise_priority();
    fg_poll_timing_begin_round(&timer->pace, fg_now());
    fg_poller_init(&timer->census, &(struct fg_scope){.processes = {&command, 1}}, queue);
    timer->tracker.vigil = fg_offcpu_poller_start(&timer->census, &timer->pace, timer->mode,
                                                  timer->held_image, timer->tracker.escapes.log);
}

static void keep_vigil(struct timer *timer)
{
    fg_poll_timing_begin_round(&timer->pace, fg_now());
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    fg_offcpu_poller_poll(timer->tracker.vigil);
    fg_poll_timing_end_round(&timer->pace, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
}

static void finish_vigil(struct timer *timer)
{
    fg_offcpu_poller_finish(timer->tracker.vigil);
    timer->tracker.vigil = NULL;
    fg_poller_deinit(&timer->census);
}

static struct timespec next_rest(struct timer *timer)
{
    uint64_t rest = is_crowded(timer)        ? CROWDED_MILLISECONDS
                    : timer->connections > 0 ? STARTING_MILLISECONDS
                                             : CALM_MILLISECONDS;
    rest *= FG_MILLISECOND;
    if (timer->tracker.vigil) {
        uint64_t least = timer->census.active.count > 0 ? FG_OFFCPU_POLL_GAP : FG_IDLE_GAP;
        uint64_t gap = fg_poll_timing_draw_gap(&timer->pace, least);
        rest = FG_MIN(rest, gap);
    }
    return (struct timespec){.tv_nsec = (long)rest};
}

static bool run_timer(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct timer *timer = state;
    timer->tracker.queue = feed->queue;
    if (timer->mode != FG_MODE_CPU)
        start_vigil(timer, feed->queue);
    bool is_sound = true;
    for (bool is_last = false; !is_last;) {
        struct pollfd watches[1 + FG_LISTENER_COUNT] = {{feed->stop_descriptor, POLLIN}};
        /* Only the first connection of a run wakes us: a wakeup for each would slow every fork. */
        for (size_t index = 0; index < FG_LISTENER_COUNT; index++)
            watches[1 + index] = (struct pollfd){
                timer->connections > 0 ? -1 : timer->listener.sockets[index], POLLIN};
        struct timespec rest = next_rest(timer);
        if (ppoll(watches, FG_COUNT(watches), &rest, NULL) < 0 && errno != EINTR)
            is_sound = fg_fail_errno(error, errno, "cannot wait for samples");
        is_last = watches[0].revents != 0 || !is_sound;
        collect(timer, feed, is_last);
        if (timer->tracker.vigil)
            keep_vigil(timer);
    }
    if (timer->tracker.vigil)
        finish_vigil(timer);
    feed->totals.cpu_time = fg_timer_cpu_time(&timer->tracker, fg_launch_pid(timer->launch));
    fg_trust_report(&timer->tracker.trust, timer->tracker.escapes.log);
    report_missing(timer);
    return is_sound;
}

const struct fg_backend fg_timer_backend = {
    .open = open_timer,
    .run = run_timer,
    .close = close_timer,
    .unsampled_cause = "the timer misses start-up, exit, and programs that cannot load its agent",
};
