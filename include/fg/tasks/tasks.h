/* The table of processes and threads. The record loop keeps one up to date from events. Each source
 * has its own, on its own thread, and may extend the entries with private data. */
#ifndef FG_TASKS_TASKS_H
#define FG_TASKS_TASKS_H

#include "fg/base/map.h"
#include "fg/event/event.h"
#include "fg/tasks/mappings.h"

struct fg_thread {
    pid_t tid;
    char *name; /* from the last event that named it, or NULL */
};

struct fg_process {
    pid_t pid;
    bool is_unverified;           /* as in the event that started its program */
    struct fg_map threads;        /* by tid */
    struct fg_mappings *mappings; /* from fg_tasks_add_mapping */
    struct fg_maps_snapshot maps; /* a source's last reading of /proc/PID/maps */
};

/* Zeroed is an empty table of plain entries. To extend the entries, give the size of a struct whose
 * first member is the entry. The rest of that struct is zeroed when the entry is added, and when a
 * fork or exec event replaces it. */
struct fg_tasks {
    size_t process_size;
    size_t thread_size;
    void (*deinit_process)(struct fg_process *process); /* frees what the extension holds */

    struct fg_map processes;     /* by pid */
    FG_ARRAY(pid_t) provisional; /* added by fg_tasks_process since the last event */
};

void fg_tasks_deinit(struct fg_tasks *tasks);

/* NULL if there is none. */
static inline struct fg_process *fg_tasks_find(const struct fg_tasks *tasks, pid_t pid)
{
    return fg_map_pointer(&tasks->processes, (uint64_t)pid);
}

static inline struct fg_thread *fg_process_thread(const struct fg_process *process, pid_t tid)
{
    return fg_map_pointer(&process->threads, (uint64_t)tid);
}

/* Each returns the existing entry if there is one. */
struct fg_process *fg_tasks_add(struct fg_tasks *tasks, pid_t pid);
struct fg_thread *fg_tasks_add_thread(struct fg_tasks *tasks, struct fg_process *process,
                                      pid_t tid);

/* Removes the process with its threads. */
void fg_tasks_remove(struct fg_tasks *tasks, struct fg_process *process);
void fg_process_remove_thread(struct fg_process *process, struct fg_thread *thread);

/* Copies `name`, which may be NULL. Returns whether it differs from the previous one. */
bool fg_thread_set_name(struct fg_thread *thread, const char *name);

/* Applies a fork, exec, name or exit event, and ignores other kinds. It may free any entry. */
void fg_tasks_apply(struct fg_tasks *tasks, const struct fg_event *event);

/* Applies a map event, whose module the caller has found. It replaces whatever it overlaps. */
void fg_tasks_add_mapping(struct fg_tasks *tasks, pid_t pid, struct fg_mapping mapping);

/* Never NULL: an unknown pid, such as that of a sample that follows its process's exit, gets an
 * empty entry, which the next fg_tasks_apply removes unless it has a thread by then. */
struct fg_process *fg_tasks_process(struct fg_tasks *tasks, pid_t pid);

/* "" if it is not known. Valid until the next fg_tasks_apply. */
const char *fg_tasks_thread_name(const struct fg_tasks *tasks, pid_t pid, pid_t tid);

/* The pid by which its memory may be read; 0 if the pid is unverified. */
static inline pid_t fg_process_pid(const struct fg_process *process)
{
    return process->is_unverified ? 0 : process->pid;
}

/* The executable mapping that holds `address`, or NULL. Valid until the table next changes. */
static inline const struct fg_mapping *fg_process_mapping(const struct fg_process *process,
                                                          uint64_t address)
{
    return fg_mappings_find(process->mappings, address);
}

#endif
