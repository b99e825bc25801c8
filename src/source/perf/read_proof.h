/* The proof that a sample's thread has not run in user mode since the sample. It is for a thread
 * that is pinned to the sample's CPU, and that every sample there wakes. Times are by the clock of
 * the records. */
#ifndef FG_SOURCE_PERF_READ_PROOF_H
#define FG_SOURCE_PERF_READ_PROOF_H

#include <pthread.h>
#include <stdatomic.h>

#include "fg/base/map.h"
#include "fg/os/task_files.h"
#include "ring.h"

/* The threads whose switches are recorded. Any thread may use it. Zeroed is empty. */
struct fg_switch_watch {
    pthread_mutex_t lock;
    struct fg_map threads;      /* by id: the ring of its last switch, or NULL if refused */
    _Atomic uint64_t need_time; /* when a reader last had to wait for its CPU; or 0 */
};

void fg_switch_watch_deinit(struct fg_switch_watch *watch);

/* Starts to record the thread's switches, in place of those of any earlier one with its id. */
void fg_switch_watch_add(struct fg_switch_watch *watch, pid_t tid);
void fg_switch_watch_remove(struct fg_switch_watch *watch, pid_t tid);

struct fg_read_proof {
    int cpu;
    uint64_t clock_offset; /* of our clock from that of the records */
    struct fg_task_files own;
    struct fg_switch_watch *switches;
    struct fg_buffer stack; /* for comparing */

    struct fg_schedstat before_sleep;
    uint64_t sleep_time;
    uint64_t run_time; /* when the sleep returned */
    bool may_prove;
    uint64_t wake_time;   /* 0 until it is known */
    uint64_t wait;        /* for the CPU, after that */
    uint64_t timeslices;  /* of the sample's thread */
    uint64_t switch_time; /* when that left the CPU, if the reader had to wait */
};

/* All calls are for the thread that makes this one. */
struct fg_read_proof fg_read_proof_of(int cpu, uint64_t clock_offset,
                                      struct fg_switch_watch *switches);
void fg_read_proof_deinit(struct fg_read_proof *proof);

/* Sleeps until SIGIO comes, which must be blocked. Returns the time. */
uint64_t fg_read_proof_sleep(struct fg_read_proof *proof);

/* A little after the kernel ended the last sleep; 0 if nothing can be proved. */
uint64_t fg_read_proof_wake_time(struct fg_read_proof *proof);

/* For the newest sample from before that time: whether its thread has not run since. */
bool fg_read_proof_begin(struct fg_read_proof *proof, const struct fg_event *event,
                         struct fg_task_files *thread);

/* For after the read: whether that still holds. */
bool fg_read_proof_end(const struct fg_read_proof *proof, struct fg_task_files *thread);

#endif
