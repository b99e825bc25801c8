/* The ptrace source, which needs neither perf events nor any code in the target. It polls threads
 * through /proc, and stops a running one for as long as it takes to copy its registers and stack.
 *
 * This file is the recorder's side: it checks permissions (access.c), forks the tracer process
 * (tracer.c), and relays the tracer's events to the queue. In the tracer, preemption.c and
 * sampler.c choose threads, sample.c takes each sample through stop.c, and restart.c hides the stop
 * from the program. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent_request.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"
#include "fg/os/task_files.h"
#include "fg/os/thread.h"
#include "fg/tracee/access.h"
#include "preemption.h"
#include "tracer.h"

struct ptrace_source {
    const struct fg_log *log;
    pid_t tracer;
    int link;     /* the socket to the tracer */
    int messages; /* the tracer's standard error */
    fg_launch_preparer *prepare;
    void *context;
    const struct fg_launch *child; /* the command, if the tracer is its parent; or NULL */
    struct fg_buffer unread;
    bool has_ended; /* the summary has arrived */
    struct fg_tracer_summary summary;
};

/* The main thread may have exited, and then passes any check, so check another thread too. */
static bool check_process(pid_t pid, struct fg_error *error)
{
    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    bool is_allowed =
        fg_access_check_thread(pid, pid, error) &&
        (threads.count < 2 || fg_access_check_thread(pid, FG_ARRAY_LAST(&threads), error));
    FG_ARRAY_FREE(&threads);
    return is_allowed;
}

static bool check_scope(const struct fg_scope *scope, struct fg_error *error)
{
    for (size_t index = 0; index < scope->processes.count; index++)
        if (!check_process(scope->processes.items[index], error))
            return false;
    for (size_t index = 0; index < scope->threads.count; index++) {
        pid_t tid = scope->threads.items[index];
        if (!fg_access_check_thread(fg_process_of(tid), tid, error))
            return false;
    }
    return true;
}

static pid_t fork_tracer(const struct ptrace_source *source, struct fg_launch *launch,
                         bool is_parent, struct fg_error *error)
{
    if (launch)
        return fg_launch_hold_with_helper(launch, is_parent, source->prepare, source->context,
                                          error);
    pid_t pid = fork();
    if (pid < 0)
        fg_error_set(error, errno, "cannot start " FG_TRACER_NAME);
    return pid;
}

/* Returns once the tracer is ready, and the command, if any, is held. No other thread may be
 * active. */
static bool start_tracer(struct ptrace_source *source, struct fg_sampling sampling,
                         struct fg_error *error)
{
    int link[2] = {-1, -1};
    int messages[2] = {-1, -1};
    /* Non-blocking, so that a message never makes the tracer wait. */
    bool has_ends = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) == 0 &&
                    pipe2(messages, O_CLOEXEC | O_NONBLOCK) == 0;
    source->link = link[0];
    source->messages = messages[0];
    FG_AUTO_CLOSE int far_link = link[1];
    FG_AUTO_CLOSE int far_messages = messages[1];
    if (!has_ends)
        return fg_fail_errno(error, errno, "cannot start " FG_TRACER_NAME);
    bool is_parent = sampling.launch && fg_access_needs_ancestor();
    source->child = is_parent ? sampling.launch : NULL;
    sampling.scope.recorder = getpid();
    source->tracer = fork_tracer(source, sampling.launch, is_parent, error);
    if (source->tracer == 0)
        fg_tracer_main(sampling, is_parent, far_link, far_messages);
    fg_close(&far_link);
    char ready = 0;
    return source->tracer > 0 && (fg_read_some(source->link, &ready, 1) == 1 ||
                                  fg_fail(error, FG_TRACER_NAME " ended as it started"));
}

static void close_ptrace(void *state)
{
    struct ptrace_source *source = state;
    fg_close(&source->link);
    fg_close(&source->messages);
    /* Reap the tracer if it is about to exit, so that time(1) counts its CPU time as ours. */
    int status = 0;
    if (source->has_ended && !source->summary.holds_threads &&
        (!source->child || fg_launch_has_ended(source->child, &status)))
        waitpid(source->tracer, NULL, 0);
    fg_buffer_deinit(&source->unread);
    free(source);
}

static void *open_ptrace(const struct fg_source_options *options, struct fg_source_facts *facts,
                         struct fg_error *error)
{
    struct fg_launch *launch = options->launch;
    if (!fg_schedstat_check(error) ||
        !(launch ? fg_access_check_program(fg_launch_path(launch), error)
                 : check_scope(&options->scope, error)))
        return NULL;
    struct ptrace_source *source = FG_NEW(struct ptrace_source);
    source->log = options->log;
    struct fg_sampling sampling = {options->scope,
                                   options->mode,
                                   options->rate,
                                   options->log,
                                   launch,
                                   .language = options->language,
                                   .starts_paused = options->starts_paused};
    if (!start_tracer(source, sampling, error) ||
        (launch && !fg_access_check_thread(fg_launch_pid(launch), fg_launch_pid(launch), error))) {
        close_ptrace(source);
        return NULL;
    }
    /* Kernel time is counted, under the function that made the system call. */
    facts->sees_kernel = true;
    return source;
}

bool fg_ptrace_can_preempt(void)
{
    return fg_wakeups_preempt() && fg_preemption_fits_limits() &&
           access("/proc/self/sched", R_OK) == 0;
}

bool fg_agent_tracer_is_allowed(struct fg_launch *launch)
{
    struct fg_error ignored;
    return access("/proc/self/timers", F_OK) == 0 && fg_preemption_fits_limits() &&
           fg_schedstat_check(&ignored) && fg_launch_hold(launch, NULL, NULL, &ignored) &&
           fg_access_check_thread(fg_launch_pid(launch), fg_launch_pid(launch), &ignored);
}

void *fg_agent_tracer_open(const struct fg_source_options *options, fg_launch_preparer *prepare,
                           void *context, struct fg_error *error)
{
    struct ptrace_source *source = FG_NEW(struct ptrace_source);
    *source = (struct ptrace_source){options->log, .prepare = prepare, .context = context};
    struct fg_sampling sampling = {options->scope,
                                   options->mode,
                                   options->rate,
                                   options->log,
                                   options->launch,
                                   .has_agent = true,
                                   .starts_paused = options->starts_paused};
    if (start_tracer(source, sampling, error))
        return source;
    close_ptrace(source);
    return NULL;
}

static void queue_event(const struct fg_event *event, struct fg_queue *queue)
{
    if (event->kind != FG_EVENT_PROGRESS)
        fg_queue_push(queue, event);
    else if (event->has_all_waits)
        fg_queue_publish_waits(queue, event->time);
    else
        fg_queue_publish(queue, event->time);
}

/* Reads once, and queues the events that are then complete. False if the tracer has gone. */
static bool receive_packets(struct ptrace_source *source, struct fg_queue *queue)
{
    struct fg_buffer *unread = &source->unread;
    FG_ARRAY_RESERVE(unread, unread->count + 2 * FG_TRACER_WRITE_SIZE);
    ssize_t count =
        fg_read_some(source->link, unread->items + unread->count, unread->capacity - unread->count);
    if (count <= 0)
        return false;
    unread->count += (size_t)count;
    size_t used = 0;
    while (unread->count - used >= sizeof(struct fg_tracer_packet)) {
        struct fg_tracer_packet *packet = (struct fg_tracer_packet *)(unread->items + used);
        if (unread->count - used < packet->size)
            break;
        if (packet->is_summary)
            memcpy(&source->summary, packet->body, sizeof(source->summary));
        else
            queue_event(fg_event_relocate(packet->body), queue);
        source->has_ended = packet->is_summary;
        used += packet->size;
    }
    fg_queue_send_maps(queue);
    unread->count -= used;
    if (used > 0)
        memmove(unread->items, unread->items + used, unread->count);
    return true;
}

/* False once the tracer has closed its end. */
static bool copy_messages(const struct ptrace_source *source)
{
    char text[4096];
    ssize_t length = 0;
    while ((length = read(source->messages, text, sizeof(text))) > 0)
        fg_write_all(STDERR_FILENO, (struct fg_span){text, (size_t)length});
    return length < 0;
}

static void send_request(const struct ptrace_source *source, struct fg_tracer_request request)
{
    int flags = MSG_NOSIGNAL | (request.kind == FG_TRACER_COPY_MORE ? MSG_DONTWAIT : 0);
    send(source->link, &request, sizeof(request), flags);
}

void fg_tracer_set_paused(void *state, bool is_paused)
{
    send_request(state, (struct fg_tracer_request){is_paused ? FG_TRACER_PAUSE : FG_TRACER_RESUME});
}

static bool run_ptrace(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct ptrace_source *source = state;
    struct pollfd watches[] = {{source->link, POLLIN},
                               {source->messages, POLLIN},
                               {feed->stop_descriptor, POLLIN},
                               {feed->pause_descriptor, POLLIN}};
    for (bool is_linked = true; is_linked && !source->has_ended;) {
        if (poll(watches, FG_COUNT(watches), -1) < 0 && errno != EINTR)
            return fg_fail_errno(error, errno, "cannot wait for samples");
        if (watches[2].revents) {
            send_request(source, (struct fg_tracer_request){FG_TRACER_STOP});
            watches[2].fd = watches[3].fd = -1;
        } else if (watches[3].revents && fg_feed_take_pause_request(feed) != feed->is_paused) {
            feed->is_paused = !feed->is_paused;
            fg_tracer_set_paused(source, feed->is_paused);
        }
        struct fg_stack_request request = fg_feed_take_stack_request(feed);
        if (request.size > 0 && watches[2].fd >= 0)
            send_request(source, (struct fg_tracer_request){FG_TRACER_COPY_MORE, request});
        if (watches[1].revents && !copy_messages(source))
            watches[1].fd = -1;
        if (watches[0].revents)
            is_linked = receive_packets(source, feed->queue);
    }
    copy_messages(source);
    if (!source->has_ended)
        return fg_fail(error, FG_TRACER_NAME " (pid %d), which took the samples, has died",
                       source->tracer);
    const struct fg_tracer_summary *summary = &source->summary;
    feed->totals = summary->totals;
    if (summary->holds_threads && summary->has_open_call)
        fg_log(source->log,
               "a system call that a sample interrupted has yet to return; " FG_TRACER_NAME
               " (pid %d) stays until it has, and must not be killed",
               source->tracer);
    if (summary->has_failed)
        *error = summary->error;
    return !summary->has_failed;
}

const struct fg_backend fg_ptrace_backend = {
    .open = open_ptrace,
    .run = run_ptrace,
    .close = close_ptrace,
    .can_attach = true,
    .unsampled_cause = "ptrace cannot see a thread while the kernel switches to it or ends it, "
                       "while the scheduler will not preempt it, or while fg-record is stopped",
};
