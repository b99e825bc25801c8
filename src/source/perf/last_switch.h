/* When, and with which registers, one thread last left a CPU. */
#ifndef FG_SOURCE_PERF_LAST_SWITCH_H
#define FG_SOURCE_PERF_LAST_SWITCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "fg/base/map.h"
#include "ring.h"

/* Zeroed is closed. */
struct fg_last_switch {
    struct perf_event_mmap_page *control;
};

/* Starts to follow the thread. It needs permission to sample the kernel, takes two pages of locked
 * memory, and keeps no descriptor. On failure the result is closed. */
struct fg_last_switch fg_last_switch_open(pid_t tid);
void fg_last_switch_close(struct fg_last_switch *last);

/* Gives the switch's time, by the clock of the records, and the thread's registers in user mode.
 * False if it is closed, has seen no switch, or the thread is on a CPU. */
bool fg_last_switch_read(const struct fg_last_switch *last, uint64_t *time,
                         struct fg_registers *registers);

/* The threads whose switches are recorded. Any thread may use it. Zeroed is empty. */
struct fg_switch_watch {
    pthread_mutex_t lock;
    struct fg_map threads;      /* by id: the `control` of its fg_last_switch, or NULL if refused */
    _Atomic uint64_t need_time; /* when a reader last had to wait for its CPU; or 0 */
};

void fg_switch_watch_deinit(struct fg_switch_watch *watch);

/* Starts to record the thread's switches, in place of those of any earlier one with its id. */
void fg_switch_watch_add(struct fg_switch_watch *watch, pid_t tid);
void fg_switch_watch_remove(struct fg_switch_watch *watch, pid_t tid);
bool fg_switch_watch_has(struct fg_switch_watch *watch, pid_t tid);

/* As fg_last_switch_read. */
bool fg_switch_watch_read(struct fg_switch_watch *watch, pid_t tid, uint64_t *time,
                          struct fg_registers *registers);

#endif
