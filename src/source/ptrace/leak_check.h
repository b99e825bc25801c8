/* Keeps our stops from breaking LeakSanitizer's check. All calls are made under the sampler's
 * lock. */
#ifndef FG_SOURCE_PTRACE_LEAK_CHECK_H
#define FG_SOURCE_PTRACE_LEAK_CHECK_H

#include <pthread.h>

#include "fg/tasks/poller.h"

/* Less than the time that a leak checker needs from its start to its first attach. */
#define FG_LEAK_CHECK_INTERVAL (30 * FG_MICROSECOND)

struct fg_traced_thread {
    pid_t pid;
    pid_t tid;
    bool is_slow;      /* it may be waiting for the main thread */
    bool is_releasing; /* a main thread that is held only for the threads already traced */
};

/* Zeroed is empty. */
struct fg_leak_checks {
    FG_ARRAY(struct fg_traced_thread) traced; /* only of processes that may run a check */
    struct fg_traced_thread next;             /* the one whose main thread has just been stopped */
    struct fg_map stopped_checkers;           /* by the pid of the process that they check */
    pthread_cond_t change;
};

/* The main thread, if it must be stopped before `thread` is; or NULL. */
struct fg_polled_thread *fg_leak_checks_main_thread(const struct fg_leak_checks *checks,
                                                    const struct fg_poller *poller,
                                                    const struct fg_polled_thread *thread);

/* The last check before a stop. */
bool fg_leak_checks_allow_stop(struct fg_poller *poller, const struct fg_polled_thread *thread);

/* Whether the thread may be stopped only while its main thread is. */
bool fg_leak_checks_need_main_thread(const struct fg_polled_thread *thread);

/* Names the thread for whose sake the main thread is about to be stopped. Call it with NULL once
 * that thread has been stopped or skipped. */
void fg_leak_checks_set_next(struct fg_leak_checks *checks, const struct fg_polled_thread *thread);

/* Call them before attaching to a thread, and after detaching. The first returns whether the
 * process may run a check. */
bool fg_leak_checks_enter(struct fg_leak_checks *checks, const struct fg_polled_thread *thread);
void fg_leak_checks_leave(struct fg_leak_checks *checks, pid_t pid, pid_t tid);

/* The main thread is no longer held for this one. */
void fg_leak_checks_mark_slow(struct fg_leak_checks *checks, pid_t tid);

/* Call it before releasing the main thread. Waits, without the lock, for the others' release. */
void fg_leak_checks_await_others(struct fg_leak_checks *checks, pid_t pid, pthread_mutex_t *lock);

/* Stops any new checker. Call it every FG_LEAK_CHECK_INTERVAL while `traced` is not empty. */
void fg_leak_checks_poll(struct fg_leak_checks *checks, struct fg_poller *poller);

bool fg_leak_checker_is_stopped(const struct fg_leak_checks *checks, pid_t pid);

#endif
