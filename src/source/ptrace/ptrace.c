/* The source that needs neither perf events nor the target's help: it watches threads through
 * /proc, and stops a running one for as long as it takes to copy its registers and stack. That is
 * the work of the tracer; this is the recorder's end. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "access.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"
#include "fg/os/task_files.h"
#include "relay.h"
#include "tracer.h"

struct ptrace_source {
    struct fg_tracer tracer;
    struct fg_relay relay;
    const struct fg_log *log;
};

/* The main thread may have exited, and then says nothing of the process. */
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

static void close_ptrace(void *state)
{
    struct ptrace_source *source = state;
    const struct fg_relay *relay = &source->relay;
    fg_tracer_deinit(&source->tracer, relay->has_ended && !relay->ending.holds_threads);
    fg_relay_deinit(&source->relay);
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
    struct fg_sampling sampling = {options->scope, options->mode, options->rate, options->log,
                                   launch};
    if (!fg_tracer_init(&source->tracer, sampling, error) ||
        (launch && !fg_access_check_thread(fg_launch_pid(launch), fg_launch_pid(launch), error))) {
        close_ptrace(source);
        return NULL;
    }
    facts->mode = "cpu";
    facts->event = "cpu-clock";
    facts->unit = "samples";
    facts->rate = options->rate;
    /* It counts, under the function that made the call. */
    facts->sees_kernel = true;
    return source;
}

/* False once the tracer has closed its end. */
static bool pass_on_messages(const struct fg_tracer *tracer)
{
    char text[4096];
    ssize_t length = 0;
    while ((length = read(tracer->messages, text, sizeof(text))) > 0)
        fg_write_all(STDERR_FILENO, (struct fg_span){text, (size_t)length});
    return length < 0;
}

static bool run_ptrace(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct ptrace_source *source = state;
    const struct fg_tracer *tracer = &source->tracer;
    struct pollfd watches[] = {
        {tracer->link, POLLIN}, {tracer->messages, POLLIN}, {feed->stop_descriptor, POLLIN}};
    for (bool is_linked = true; is_linked && !source->relay.has_ended;) {
        if (poll(watches, FG_COUNT(watches), -1) < 0 && errno != EINTR)
            return fg_fail_errno(error, errno, "cannot wait for samples");
        if (watches[2].revents) {
            send(tracer->link, "", 1, MSG_NOSIGNAL);
            watches[2].fd = -1;
        }
        if (watches[1].revents && !pass_on_messages(tracer))
            watches[1].fd = -1;
        if (watches[0].revents)
            is_linked = fg_relay_receive(&source->relay, tracer->link, feed->queue);
    }
    pass_on_messages(tracer);
    if (!source->relay.has_ended)
        return fg_fail(error, FG_TRACER_NAME " (pid %d), which took the samples, has died",
                       tracer->pid);
    const struct fg_relay_ending *ending = &source->relay.ending;
    feed->totals = ending->totals;
    if (ending->holds_threads)
        fg_log(source->log,
               "a system call that a sample interrupted has yet to return; " FG_TRACER_NAME
               " (pid %d) stays until it has, and must not be killed",
               tracer->pid);
    if (ending->has_failed)
        *error = ending->error;
    return !ending->has_failed;
}

const struct fg_backend fg_ptrace_backend = {
    .open = open_ptrace,
    .run = run_ptrace,
    .close = close_ptrace,
    .can_attach = true,
    .unsampled_cause = "ptrace misses threads that run for less than a period, very brief turns "
                       "between timed waits, and any time for which fg-record was stopped",
};
