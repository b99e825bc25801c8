/* One thread's files in /proc, kept open so that they are cheap to read again and again. Reading
 * them neither stops nor wakes the thread. */
#ifndef FG_SOURCE_WATCH_GAUGE_H
#define FG_SOURCE_WATCH_GAUGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "fg/base/error.h"
#include "parked_call.h"

enum fg_gauge_file {
    FG_GAUGE_SCHEDSTAT,
    FG_GAUGE_STAT,
    FG_GAUGE_SYSCALL,
    FG_GAUGE_IO,
    FG_GAUGE_FILE_COUNT,
};

struct fg_gauge {
    pid_t pid;
    pid_t tid;
    /* -1 until first read, and while descriptors are scarce. */
    int descriptors[FG_GAUGE_FILE_COUNT];
    bool is_starved; /* the last reading failed for want of a descriptor or of memory */
};

/* The scheduler's totals, in nanoseconds. They move at a context switch, and `running` at a tick
 * too, so they are exact only for a thread that is asleep or stopped. */
struct fg_schedule {
    uint64_t running;
    uint64_t waiting; /* for a CPU */
    uint64_t turns;   /* how often it was given one */
};

/* How often a thread has left a CPU. */
struct fg_switches {
    uint64_t sleeps; /* of its own accord */
    uint64_t preemptions;
};

#define FG_THREAD_NAME_SIZE 16

struct fg_condition {
    char name[FG_THREAD_NAME_SIZE];
    char state; /* 'R' is on a CPU or waiting for one */
    pid_t parent;
    bool ends_silently; /* its parent gets no signal when it exits, so it was not made by fork */
    size_t cpu;         /* on which it last ran */
    uint64_t thread_count;
    uint64_t faults;        /* new code cannot run without one */
    uint64_t children_time; /* the CPU time of the children that its process has waited for */
    uint64_t address_space; /* its size in bytes */
    uint64_t stack_start;   /* of the main thread */
    uint64_t image;         /* changes when the process executes another program */
};

struct fg_gauge fg_gauge_of(pid_t pid, pid_t tid);
void fg_gauge_close(struct fg_gauge *gauge);

/* Each fails once the thread has been reaped, and while the gauge is starved. */
bool fg_gauge_schedule(struct fg_gauge *gauge, struct fg_schedule *schedule);
bool fg_gauge_condition(struct fg_gauge *gauge, struct fg_condition *condition);

/* The system call in which the thread is blocked. False if it is in none, or is running. */
bool fg_gauge_call(struct fg_gauge *gauge, long *number,
                   uint64_t arguments[FG_CALL_ARGUMENT_COUNT]);

/* How many calls like read and write it has finished; 0 if the kernel does not count them. */
uint64_t fg_gauge_transfers(struct fg_gauge *gauge);

/* Slower than those. */
bool fg_gauge_switches(const struct fg_gauge *gauge, struct fg_switches *switches);

/* The `image` of a process's condition; 0 if that cannot be read. */
uint64_t fg_gauge_image(pid_t pid);

/* Whether this kernel shows schedules at all. */
bool fg_gauge_check(struct fg_error *error);

static inline bool fg_condition_is_dead(const struct fg_condition *condition)
{
    return condition->state == 'Z' || condition->state == 'X';
}

#endif
