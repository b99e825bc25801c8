/* A thread that waits in sigtimedwait for the next signal or deadline, and then acts on it. */
#include "supervisor.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"
#include "fg/os/launch.h"
#include "fg/os/thread.h"

#define NEVER UINT64_MAX

/* Ctrl-C reaches the command too, and it gets this long to act on it before SIGTERM. */
#define INTERRUPT_GRACE FG_SECOND

/* timeout(1) signals its child and then its whole group: that is one request, not two. */
#define ECHO_INTERVAL (200 * FG_MILLISECOND)

/* After this long, the user is told what we are waiting for. */
#define NOTICE_DELAY (2 * FG_SECOND)

/* Only a parent is told of an exit, so attached targets are looked at this often. */
#define TARGET_INTERVAL (50 * FG_MILLISECOND)

#define PAUSE_SIGNAL SIGUSR1
#define RESUME_SIGNAL SIGUSR2

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct fg_supervisor {
    struct fg_source *source;
    struct fg_launch *launch;
    struct fg_named_tasks *targets;
    const struct fg_log *log;
    pthread_t thread;
    atomic_bool is_loop_done;
    atomic_bool is_peek_wanted;
    sem_t peeked;
    struct fg_outcome peek; /* a copy of `outcome`, made before `peeked` is posted */

    bool is_paused;
    bool is_stopped;
    uint64_t time_left; /* in a pause: of the duration, or NEVER */
    uint64_t resume_time;
    uint64_t time_limit;
    uint64_t target_time;
    uint64_t termination_time;
    uint64_t notice_time;
    uint64_t first_signal_time;
    struct fg_outcome outcome;
};

static sigset_t pause_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, PAUSE_SIGNAL);
    sigaddset(&signals, RESUME_SIGNAL);
    return signals;
}

void fg_supervisor_block_pause_signals(void)
{
    sigset_t signals = pause_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

/* A stop signal that was ignored, as under nohup, stays so. */
static sigset_t watched_signals(void)
{
    sigset_t signals = pause_signals();
    sigaddset(&signals, SIGCHLD);
    for (size_t index = 0; index < FG_COUNT(stop_signals); index++) {
        struct sigaction action;
        if (sigaction(stop_signals[index], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stop_signals[index]);
    }
    return signals;
}

void fg_supervisor_block_signals(void)
{
    sigset_t signals = watched_signals();
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void stop_recording(struct fg_supervisor *supervisor)
{
    fg_source_stop(supervisor->source);
    supervisor->is_stopped = true;
    supervisor->resume_time = NEVER;
    supervisor->time_limit = NEVER;
    supervisor->target_time = NEVER;
}

/* Either signal ends a delay. */
static void set_paused(struct fg_supervisor *supervisor, bool is_paused)
{
    supervisor->resume_time = NEVER;
    if (is_paused == supervisor->is_paused || supervisor->is_stopped)
        return;
    supervisor->is_paused = is_paused;
    fg_source_set_paused(supervisor->source, is_paused);
    if (supervisor->time_left == NEVER)
        return;
    uint64_t now = fg_now();
    if (is_paused)
        supervisor->time_left = supervisor->time_limit - FG_MIN(now, supervisor->time_limit);
    supervisor->time_limit = is_paused ? NEVER : now + supervisor->time_left;
}

static void take_pause_signal(struct fg_supervisor *supervisor, bool is_paused)
{
    bool changes = is_paused != supervisor->is_paused || supervisor->resume_time != NEVER;
    if (changes && !supervisor->is_stopped && is_paused)
        fg_log(supervisor->log, "paused; kill -USR2 %d resumes", getpid());
    else if (changes && !supervisor->is_stopped)
        fg_log(supervisor->log, "recording; kill -USR1 %d pauses", getpid());
    set_paused(supervisor, is_paused);
}

static void signal_command(struct fg_supervisor *supervisor, int number)
{
    supervisor->termination_time = NEVER;
    if (supervisor->outcome.has_command_ended)
        return;
    fg_signal_family(fg_launch_pid(supervisor->launch), number);
    supervisor->notice_time = fg_now() + NOTICE_DELAY;
}

static void take_stop_signal(struct fg_supervisor *supervisor, int number)
{
    uint64_t now = fg_now();
    if (supervisor->first_signal_time != NEVER) {
        if (now - supervisor->first_signal_time < ECHO_INTERVAL)
            return;
        signal_command(supervisor, SIGTERM);
        fg_die_of_signal(number);
    }
    supervisor->first_signal_time = now;
    supervisor->outcome.stop_signal = number;
    stop_recording(supervisor);
    if (number == SIGINT)
        supervisor->termination_time = now + INTERRUPT_GRACE;
    else
        signal_command(supervisor, number);
}

static void reach_limit(struct fg_supervisor *supervisor, enum fg_limit limit)
{
    if (!supervisor->outcome.has_command_ended)
        supervisor->outcome.limit = limit;
    stop_recording(supervisor);
    signal_command(supervisor, SIGTERM);
}

static void act_on_deadlines(struct fg_supervisor *supervisor)
{
    uint64_t now = fg_now();
    if (now >= supervisor->target_time) {
        supervisor->target_time = now + TARGET_INTERVAL;
        if (fg_named_tasks_have_ended(supervisor->targets))
            reach_limit(supervisor, FG_LIMIT_TARGETS);
    }
    if (now >= supervisor->resume_time)
        set_paused(supervisor, false);
    if (now >= supervisor->time_limit)
        reach_limit(supervisor, FG_LIMIT_DURATION);
    if (now >= supervisor->termination_time)
        signal_command(supervisor, SIGTERM);
    if (now >= supervisor->notice_time) {
        supervisor->notice_time = NEVER;
        if (!supervisor->outcome.has_command_ended)
            fg_log(supervisor->log, "waiting for the command (pid %d), which was asked to end",
                   fg_launch_pid(supervisor->launch));
    }
}

/* The signal's number, or -1 when a deadline comes first. */
static int wait_for_signal(const struct fg_supervisor *supervisor, const sigset_t *signals)
{
    uint64_t deadline = FG_MIN(supervisor->time_limit, supervisor->termination_time);
    deadline = FG_MIN(deadline, supervisor->notice_time);
    deadline = FG_MIN(deadline, supervisor->target_time);
    deadline = FG_MIN(deadline, supervisor->resume_time);
    uint64_t now = fg_now();
    uint64_t left = deadline > now ? deadline - now : 0;
    struct timespec timeout = {(time_t)(left / FG_SECOND), (long)(left % FG_SECOND)};
    return sigtimedwait(signals, NULL, deadline == NEVER ? NULL : &timeout);
}

/* An ignored signal can be pending too, but is not among those that are `watched`. */
static bool is_stop_signal_pending(const sigset_t *watched)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t index = 0; index < FG_COUNT(stop_signals); index++)
        if (sigismember(&pending, stop_signals[index]) && sigismember(watched, stop_signals[index]))
            return true;
    return false;
}

static void *supervise(void *context)
{
    struct fg_supervisor *supervisor = context;
    sigset_t signals = watched_signals();
    for (;;) {
        int number = wait_for_signal(supervisor, &signals);
        if (!supervisor->outcome.has_command_ended &&
            fg_launch_has_ended(supervisor->launch, &supervisor->outcome.status)) {
            supervisor->outcome.has_command_ended = true;
            stop_recording(supervisor);
        }
        if (number == SIGCHLD && supervisor->launch)
            fg_launch_reap_orphans(supervisor->launch);
        if (number == PAUSE_SIGNAL || number == RESUME_SIGNAL)
            take_pause_signal(supervisor, number == PAUSE_SIGNAL);
        else if (number > 0 && number != SIGCHLD)
            take_stop_signal(supervisor, number);
        act_on_deadlines(supervisor);

        if (atomic_load(&supervisor->is_peek_wanted) && !is_stop_signal_pending(&signals)) {
            atomic_store(&supervisor->is_peek_wanted, false);
            supervisor->peek = supervisor->outcome;
            sem_post(&supervisor->peeked);
        }
        /* The Ctrl-C that ended the command may have come since the wait, and must be ours too. */
        if (atomic_load(&supervisor->is_loop_done) && supervisor->outcome.has_command_ended &&
            !is_stop_signal_pending(&signals))
            return NULL;
    }
}

struct fg_supervisor *fg_supervisor_start(struct fg_source *source, struct fg_limits limits,
                                          const struct fg_log *log, struct fg_error *error)
{
    struct fg_supervisor *supervisor = FG_NEW(struct fg_supervisor);
    supervisor->source = source;
    supervisor->launch = limits.launch;
    supervisor->outcome.has_command_ended = !limits.launch;
    supervisor->targets = limits.targets;
    supervisor->log = log;
    supervisor->is_paused = limits.starts_paused;
    supervisor->resume_time = limits.delay > 0 ? fg_now() + limits.delay : NEVER;
    supervisor->time_left = limits.duration > 0 ? limits.duration : NEVER;
    supervisor->time_limit =
        limits.duration > 0 && !limits.starts_paused ? fg_now() + limits.duration : NEVER;
    if (limits.starts_paused && limits.delay == 0)
        fg_log(log, "paused; kill -USR2 %d begins the recording", getpid());
    supervisor->target_time = limits.targets ? fg_now() + TARGET_INTERVAL : NEVER;
    supervisor->termination_time = NEVER;
    supervisor->notice_time = NEVER;
    supervisor->first_signal_time = NEVER;
    sem_init(&supervisor->peeked, 0, 0);
    if (fg_thread_start(supervise, supervisor, &supervisor->thread, error))
        return supervisor;
    sem_destroy(&supervisor->peeked);
    free(supervisor);
    return NULL;
}

/* Any signal that it waits for will make it look again. */
static void wake(const struct fg_supervisor *supervisor)
{
    pthread_kill(supervisor->thread, SIGCHLD);
}

struct fg_outcome fg_supervisor_peek(struct fg_supervisor *supervisor)
{
    atomic_store(&supervisor->is_peek_wanted, true);
    wake(supervisor);
    TEMP_FAILURE_RETRY(sem_wait(&supervisor->peeked));
    return supervisor->peek;
}

struct fg_outcome fg_supervisor_finish(struct fg_supervisor *supervisor)
{
    atomic_store(&supervisor->is_loop_done, true);
    wake(supervisor);
    pthread_join(supervisor->thread, NULL);

    struct fg_outcome outcome = supervisor->outcome;
    sem_destroy(&supervisor->peeked);
    free(supervisor);
    return outcome;
}
