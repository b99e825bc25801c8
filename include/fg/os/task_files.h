/* One thread's files in /proc, kept open so that they are cheap to read again and again. Reading
 * them neither stops nor wakes the thread. */
#ifndef FG_OS_TASK_FILES_H
#define FG_OS_TASK_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "fg/base/error.h"
#include "fg/os/procfs.h"

enum fg_task_file {
    FG_TASK_SCHEDSTAT,
    FG_TASK_SCHED,
    FG_TASK_STAT,
    FG_TASK_SYSCALL,
    FG_TASK_IO,
    FG_TASK_FILE_COUNT,
};

struct fg_task_files {
    pid_t pid;
    pid_t tid;
    /* -1 until first read, and while descriptors are scarce. */
    int descriptors[FG_TASK_FILE_COUNT];
    bool lacks_resources; /* the last reading failed for want of a descriptor or of memory */
};

/* How often a thread has left a CPU. */
struct fg_switch_counts {
    uint64_t sleeps; /* voluntary */
    uint64_t preemptions;
};

struct fg_task_files fg_task_files_of(pid_t pid, pid_t tid);
void fg_task_files_close(struct fg_task_files *files);

/* Each fails once the thread has been reaped, and while `lacks_resources` is set. */
bool fg_task_read_schedstat(struct fg_task_files *files, struct fg_schedstat *schedstat);
bool fg_task_read_stat(struct fg_task_files *files, struct fg_task_stat *stat);

/* As fg_sched_parse. Before Linux 6.15 only kernels with CONFIG_SCHED_DEBUG have the file. */
bool fg_task_read_sched_clock(struct fg_task_files *files, uint64_t *clock);

/* The system call in which the thread is blocked. False if it is in none, or is running. */
bool fg_task_read_syscall(struct fg_task_files *files, long *number,
                          uint64_t arguments[FG_CALL_ARGUMENT_COUNT]);

/* How many calls like read and write it has finished; 0 if the kernel does not count them. */
uint64_t fg_task_read_io_count(struct fg_task_files *files);

/* Slower than the others, since it opens and reads the status file. */
bool fg_task_read_switches(const struct fg_task_files *files, struct fg_switch_counts *switches);

/* The usual limit of a stack. A top that is further from a stack pointer is another stack's. */
#define FG_LARGEST_STACK ((size_t)8 << 20)

/* An address at or a little above the outermost frame of the stack that the thread was started
 * on; or 0. It is known for a main thread, and for those of glibc. */
uint64_t fg_task_read_stack_top(struct fg_task_files *files);

/* The thread pointer of one of glibc's threads, which is also its pthread_t; otherwise 0. If it is
 * `likely`, an earlier result, it is not checked again. */
uint64_t fg_glibc_thread_pointer(pid_t tid, uint64_t likely);

/* The thread's id in its own pid namespace; 0 if it has gone. */
pid_t fg_inner_thread_id(pid_t pid, pid_t tid);

/* The `exec_fingerprint` in a process's stat; 0 if that cannot be read. */
uint64_t fg_exec_fingerprint(pid_t pid);

/* Whether this kernel has schedstat files. */
bool fg_schedstat_check(struct fg_error *error);

#endif
