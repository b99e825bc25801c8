/* The tracer: a separate process that does the sampling, and sends its events to the recorder.
 *
 * While a call is injected, the thread's registers are changed, and if its tracer died the kernel
 * would resume it with them. A tracer that is stopped would leave the thread stopped. So the tracer
 * has its own session and name, out of reach of Ctrl-C, Ctrl-Z and pkill, and keeps none of
 * the recorder's files open. It takes no sample while the recorder is stopped. Once the recorder
 * has gone, it finishes its injected calls and exits.
 *
 * Where Yama lets only an ancestor trace a process, the tracer is the command's parent. */
#include "tracer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"
#include "fg/os/thread.h"

/* The queue fills only while the recorder is not reading. This holds one stack of the largest
 * size. */
#define QUEUE_BYTES ((size_t)16 << 20)

#define MAINTENANCE_MILLISECONDS (FG_PUBLISH_MILLISECONDS / 2)

struct tracer {
    struct fg_sampling sampling;
    struct fg_feed feed;
    int link;
    int signals;
    bool is_link_closed;
    bool is_parent; /* of a command that has not ended */
};

static void set_process_name(void)
{
    prctl(PR_SET_NAME, FG_TRACER_NAME);
    /* pkill -f matches the command line, so overwrite that too. */
    struct fg_task_stat stat;
    if (fg_task_stat_read(getpid(), getpid(), &stat) && stat.arguments_start < stat.arguments_end)
        strncpy((char *)(uintptr_t)stat.arguments_start, FG_TRACER_NAME,
                stat.arguments_end - stat.arguments_start - 1);
}

/* Closes the inherited descriptors, since a pipe's reader waits until every copy is closed. */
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

/* All signals are blocked. Those that end, pause or resume a recording are meant for the recorder,
 * and are forwarded. */
static int watch_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    /* Otherwise each stop would send us a SIGCHLD. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < FG_COUNT(numbers); index++)
        sigaddset(&signals, numbers[index]);
    return signalfd(-1, &signals, SFD_NONBLOCK);
}

static void handle_signals(struct tracer *tracer)
{
    struct fg_launch *launch = tracer->sampling.launch;
    pid_t recorder = tracer->sampling.scope.recorder;
    for (struct signalfd_siginfo signal; read(tracer->signals, &signal, sizeof(signal)) > 0;) {
        if (signal.ssi_signo != SIGCHLD && getppid() == recorder)
            kill(recorder, (int)signal.ssi_signo);
        if (signal.ssi_signo == SIGCHLD && tracer->is_parent) {
            fg_launch_reap_orphans(launch);
            tracer->is_parent = !fg_launch_pass_on_end(launch);
        }
    }
}

/* Returns whether the sampling should go on. `sampler` is NULL once it has ended. */
static bool wait_for_input(struct tracer *tracer, struct fg_sampler *sampler)
{
    struct pollfd watches[] = {{tracer->is_link_closed ? -1 : tracer->link, POLLIN},
                               {sampler ? tracer->feed.stop_descriptor : -1, POLLIN},
                               {tracer->signals, POLLIN}};
    poll(watches, FG_COUNT(watches),
         fg_publish_milliseconds(tracer->sampling.language, MAINTENANCE_MILLISECONDS));
    struct fg_tracer_request request = {FG_TRACER_STOP};
    if (watches[0].revents)
        tracer->is_link_closed = fg_read_some(tracer->link, &request, sizeof(request)) <= 0;
    if (sampler && request.kind == FG_TRACER_COPY_MORE)
        fg_sampler_request_stack(sampler, request.stack);
    else if (sampler && request.kind != FG_TRACER_STOP)
        fg_sampler_set_paused(sampler, request.kind == FG_TRACER_PAUSE);
    if (watches[2].revents)
        handle_signals(tracer);
    return (!watches[0].revents || request.kind != FG_TRACER_STOP) && !watches[1].revents;
}

/* Returns the packet's body, zeroed. */
static void *add_packet(struct fg_buffer *packets, bool is_summary, size_t body_size)
{
    size_t start = packets->count;
    FG_ARRAY_EXTEND(packets, start + sizeof(struct fg_tracer_packet) + body_size);
    struct fg_tracer_packet *packet = (struct fg_tracer_packet *)(packets->items + start);
    *packet = (struct fg_tracer_packet){packets->count - start, is_summary};
    return packet->body;
}

/* Sends the queue's events until it ends, or the recorder has gone. */
static void *send_events(void *context)
{
    struct tracer *tracer = context;
    FG_AUTO_BUFFER struct fg_buffer packets = {0};
    for (const struct fg_event *event; (event = fg_queue_pop(tracer->feed.queue));) {
        if (tracer->sampling.has_agent)
            continue;
        fg_event_pack(event, add_packet(&packets, false, fg_event_packed_size(event)));
        /* A mapping is sent at once: the recorder must open its file before the process exits. */
        if (packets.count < FG_TRACER_WRITE_SIZE && event->kind != FG_EVENT_PROGRESS &&
            event->kind != FG_EVENT_MAP)
            continue;
        if (!fg_write_all(tracer->link, fg_buffer_span(&packets)))
            break;
        packets.count = 0;
    }
    return NULL;
}

static void send_summary(int link, const struct fg_tracer_summary *summary)
{
    FG_AUTO_BUFFER struct fg_buffer packets = {0};
    memcpy(add_packet(&packets, true, sizeof(*summary)), summary, sizeof(*summary));
    fg_write_all(link, fg_buffer_span(&packets));
}

/* NULL if the sampling could not begin. */
static struct fg_sampler *sample(struct tracer *tracer, struct fg_tracer_summary *summary)
{
    struct fg_feed *feed = &tracer->feed;
    pthread_t sender;
    if (tracer->signals < 0 || feed->stop_descriptor < 0) {
        fg_error_set(&summary->error, EMFILE, "cannot start " FG_TRACER_NAME);
        return NULL;
    }
    if (!fg_thread_start(send_events, tracer, &sender, &summary->error))
        return NULL;
    fg_raise_priority();
    struct fg_sampler *sampler = fg_sampler_start(&tracer->sampling, feed, &summary->error);
    while (sampler && wait_for_input(tracer, sampler))
        fg_sampler_maintain(sampler);
    if (sampler)
        summary->has_open_call = fg_sampler_stop(sampler);
    fg_queue_end(feed->queue, fg_now());
    pthread_join(sender, NULL);
    struct fg_queue_losses losses = fg_queue_losses(feed->queue);
    summary->totals = feed->totals;
    summary->totals.lost_in_queue = losses.weight;
    summary->totals.lost_changes = losses.changes;
    return sampler;
}

_Noreturn void fg_tracer_main(struct fg_sampling sampling, bool is_parent, int link, int messages)
{
    struct tracer tracer = {sampling, .link = link, .is_parent = is_parent};
    /* With autogroup, a session is a scheduling group. In one of our own, a wake-up need not wait
     * for the turns of the command's threads. The command's parent needs one anyway: from another
     * process group of the same session, it would keep the command's group from being orphaned. */
    setsid();
    set_process_name();
    keep_only(link, messages);
    tracer.signals = watch_signals();
    tracer.feed.stop_descriptor = eventfd(0, 0);
    tracer.feed.is_paused = sampling.starts_paused;
    tracer.feed.queue = fg_queue_create_relay(QUEUE_BYTES);
    if (sampling.launch) {
        pid_t command = fg_launch_pid(sampling.launch);
        FG_ARRAY_PUSH(&tracer.sampling.scope.processes, command);
        tracer.sampling.held_image = fg_exec_fingerprint(command);
    }
    fg_write_all(link, fg_span_of("\n"));

    struct fg_tracer_summary summary = {0};
    struct fg_sampler *sampler = sample(&tracer, &summary);
    summary.has_failed = !sampler;
    summary.holds_threads = sampler && fg_sampler_holds_threads(sampler);
    send_summary(link, &summary);
    /* The command must not lose its parent before the recorder has gone, in case it has set
     * PR_SET_PDEATHSIG. */
    while ((sampler && fg_sampler_holds_threads(sampler)) ||
           (tracer.is_parent && getppid() == sampling.scope.recorder))
        wait_for_input(&tracer, NULL);
    _exit(0);
}
