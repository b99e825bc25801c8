#include "tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "access.h"
#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/offcpu/poll_timing.h"
#include "fg/os/procfs.h"
#include "fg/os/task_files.h"
#include "fg/os/thread.h"
#include "relay.h"

/* It fills only while the recorder does not read. This holds one stack of the largest size. */
#define QUEUE_BYTES ((size_t)16 << 20)

#define TENDING_MILLISECONDS (FG_PUBLISH_MILLISECONDS / 2)

/* All of this is in the tracer. */
struct process {
    struct fg_sampling sampling;
    struct fg_feed feed;
    int link;
    int signals;
    bool is_link_closed;
    bool is_parent; /* of a command that has not ended */
};

static void take_own_name(void)
{
    prctl(PR_SET_NAME, FG_TRACER_NAME);
    /* pkill -f goes by the arguments. */
    struct fg_task_stat stat;
    if (fg_task_stat_read(getpid(), getpid(), &stat) && stat.arguments_start < stat.arguments_end)
        strncpy((char *)(uintptr_t)stat.arguments_start, FG_TRACER_NAME,
                stat.arguments_end - stat.arguments_start - 1);
}

/* A reader waits for every copy of its pipe to be closed. */
static void keep_only(int link, int messages)
{
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(messages, standard);
    struct fg_ids descriptors = {0};
    fg_list_descriptors(&descriptors);
    for (size_t index = 0; index < descriptors.count; index++)
        if (descriptors.items[index] > STDERR_FILENO && descriptors.items[index] != link)
            close(descriptors.items[index]);
    FG_ARRAY_FREE(&descriptors);
}

/* All signals are blocked. Those that ask for an end are meant for the recorder. */
static int watch_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    /* Otherwise each stop would send us a SIGCHLD. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < FG_COUNT(numbers); index++)
        sigaddset(&signals, numbers[index]);
    return signalfd(-1, &signals, SFD_NONBLOCK);
}

static void take_signals(struct process *process)
{
    struct fg_launch *launch = process->sampling.launch;
    pid_t recorder = process->sampling.scope.recorder;
    for (struct signalfd_siginfo signal; read(process->signals, &signal, sizeof(signal)) > 0;) {
        if (signal.ssi_signo != SIGCHLD && getppid() == recorder)
            kill(recorder, (int)signal.ssi_signo);
        if (signal.ssi_signo == SIGCHLD && process->is_parent) {
            fg_launch_reap_orphans(launch);
            process->is_parent = !fg_launch_pass_on_end(launch);
        }
    }
}

/* Returns whether the sampling should go on. */
static bool wait_for_news(struct process *process, bool is_sampling)
{
    struct pollfd watches[] = {{process->is_link_closed ? -1 : process->link, POLLIN},
                               {is_sampling ? process->feed.stop_descriptor : -1, POLLIN},
                               {process->signals, POLLIN}};
    poll(watches, FG_COUNT(watches), TENDING_MILLISECONDS);
    char request = 0;
    if (watches[0].revents)
        process->is_link_closed = fg_read_some(process->link, &request, 1) <= 0;
    if (watches[2].revents)
        take_signals(process);
    return !watches[0].revents && !watches[1].revents;
}

static void *forward_events(void *context)
{
    struct process *process = context;
    fg_relay_send_events(process->link, process->feed.queue);
    return NULL;
}

/* NULL if the sampling could not begin. */
static struct fg_sampler *sample(struct process *process, struct fg_relay_ending *ending)
{
    struct fg_feed *feed = &process->feed;
    pthread_t forwarder;
    if (process->signals < 0 || feed->stop_descriptor < 0) {
        fg_error_set(&ending->error, EMFILE, "cannot start " FG_TRACER_NAME);
        return NULL;
    }
    if (!fg_thread_start(forward_events, process, &forwarder, &ending->error))
        return NULL;
    fg_raise_priority();
    struct fg_sampler *sampler = fg_sampler_start(&process->sampling, feed, &ending->error);
    while (sampler && wait_for_news(process, true))
        fg_sampler_tend(sampler);
    if (sampler)
        fg_sampler_stop(sampler);
    fg_queue_end(feed->queue, fg_now());
    pthread_join(forwarder, NULL);
    struct fg_queue_losses losses = fg_queue_losses(feed->queue);
    ending->totals = feed->totals;
    ending->totals.lost_in_queue = losses.weight;
    ending->totals.lost_changes = losses.changes;
    return sampler;
}

static _Noreturn void become_tracer(struct fg_sampling sampling, bool is_parent, int link,
                                    int messages)
{
    struct process process = {sampling, .link = link, .is_parent = is_parent};
    /* A session is scheduled as a group, in which we would get a CPU later. But a parent in another
     * process group of the same session would keep the command's group from being orphaned. */
    if (is_parent)
        setsid();
    else
        setpgid(0, 0);
    take_own_name();
    keep_only(link, messages);
    process.signals = watch_signals();
    process.feed.stop_descriptor = eventfd(0, 0);
    process.feed.queue = fg_queue_create_relay(QUEUE_BYTES);
    if (sampling.launch) {
        pid_t command = fg_launch_pid(sampling.launch);
        FG_ARRAY_PUSH(&process.sampling.scope.processes, command);
        process.sampling.held_image = fg_process_image(command);
    }
    fg_write_all(link, fg_span_of("\n"));

    struct fg_relay_ending ending = {0};
    struct fg_sampler *sampler = sample(&process, &ending);
    ending.has_failed = !sampler;
    ending.holds_threads = sampler && fg_sampler_holds_threads(sampler);
    fg_relay_send_ending(link, &ending);
    /* A command must not lose its parent before the recorder has gone: it may have asked to be
     * signalled then. */
    while ((sampler && fg_sampler_holds_threads(sampler)) ||
           (process.is_parent && getppid() == sampling.scope.recorder))
        wait_for_news(&process, false);
    _exit(0);
}

static pid_t fork_tracer(struct fg_launch *launch, bool is_parent, struct fg_error *error)
{
    if (launch)
        return fg_launch_hold_with_helper(launch, is_parent, error);
    pid_t pid = fork();
    if (pid < 0)
        fg_error_set(error, errno, "cannot start " FG_TRACER_NAME);
    return pid;
}

bool fg_tracer_init(struct fg_tracer *tracer, struct fg_sampling sampling, struct fg_error *error)
{
    int link[2] = {-1, -1};
    int messages[2] = {-1, -1};
    /* A message must never keep the tracer waiting. */
    bool has_ends = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) == 0 &&
                    pipe2(messages, O_CLOEXEC | O_NONBLOCK) == 0;
    *tracer = (struct fg_tracer){-1, link[0], messages[0]};
    FG_AUTO_CLOSE int far_link = link[1];
    FG_AUTO_CLOSE int far_messages = messages[1];
    if (!has_ends)
        return fg_fail_errno(error, errno, "cannot start " FG_TRACER_NAME);
    bool is_parent = sampling.launch && fg_access_needs_ancestor();
    tracer->child = is_parent ? sampling.launch : NULL;
    sampling.scope.recorder = getpid();
    tracer->pid = fork_tracer(sampling.launch, is_parent, error);
    if (tracer->pid == 0)
        become_tracer(sampling, is_parent, far_link, far_messages);
    fg_close(&far_link);
    char ready = 0;
    return tracer->pid > 0 && (fg_read_some(tracer->link, &ready, 1) == 1 ||
                               fg_fail(error, FG_TRACER_NAME " ended as it started"));
}

void fg_tracer_deinit(struct fg_tracer *tracer, bool is_idle)
{
    fg_close(&tracer->link);
    fg_close(&tracer->messages);
    /* Once it is reaped, its CPU time counts as ours for time(1) and its like. */
    int status = 0;
    if (is_idle && (!tracer->child || fg_launch_has_ended(tracer->child, &status)))
        waitpid(tracer->pid, NULL, 0);
}
