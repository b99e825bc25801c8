/* The source that needs neither perf events nor the target's help: it watches threads through
 * /proc, and stops a running one for as long as it takes to copy its registers and stack. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../procfs.h"
#include "../watch/gauge.h"
#include "access.h"
#include "fg/base/number.h"
#include "sampler.h"

#define SAMPLER_NICENESS (-10)

/* The shortest time slice that the scheduler grants. */
#define SAMPLER_SLICE (100 * FG_MICROSECOND)

static bool check_kernel(struct fg_error *error)
{
    struct fg_gauge own = fg_gauge_of(getpid(), gettid());
    struct fg_schedule schedule;
    bool has_schedule = fg_gauge_schedule(&own, &schedule) && schedule.turns > 0;
    fg_gauge_close(&own);
    return has_schedule || fg_fail(error, "ptrace needs /proc/PID/schedstat; mount /proc for this "
                                          "pid namespace, on a kernel with CONFIG_SCHED_INFO");
}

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
    struct fg_gauge gauge = fg_gauge_of(pid, pid);
    struct fg_condition condition;
    if (fg_gauge_condition(&gauge, &condition))
        sampling->held_image = condition.image;
    fg_gauge_close(&gauge);
    return fg_access_check_thread(pid, pid, error);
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
    if (!check_kernel(error))
        return NULL;
    struct fg_sampling *sampling = FG_NEW(struct fg_sampling);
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
    return sampling;
}

/* A sampler that gets a CPU only when the target gives it up never sees the target run, and one
 * that waits for a CPU keeps the target stopped. Threads that this one starts inherit all this. */
static void ask_for_promptness(void)
{
    /* The first version of the kernel's struct sched_attr, which glibc's headers long lacked. */
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t slice;
        uint64_t deadline;
        uint64_t period;
    } wish = {.size = sizeof(wish), .slice = SAMPLER_SLICE};
    setpriority(PRIO_PROCESS, (id_t)gettid(), SAMPLER_NICENESS);
    wish.niceness = getpriority(PRIO_PROCESS, (id_t)gettid());
    /* Since Linux 6.12, anybody may ask for short slices, and then preempts others on waking. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &wish, 0);
    /* With slack, our timer would fire together with the target's own. */
    prctl(PR_SET_TIMERSLACK, 1L, 0, 0, 0);
}

static bool run_ptrace(void *state, struct fg_feed *feed, struct fg_error *error)
{
    ask_for_promptness();
    return fg_sampler_run(state, feed, error);
}

const struct fg_backend fg_ptrace_backend = {open_ptrace, run_ptrace, close_ptrace};
