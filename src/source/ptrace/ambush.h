/* A request to stop reaches another CPU some microseconds after it is posted, and a thread that
 * ends a system call meanwhile stops there, so callers are caught far too often. A timer on the
 * thread's own CPU favours no place, and a thread that has lost its CPU to that timer stops where
 * it is. */
#ifndef FG_SOURCE_PTRACE_AMBUSH_H
#define FG_SOURCE_PTRACE_AMBUSH_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed is none. */
struct fg_ambush {
    bool is_laid;
    cpu_set_t home; /* where the caller could run before */
};

/* Moves the calling thread to the CPU, if it may run there, and wakes there after `delay`. */
void fg_ambush_lay(struct fg_ambush *ambush, size_t cpu, uint64_t delay);

/* Lets the calling thread run where it could before. */
void fg_ambush_lift(struct fg_ambush *ambush);

#endif
