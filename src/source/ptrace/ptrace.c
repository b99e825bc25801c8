/* The source that needs neither perf events nor the target's help: it watches threads through
 * /proc, and stops a running one for as long as it takes to copy its registers and stack. */
#include <signal.h>

#include "../procfs.h"
#include "../watch/gauge.h"
#include "../watch/pace.h"
#include "access.h"
#include "sampler.h"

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

static bool take_scope(struct fg_sampling *sampling, const struct fg_scope *scope,
                       struct fg_error *error)
{
    for (size_t index = 0; index < scope->processes.count; index++) {
        if (!check_process(scope->processes.items[index], error))
            return false;
        FG_ARRAY_PUSH(&sampling->scope.processes, scope->processes.items[index]);
    }
    for (size_t index = 0; index < scope->threads.count; index++) {
        pid_t tid = scope->threads.items[index];
        if (!fg_access_check_thread(fg_process_of(tid), tid, error))
            return false;
        FG_ARRAY_PUSH(&sampling->scope.threads, tid);
    }
    return true;
}

static bool take_command(struct fg_sampling *sampling, struct fg_launch *launch,
                         struct fg_error *error)
{
    if (!fg_access_check_program(fg_launch_path(launch), error) ||
        !fg_launch_hold(launch, NULL, NULL, error))
        return false;
    pid_t pid = fg_launch_pid(launch);
    FG_ARRAY_PUSH(&sampling->scope.processes, pid);
    sampling->held_image = fg_gauge_image(pid);
    if (!fg_access_check_thread(pid, pid, error))
        return false;
    fg_launch_adopt_orphans(launch);
    sampling->launch = launch;
    return true;
}

static void close_ptrace(void *state)
{
    struct fg_sampling *sampling = state;
    FG_ARRAY_FREE(&sampling->scope.processes);
    FG_ARRAY_FREE(&sampling->scope.threads);
    free(sampling);
}

static void *open_ptrace(const struct fg_source_options *options, struct fg_source_facts *facts,
                         struct fg_error *error)
{
    if (!fg_gauge_check(error))
        return NULL;
    struct fg_sampling *sampling = FG_NEW(struct fg_sampling);
    sampling->mode = options->mode;
    sampling->rate = options->rate;
    sampling->log = options->log;
    if (options->launch ? !take_command(sampling, options->launch, error)
                        : !take_scope(sampling, &options->scope, error)) {
        close_ptrace(sampling);
        return NULL;
    }
    /* Otherwise each stop would send us a SIGCHLD. This discards a pending one, so it is done
     * before the command can have ended. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    facts->mode = "cpu";
    facts->event = "cpu-clock";
    facts->unit = "samples";
    facts->rate = options->rate;
    /* It counts, under the function that made the call. */
    facts->sees_kernel = true;
    facts->stops_targets = true;
    return sampling;
}

static bool run_ptrace(void *state, struct fg_feed *feed, struct fg_error *error)
{
    fg_ask_for_promptness();
    return fg_sampler_run(state, feed, error);
}

const struct fg_backend fg_ptrace_backend = {open_ptrace, run_ptrace, close_ptrace};
