#include "fg/tasks/tasks.h"

#include "fg/base/map.h"
#include "fg/tasks/mappings.h"

struct fg_process {
    pid_t pid;
    bool is_unverified;
    struct fg_map threads; /* the name of each, or NULL, by tid */
    struct fg_mappings *mappings;
};

struct fg_tasks {
    struct fg_map by_pid;
    /* Asked for but not announced, as after a late sample: no exit will come to free them. */
    FG_ARRAY(pid_t) strays;
};

static void clear_process(struct fg_process *process)
{
    for (size_t index = 0; index < process->threads.entries.count; index++)
        free(process->threads.entries.items[index].pointer);
    fg_map_deinit(&process->threads);
    fg_mappings_release(process->mappings);
    *process = (struct fg_process){.pid = process->pid};
}

static void remove_process(struct fg_tasks *tasks, struct fg_process *process)
{
    fg_map_remove(&tasks->by_pid, (uint64_t)process->pid);
    clear_process(process);
    free(process);
}

struct fg_tasks *fg_tasks_create(void)
{
    return FG_NEW(struct fg_tasks);
}

void fg_tasks_destroy(struct fg_tasks *tasks)
{
    if (!tasks)
        return;
    while (tasks->by_pid.entries.count > 0)
        remove_process(tasks, FG_ARRAY_LAST(&tasks->by_pid.entries).pointer);
    fg_map_deinit(&tasks->by_pid);
    FG_ARRAY_FREE(&tasks->strays);
    free(tasks);
}

struct fg_process *fg_tasks_process(struct fg_tasks *tasks, pid_t pid)
{
    struct fg_process *process = fg_map_pointer(&tasks->by_pid, (uint64_t)pid);
    if (!process) {
        process = FG_NEW(struct fg_process);
        process->pid = pid;
        fg_map_put(&tasks->by_pid, (uint64_t)pid)->pointer = process;
        FG_ARRAY_PUSH(&tasks->strays, pid);
    }
    return process;
}

static void remove_if_threadless(struct fg_tasks *tasks, pid_t pid)
{
    struct fg_process *process = fg_map_pointer(&tasks->by_pid, (uint64_t)pid);
    if (process && process->threads.entries.count == 0)
        remove_process(tasks, process);
}

static void name_thread(struct fg_process *process, pid_t tid, const char *name)
{
    char *copy = fg_duplicate(name);
    struct fg_map_entry *thread = fg_map_put(&process->threads, (uint64_t)tid);
    free(thread->pointer);
    thread->pointer = copy;
}

void fg_tasks_add_mapping(struct fg_tasks *tasks, pid_t pid, struct fg_mapping mapping)
{
    struct fg_process *process = fg_tasks_process(tasks, pid);
    if (process->threads.entries.count == 0)
        fg_map_put(&process->threads, (uint64_t)pid);
    fg_mappings_add(&process->mappings, mapping);
}

static void apply_fork(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *parent = fg_tasks_process(tasks, event->parent.pid);
    struct fg_process *child = fg_tasks_process(tasks, event->pid);
    if (child == parent) {
        fg_map_put(&parent->threads, (uint64_t)event->parent.tid);
    } else {
        /* The pid may have had an owner whose exit was lost. */
        clear_process(child);
        child->is_unverified = event->is_unverified;
        child->mappings = fg_mappings_share(parent->mappings);
    }
    name_thread(child, event->tid,
                fg_tasks_thread_name(tasks, event->parent.pid, event->parent.tid));
}

static void apply_exec(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *process = fg_tasks_process(tasks, event->pid);
    clear_process(process);
    process->is_unverified = event->is_unverified;
    /* Whichever thread called exec, it is the leader now. */
    name_thread(process, event->pid, event->name);
}

static void apply_name(struct fg_tasks *tasks, const struct fg_event *event)
{
    name_thread(fg_tasks_process(tasks, event->pid), event->tid, event->name);
}

static void apply_exit(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *process = fg_tasks_process(tasks, event->pid);
    struct fg_map_entry *thread = fg_map_find(&process->threads, (uint64_t)event->tid);
    if (thread) {
        free(thread->pointer);
        fg_map_remove(&process->threads, (uint64_t)event->tid);
    }
    remove_if_threadless(tasks, event->pid);
}

void fg_tasks_apply(struct fg_tasks *tasks, const struct fg_event *event)
{
    static void (*const actions[])(struct fg_tasks *, const struct fg_event *) = {
        [FG_EVENT_FORK] = apply_fork,
        [FG_EVENT_EXEC] = apply_exec,
        [FG_EVENT_NAME] = apply_name,
        [FG_EVENT_EXIT] = apply_exit,
    };
    if (event->kind < FG_COUNT(actions) && actions[event->kind])
        actions[event->kind](tasks, event);
    while (tasks->strays.count > 0)
        remove_if_threadless(tasks, tasks->strays.items[--tasks->strays.count]);
}

const char *fg_tasks_thread_name(struct fg_tasks *tasks, pid_t pid, pid_t tid)
{
    const struct fg_process *process = fg_map_pointer(&tasks->by_pid, (uint64_t)pid);
    const char *name = process ? fg_map_pointer(&process->threads, (uint64_t)tid) : NULL;
    return name ? name : "";
}

size_t fg_tasks_process_count(const struct fg_tasks *tasks)
{
    return tasks->by_pid.entries.count;
}

pid_t fg_process_pid(const struct fg_process *process)
{
    return process->is_unverified ? 0 : process->pid;
}

const struct fg_mapping *fg_process_mapping(struct fg_process *process, uint64_t address)
{
    return fg_mappings_find(process->mappings, address);
}
