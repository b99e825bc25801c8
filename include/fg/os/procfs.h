/* The files of a process in /proc, each with its one parser. Reading them neither stops nor wakes
 * the process. Each read fails, with errno set, once the process has gone. */
#ifndef FG_OS_PROCFS_H
#define FG_OS_PROCFS_H

#include <stdint.h>
#include <sys/types.h>

#include "fg/base/buffer.h"

/* Process or thread ids. Zeroed is empty; FG_ARRAY_FREE frees it. */
struct fg_ids {
    pid_t *items;
    size_t count;
    size_t capacity;
};

/* Replaces `content` with /proc/PID/task/TID/NAME. */
bool fg_proc_read(pid_t pid, pid_t tid, const char *name, struct fg_buffer *content);

/* The value of a row such as "Tgid" in the text of a status file; empty if there is none. */
struct fg_span fg_status_field(struct fg_span status, const char *key);

/* A kernel thread's name may be longer than the 15 bytes that others get. */
#define FG_THREAD_NAME_SIZE 64

/* From a stat file. */
struct fg_task_stat {
    char name[FG_THREAD_NAME_SIZE];
    char state; /* 'R' (on a CPU or waiting for one), 'S', 'D', 'T', 't', 'Z', ... */
    pid_t parent;
    bool has_no_exit_signal; /* so it was made by clone and not by fork */
    bool catches_sigchld;
    size_t cpu;        /* on which it last ran */
    bool is_real_time; /* so no ordinary thread can preempt it */
    uint64_t thread_count;
    uint64_t faults;           /* minor and major page faults */
    uint64_t children_time;    /* CPU time of the children that were waited for, in nanoseconds */
    uint64_t start_time;       /* in clock ticks since boot; tells a reused id from the old one */
    uint64_t address_space;    /* its size in bytes */
    uint64_t stack_start;      /* of the main thread */
    uint64_t exec_fingerprint; /* a hash of addresses that exec changes */
    uint64_t arguments_start;  /* of the command line, in the process's memory */
    uint64_t arguments_end;
};

bool fg_task_stat_parse(struct fg_span text, struct fg_task_stat *stat);
bool fg_task_stat_read(pid_t pid, pid_t tid, struct fg_task_stat *stat);

static inline bool fg_task_is_dead(const struct fg_task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* The page faults of all the process's threads, past and present; 0 if it has gone. */
uint64_t fg_process_faults(pid_t pid);

/* From a sched file: `se.exec_start`, the clock of the thread's CPU when the scheduler last counted
 * its time. A context switch gives the same value to the thread that leaves and the one that comes.
 */
bool fg_sched_parse(struct fg_span text, uint64_t *clock);

/* From a schedstat file; times are in nanoseconds. The totals advance at a context switch, and
 * `running` at a scheduler tick too, so they are exact only for a thread that is off the CPU. */
struct fg_schedstat {
    uint64_t running;
    uint64_t waiting;    /* for a CPU */
    uint64_t timeslices; /* how often it was switched in */
};

bool fg_schedstat_parse(struct fg_span text, struct fg_schedstat *schedstat);
bool fg_schedstat_read(pid_t pid, pid_t tid, struct fg_schedstat *schedstat);

#define FG_CALL_ARGUMENT_COUNT 6

/* From the syscall file of a thread that is blocked. */
struct fg_blocked_call {
    bool has_number; /* a page fault or a stop has none, and no arguments */
    uint64_t number;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    uint64_t stack_pointer;
    uint64_t pc;
};

/* False if the thread is running. */
bool fg_blocked_call_parse(struct fg_span text, struct fg_blocked_call *call);

/* A line of a maps file. */
struct fg_maps_line {
    uint64_t start;
    uint64_t end;
    bool is_readable;
    bool is_executable;
    uint64_t file_offset;
    dev_t device;
    uint64_t inode;
    struct fg_span path; /* with " (deleted)", if the kernel says so; empty if there is none */
};

/* Takes the next well-formed line off the text of a maps file. False at the end. */
bool fg_maps_next(struct fg_span *maps, struct fg_maps_line *line);

/* Asks an open maps file for the first executable mapping that ends after `address`, without its
 * path. Fails with ENOENT if there is none, and with ENOTTY before Linux 6.11. */
bool fg_maps_query_code(int maps, uint64_t address, struct fg_maps_line *line);

/* Each replaces the contents of `ids`, in rising order. */
bool fg_list_threads(pid_t pid, struct fg_ids *ids);
bool fg_list_descriptors(struct fg_ids *ids); /* our own */

/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t fg_process_of(pid_t tid);

/* Appends every descendant of the processes in `ids` that is not among them yet. */
void fg_add_descendants(struct fg_ids *ids);

#endif
