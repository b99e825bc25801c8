/* What /proc says about a live process. Each call fails, with errno set, once the process has gone.
 */
#ifndef FG_SOURCE_PROCFS_H
#define FG_SOURCE_PROCFS_H

#include "fg/base/buffer.h"
#include "fg/source/source.h"

/* Replaces `content` with /proc/PID/task/TID/NAME. */
bool fg_proc_read(pid_t pid, pid_t tid, const char *name, struct fg_buffer *content);

/* The value of a row such as "Tgid" in the text of a status file; empty if there is none. */
struct fg_span fg_status_field(struct fg_span status, const char *key);

/* Fields of a stat file, numbered as proc(5) does. */
enum fg_stat_field {
    FG_STAT_NAME = 2,
    FG_STAT_STATE = 3,
    FG_STAT_PARENT = 4,
    FG_STAT_MINOR_FAULTS = 10,
    FG_STAT_MAJOR_FAULTS = 12,
    FG_STAT_CHILDREN_USER_TIME = 16,
    FG_STAT_CHILDREN_SYSTEM_TIME = 17,
    FG_STAT_THREAD_COUNT = 20,
    FG_STAT_START_TIME = 22,
    FG_STAT_ADDRESS_SPACE = 23,
    FG_STAT_CODE_START = 26,
    FG_STAT_STACK_START = 28,
    FG_STAT_EXIT_SIGNAL = 38,
    FG_STAT_CPU = 39,
    FG_STAT_ARGUMENTS_START = 48,
    FG_STAT_ARGUMENTS_END = 49,
};

/* Sets `fields`, by number, from the name (without its brackets) to `last`. False if the text of
 * the stat file has fewer. */
bool fg_stat_split(struct fg_span text, struct fg_span *fields, enum fg_stat_field last);

struct fg_thread_stat {
    char name[64];
    char state; /* 'R', 'S', 'D', 'T', 't', 'Z', ... */
    pid_t parent;
    uint64_t start_time; /* in clock ticks since boot; tells a reused id from the old one */
};

bool fg_thread_stat_parse(struct fg_span text, struct fg_thread_stat *stat);
bool fg_thread_stat_read(pid_t pid, pid_t tid, struct fg_thread_stat *stat);

/* Each replaces the contents of `ids`, in rising order. */
bool fg_list_threads(pid_t pid, struct fg_ids *ids);
bool fg_list_processes(struct fg_ids *ids);
bool fg_list_descriptors(struct fg_ids *ids); /* our own */

/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t fg_process_of(pid_t tid);

/* Appends every descendant of the processes in `ids` that is not among them yet. */
void fg_add_descendants(struct fg_ids *ids);

#endif
