/* When, and with which registers, one thread last left a CPU. */
#ifndef FG_SOURCE_PERF_LAST_SWITCH_H
#define FG_SOURCE_PERF_LAST_SWITCH_H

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

#endif
