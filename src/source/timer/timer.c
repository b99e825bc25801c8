/* The timer source. It needs no privilege: it preloads a small library, the agent, into the
 * command. The agent gives each thread a CPU-time timer, whose signal handler copies the registers
 * and stack into a channel: memory that the process shares with fg-record alone.
 *
 * Each round of the loop here accepts new channels (listener.c), drains them all (senders.c,
 * channel_reader.c), checks what the records claim (verify.c) and makes events of them
 * (translate.c). With --off-cpu or --wall it also polls /proc for waiting threads.
 *
 * The timers fire on the kernel's tick. Where ptrace is allowed, a tracer therefore chooses the
 * instants of the threads that could keep step with that. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../backend.h"
#include "../ptrace/agent_request.h"
#include "fg/base/clock.h"
#include "fg/os/thread.h"
#include "install.h"
#include "senders.h"

/* Channels are polled: a wakeup would cost an agent a descriptor or a system call for each sample.
 */
enum {
    NORMAL_MILLISECONDS = 25,
    STARTING_MILLISECONDS = 10, /* while processes are starting */
    BUSY_MILLISECONDS = 2,
};

/* So many connections in one round show that the backlog could soon be full. */
#define BUSY_CONNECTIONS 64

/* A child that has not connected after this long is reported as not sampled. */
#define FORK_TIMEOUT (50 * FG_MILLISECOND)

#define SWEEP_INTERVAL (200 * FG_MILLISECOND)

struct timer {
    struct fg_launch *launch;
    struct fg_language_reader *language;
    char *preload;
    bool wants_arguments;
    void *tracer; /* the state of the ptrace backend, or NULL */
    struct fg_listener listener;
    struct fg_senders senders;
    struct fg_translator translator;
    uint64_t sweep_time;
    uint64_t publish_time;
    size_t connections; /* in the last round */

    /* How many forks had been counted at `fork_time`, and FORK_TIMEOUT before it. */
    uint64_t fork_time;
    uint64_t recent_forks;
    uint64_t overdue_forks;

    /* For waiting time. */
    enum fg_mode mode;
    uint64_t held_image;
    struct fg_poller poller;
    struct fg_poll_timing timing;
};

static bool check_program(const char *path, struct fg_error *error)
{
    char interpreter[FG_INTERPRETER_SIZE];
    enum fg_skip_reason skip_reason = fg_check_preload(path, interpreter);
    if (skip_reason == FG_SKIP_NONE)
        return true;
    return fg_fail(error, "the timer source cannot preload its agent into %s, which %s",
                   interpreter[0] ? interpreter : path, fg_skip_reason_text(skip_reason));
}

static void close_timer(void *state)
{
    struct timer *timer = state;
    if (timer->tracer)
        fg_ptrace_backend.close(timer->tracer);
    fg_translator_deinit(&timer->translator);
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
    if (timer->wants_arguments)
        setenv(FG_ARGUMENTS_VARIABLE, "1", true);
}

/* In the other modes the time of each stop would count as a wait. */
static bool hold_command(struct timer *timer, const struct fg_source_options *options,
                         const char *agent, struct fg_error *error)
{
    bool has_tracer = options->mode == FG_MODE_CPU && !options->avoids_ptrace &&
                      fg_agent_tracer_is_allowed(timer->launch);
    uint64_t period = timer->timing.period;
    uint64_t grace = has_tracer && fg_ptrace_can_preempt() ? fg_agent_grace(period) : 0;
    if (!fg_listener_init(&timer->listener, agent, period, grace, error))
        return false;
    if (has_tracer) {
        timer->tracer = fg_agent_tracer_open(options, prepare_command, timer, error);
        return timer->tracer != NULL;
    }
    if (!fg_launch_hold(timer->launch, prepare_command, timer, error))
        return false;
    fg_launch_adopt_orphans(timer->launch);
    return timer->mode == FG_MODE_CPU ||
           fg_offcpu_poller_check(fg_launch_pid(timer->launch), error);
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
    timer->wants_arguments = options->wants_arguments;
    timer->language = options->language;
    fg_translator_init(&timer->translator);
    timer->translator.log = options->log;
    timer->mode = options->mode;
    timer->timing = fg_poll_timing_of(options->rate, fg_scheduler_tick(), fg_now());
    if (!hold_command(timer, options, agent, error)) {
        close_timer(timer);
        return NULL;
    }
    timer->translator.verifier.launch = timer->launch;
    timer->held_image = fg_exec_fingerprint(fg_launch_pid(timer->launch));
    timer->senders.translator = &timer->translator;
    /* Every sample passes through our memory, which /proc would open to any process of our user. */
    prctl(PR_SET_DUMPABLE, 0L);
    /* Time in the kernel is charged to the code that called it. */
    facts->sees_kernel = true;
    return timer;
}

static bool is_busy(const struct timer *timer)
{
    return timer->senders.reader.is_busy || timer->connections >= BUSY_CONNECTIONS;
}

static void age_forks(struct timer *timer, uint64_t now)
{
    if (now - timer->fork_time < FORK_TIMEOUT)
        return;
    timer->fork_time = now;
    timer->overdue_forks = timer->recent_forks;
    timer->recent_forks = timer->senders.reader.forks;
}

static void report_missing(const struct timer *timer)
{
    const struct fg_log *log = timer->translator.log;
    uint64_t missing =
        timer->overdue_forks - FG_MIN(timer->overdue_forks, timer->senders.connected_forks);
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
    const struct fg_channel_reader *reader = &timer->senders.reader;
    uint64_t now = fg_now();
    bool is_sweep_due = is_last || now - timer->sweep_time >= SWEEP_INTERVAL;
    fg_translator_begin_round(&timer->translator, now);
    timer->connections = fg_listener_serve(&timer->listener, fg_senders_add, &timer->senders);
    if (feed->is_paused && timer->connections > 0)
        fg_senders_set_paused(&timer->senders, true);
    if (is_sweep_due)
        fg_senders_sweep(&timer->senders);
    fg_senders_drain(&timer->senders, is_last ? FG_NO_HORIZON : now);
    age_forks(timer, now);
    fg_senders_request_stack(&timer->senders, fg_feed_take_stack_request(feed));
    fg_senders_pass_on_plans(&timer->senders, timer->language->plans);
    fg_queue_send_maps(feed->queue);
    if (is_sweep_due) {
        timer->sweep_time = now;
        fg_translator_sweep(&timer->translator);
    }
    /* There is no later drain to wait for, so processes that have just exited are removed now. */
    if (is_last)
        fg_translator_sweep(&timer->translator);
    uint64_t lost = reader->lost_weight - feed->totals.lost_at_origin;
    /* The off-CPU poller still reports the time of a lost sample, as unsampled. */
    if (lost > 0 && !timer->translator.offcpu) {
        fg_queue_push(feed->queue, &(struct fg_event){FG_EVENT_LOST, now, .lost = lost});
        feed->totals.lost_at_origin = reader->lost_weight;
    }
    feed->totals.lost_changes = reader->lost_changes;
    /* Waking the record loop costs more than the few samples of one round do. */
    if (!is_busy(timer) && !fg_plans_are_urgent(timer->language->plans) &&
        now - timer->publish_time < FG_PUBLISH_MILLISECONDS * FG_MILLISECOND / 2)
        return;
    timer->publish_time = now;
    fg_queue_publish(feed->queue, now);
}

static void start_offcpu(struct timer *timer, struct fg_queue *queue)
{
    pid_t command = fg_launch_pid(timer->launch);
    fg_raise_priority();
    fg_poll_timing_begin_round(&timer->timing, fg_now());
    fg_poller_init(&timer->poller, &(struct fg_scope){.processes = {&command, 1}}, queue);
    timer->translator.offcpu =
        fg_offcpu_poller_start(&timer->poller, &timer->timing, timer->mode, timer->held_image,
                               timer->translator.log, timer->language);
}

static void poll_offcpu(struct timer *timer, bool is_paused)
{
    if (is_paused) {
        if (fg_now() < timer->timing.round_time + FG_PUBLISH_MILLISECONDS * FG_MILLISECOND)
            return;
        fg_poll_timing_skip_gap(&timer->timing, fg_now());
        fg_offcpu_poller_poll(timer->translator.offcpu);
        return;
    }
    fg_poll_timing_begin_round(&timer->timing, fg_now());
    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    fg_offcpu_poller_poll(timer->translator.offcpu);
    fg_poll_timing_end_round(&timer->timing, fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
}

static void finish_offcpu(struct timer *timer)
{
    fg_offcpu_poller_finish(timer->translator.offcpu);
    timer->translator.offcpu = NULL;
    fg_poller_deinit(&timer->poller);
}

/* The samples do not depend on the tracer, so its failure is not the recording's. */
static void stop_tracer(const struct timer *timer, struct fg_feed *feed)
{
    struct fg_feed own = {feed->queue, feed->stop_descriptor, .pause_descriptor = -1};
    struct fg_error error;
    eventfd_write(feed->stop_descriptor, 1);
    if (!fg_ptrace_backend.run(timer->tracer, &own, &error))
        fg_log(timer->translator.log, "%s; the later samples came on the kernel's tick",
               error.message);
    feed->totals.stops = own.totals.stops;
    feed->totals.doubtful_calls = own.totals.doubtful_calls;
}

static struct fg_usage read_usage(struct timer *timer)
{
    return (struct fg_usage){
        fg_translator_cpu_time(&timer->translator, fg_launch_pid(timer->launch))};
}

static void set_paused(struct timer *timer, struct fg_feed *feed, bool is_paused)
{
    struct fg_offcpu_poller *offcpu = timer->translator.offcpu;
    if (offcpu && is_paused)
        fg_offcpu_poller_pause(offcpu);
    struct fg_usage usage = read_usage(timer);
    fg_feed_set_paused(feed, is_paused, fg_now(), usage);
    fg_senders_set_paused(&timer->senders, is_paused);
    if (timer->tracer)
        fg_tracer_set_paused(timer->tracer, is_paused);
    if (offcpu && !is_paused) {
        fg_poll_timing_skip_gap(&timer->timing, fg_now());
        fg_offcpu_poller_resume(offcpu);
    }
}

static struct timespec next_timeout(struct timer *timer, bool is_paused)
{
    uint64_t timeout = is_busy(timer)           ? BUSY_MILLISECONDS
                       : timer->connections > 0 ? STARTING_MILLISECONDS
                                                : NORMAL_MILLISECONDS;
    timeout = (uint64_t)fg_publish_milliseconds(timer->language, (int)timeout) * FG_MILLISECOND;
    if (timer->translator.offcpu && !is_paused) {
        uint64_t least = timer->poller.active.count > 0 ? FG_OFFCPU_POLL_GAP : FG_IDLE_GAP;
        uint64_t gap = fg_poll_timing_draw_gap(&timer->timing, least);
        timeout = FG_MIN(timeout, gap);
    }
    return (struct timespec){.tv_nsec = (long)timeout};
}

static bool run_timer(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct timer *timer = state;
    timer->translator.queue = feed->queue;
    if (timer->mode != FG_MODE_CPU)
        start_offcpu(timer, feed->queue);
    if (timer->translator.offcpu && feed->is_paused)
        fg_offcpu_poller_pause(timer->translator.offcpu);
    bool is_ok = true;
    for (bool is_last = false; !is_last;) {
        struct pollfd descriptors[3 + FG_LISTENER_COUNT] = {
            {feed->stop_descriptor, POLLIN},
            {fg_plans_descriptor(timer->language->plans), POLLIN},
            {feed->pause_descriptor, POLLIN}};
        /* Only the first connection of a run wakes us: a wakeup for each would slow every fork. */
        for (size_t index = 0; index < FG_LISTENER_COUNT; index++)
            descriptors[3 + index] = (struct pollfd){
                timer->connections > 0 ? -1 : timer->listener.sockets[index], POLLIN};
        struct timespec timeout = next_timeout(timer, feed->is_paused);
        if (ppoll(descriptors, FG_COUNT(descriptors), &timeout, NULL) < 0 && errno != EINTR)
            is_ok = fg_fail_errno(error, errno, "cannot wait for samples");
        if (descriptors[1].revents)
            eventfd_read(descriptors[1].fd, &(eventfd_t){0});
        is_last = descriptors[0].revents != 0 || !is_ok;
        if (is_last && timer->tracer)
            stop_tracer(timer, feed);
        collect(timer, feed, is_last);
        if (timer->translator.offcpu)
            poll_offcpu(timer, feed->is_paused);
        if (!is_last && descriptors[2].revents &&
            fg_feed_take_pause_request(feed) != feed->is_paused)
            set_paused(timer, feed, !feed->is_paused);
    }
    if (timer->translator.offcpu)
        finish_offcpu(timer);
    feed->totals.cpu_time = fg_feed_recorded(feed, read_usage(timer)).cpu_time;
    fg_verifier_report(&timer->translator.verifier, timer->translator.log);
    report_missing(timer);
    return is_ok;
}

const struct fg_backend fg_timer_backend = {
    .open = open_timer,
    .run = run_timer,
    .close = close_timer,
    .unsampled_cause = "the timer misses start-up, exit, and programs that cannot load its agent",
};
