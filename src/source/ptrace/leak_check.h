/* Keeping out of LeakSanitizer's way. For its check it makes a process, the inspector, which traces
 * every thread. One that we trace just then is left out, and the check fails or reports false
 * leaks. The kernel gives no notice of an inspector, and allows a thread only one tracer.
 *
 * No thread is stopped once there is an inspector. The check is nearly always begun by the main
 * thread, so that is kept stopped while another is. For the other cases we look for an inspector
 * again and again while a thread is traced, and make it wait. */
#ifndef FG_SOURCE_PTRACE_LEAK_CHECK_H
#define FG_SOURCE_PTRACE_LEAK_CHECK_H

#include <pthread.h>

#include "fg/tasks/poller.h"

/* Less than an inspector takes to get from its start to its first thread. */
#define FG_LEAK_CHECK_INTERVAL (30 * FG_MICROSECOND)

struct fg_traced_thread {
    pid_t pid;
    pid_t tid;
    bool is_slow;    /* it may be waiting for the main thread */
    bool is_leaving; /* a main thread that waits only for those traced already */
};

/* Zeroed is empty. All calls are made under one lock. */
struct fg_leak_checks {
    FG_ARRAY(struct fg_traced_thread) traced; /* of the processes that may be checked */
    struct fg_traced_thread expected;         /* its main thread was stopped for it just now */
    struct fg_map waiting;                    /* the inspectors that we have stopped, by process */
    pthread_cond_t change;
};

/* The main thread, if that is not stopped and must be while `thread` is; or NULL. */
struct fg_polled_thread *fg_leak_checks_main_thread(const struct fg_leak_checks *checks,
                                                    const struct fg_poller *census,
                                                    const struct fg_polled_thread *thread);

/* The thread whose main thread is about to be stopped for it; NULL once it has been decided on. */
void fg_leak_checks_expect(struct fg_leak_checks *checks, const struct fg_polled_thread *thread);

/* Call them before a thread is traced, and after that has ended. The first returns whether the
 * process may be checked. */
bool fg_leak_checks_enter(struct fg_leak_checks *checks, const struct fg_polled_thread *thread);
void fg_leak_checks_leave(struct fg_leak_checks *checks, pid_t pid, pid_t tid);

void fg_leak_checks_note_slow(struct fg_leak_checks *checks, pid_t tid);

/* Before such a main thread is released: waits for the others, without the lock. */
void fg_leak_checks_await_others(struct fg_leak_checks *checks, pid_t pid, pthread_mutex_t *lock);

/* To be called at the interval above while `traced` is not empty. */
void fg_leak_checks_poll(struct fg_leak_checks *checks, struct fg_poller *census);

bool fg_leak_check_is_waiting(const struct fg_leak_checks *checks, pid_t pid);

#endif
