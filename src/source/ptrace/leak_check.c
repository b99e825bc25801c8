/* To check for leaks, LeakSanitizer clones a process, the leak checker, which attaches to every
 * thread with ptrace. A thread can have only one tracer, so one that we are tracing just then is
 * left out, and the check fails or reports false leaks. The kernel gives no notice that a checker
 * has started.
 *
 * So no thread is stopped while its process has a checker. The check is nearly always begun by the
 * main thread, so that is held stopped while another thread is sampled. For the other cases, we
 * poll for a checker while any thread is traced, and hold it with SIGSTOP until we have
 * detached. */
#include "leak_check.h"

#include <signal.h>

/* The sanitizers that check for leaks reserve 4 TiB or more, which identifies even a stripped
 * program. */
#define LEAST_ADDRESS_SPACE (UINT64_C(1) << 41)

/* Bounds the main thread's wait, in case sampling ends before `next` is stopped or skipped. */
#define LONGEST_WAIT (200 * FG_MILLISECOND)

static bool may_be_checked(const struct fg_polled_thread *thread)
{
    return thread->stat.address_space >= LEAST_ADDRESS_SPACE;
}

static struct fg_traced_thread *find(const struct fg_leak_checks *checks, pid_t tid)
{
    for (size_t index = 0; index < checks->traced.count; index++)
        if (checks->traced.items[index].tid == tid)
            return &checks->traced.items[index];
    return NULL;
}

/* Whether any thread of the process is traced. `is_brief` leaves out the main thread and slow
 * ones. */
static bool is_any_traced(const struct fg_leak_checks *checks, pid_t pid, bool is_brief)
{
    for (size_t index = 0; index < checks->traced.count; index++) {
        const struct fg_traced_thread *traced = &checks->traced.items[index];
        if (traced->pid == pid && !(is_brief && (traced->tid == pid || traced->is_slow)))
            return true;
    }
    return false;
}

/* A checker that has started since the last poll may be about to attach. One that starts later
 * first waits for its parent, which cannot proceed while we hold it. */
bool fg_leak_checks_allow_stop(struct fg_poller *poller, const struct fg_polled_thread *thread)
{
    if (may_be_checked(thread))
        fg_poller_add_new_threads(poller);
    return !thread->process->leak_checker;
}

bool fg_leak_checks_need_main_thread(const struct fg_polled_thread *thread)
{
    return may_be_checked(thread) && thread->files.tid != thread->files.pid;
}

struct fg_polled_thread *fg_leak_checks_main_thread(const struct fg_leak_checks *checks,
                                                    const struct fg_poller *poller,
                                                    const struct fg_polled_thread *thread)
{
    pid_t pid = thread->files.pid;
    const struct fg_traced_thread *traced = find(checks, pid);
    bool is_needed = fg_leak_checks_need_main_thread(thread) &&
                     checks->next.tid != thread->files.tid && (!traced || traced->is_releasing);
    return is_needed ? fg_poller_thread(poller, pid) : NULL;
}

void fg_leak_checks_set_next(struct fg_leak_checks *checks, const struct fg_polled_thread *thread)
{
    if (checks->next.tid != 0)
        pthread_cond_broadcast(&checks->change);
    checks->next.pid = thread ? thread->files.pid : 0;
    checks->next.tid = thread ? thread->files.tid : 0;
}

bool fg_leak_checks_enter(struct fg_leak_checks *checks, const struct fg_polled_thread *thread)
{
    if (may_be_checked(thread))
        FG_ARRAY_PUSH(&checks->traced,
                      (struct fg_traced_thread){thread->files.pid, thread->files.tid});
    return may_be_checked(thread);
}

void fg_leak_checks_leave(struct fg_leak_checks *checks, pid_t pid, pid_t tid)
{
    struct fg_traced_thread *traced = find(checks, tid);
    if (!traced)
        return;
    *traced = FG_ARRAY_LAST(&checks->traced);
    checks->traced.count--;
    pthread_cond_broadcast(&checks->change);
    const struct fg_map_entry *checker = fg_map_find(&checks->stopped_checkers, (uint64_t)pid);
    if (checker && !is_any_traced(checks, pid, false)) {
        kill((pid_t)checker->number, SIGCONT);
        fg_map_remove(&checks->stopped_checkers, (uint64_t)pid);
    }
}

void fg_leak_checks_mark_slow(struct fg_leak_checks *checks, pid_t tid)
{
    struct fg_traced_thread *traced = find(checks, tid);
    if (traced) {
        traced->is_slow = true;
        pthread_cond_broadcast(&checks->change);
    }
}

void fg_leak_checks_await_others(struct fg_leak_checks *checks, pid_t pid, pthread_mutex_t *lock)
{
    find(checks, pid)->is_releasing = true;
    uint64_t end = fg_now() + LONGEST_WAIT;
    const struct timespec deadline = {(time_t)(end / FG_SECOND), (long)(end % FG_SECOND)};
    while ((checks->next.pid == pid || is_any_traced(checks, pid, true)) &&
           pthread_cond_clockwait(&checks->change, lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
}

void fg_leak_checks_poll(struct fg_leak_checks *checks, struct fg_poller *poller)
{
    fg_poller_add_new_threads(poller);
    for (size_t index = 0; index < checks->traced.count; index++) {
        pid_t pid = checks->traced.items[index].pid;
        const struct fg_polled_process *process = fg_poller_process(poller, pid);
        if (process && process->leak_checker && !fg_leak_checker_is_stopped(checks, pid) &&
            kill(process->leak_checker, SIGSTOP) == 0)
            fg_map_put(&checks->stopped_checkers, (uint64_t)pid)->number =
                (uint64_t)process->leak_checker;
    }
}

bool fg_leak_checker_is_stopped(const struct fg_leak_checks *checks, pid_t pid)
{
    return fg_map_find(&checks->stopped_checkers, (uint64_t)pid) != NULL;
}
