/* The table of processes and threads, and what fork, exec and exit do to it:
 *
 *   fork  A new thread has its creator's name. A new process also has its parent's mappings.
 *   exec  The process loses its mappings and threads, and the caller becomes its leader.
 *   exit  Removes one thread. A process outlives its leader, and ends with its last thread.
 *
 * Threads are looked up within their process, so an event with a stale or forged tid cannot affect
 * another process. */
#include "fg/tasks/tasks.h"

struct fg_process *fg_tasks_add(struct fg_tasks *tasks, pid_t pid)
{
    struct fg_process *process = fg_tasks_find(tasks, pid);
    if (!process) {
        process = fg_allocate(1, FG_MAX(tasks->process_size, sizeof(*process)));
        process->pid = pid;
        fg_map_put(&tasks->processes, (uint64_t)pid)->pointer = process;
    }
    return process;
}

struct fg_thread *fg_tasks_add_thread(struct fg_tasks *tasks, struct fg_process *process, pid_t tid)
{
    struct fg_thread *thread = fg_process_thread(process, tid);
    if (!thread) {
        thread = fg_allocate(1, FG_MAX(tasks->thread_size, sizeof(*thread)));
        thread->tid = tid;
        fg_map_put(&process->threads, (uint64_t)tid)->pointer = thread;
    }
    return thread;
}

static void destroy_thread(struct fg_thread *thread)
{
    free(thread->name);
    free(thread);
}

void fg_process_remove_thread(struct fg_process *process, struct fg_thread *thread)
{
    fg_map_remove(&process->threads, (uint64_t)thread->tid);
    destroy_thread(thread);
}

static void clear_process(const struct fg_tasks *tasks, struct fg_process *process)
{
    if (tasks->deinit_process)
        tasks->deinit_process(process);
    for (size_t index = 0; index < process->threads.entries.count; index++)
        destroy_thread(process->threads.entries.items[index].pointer);
    fg_map_deinit(&process->threads);
    fg_mappings_release(process->mappings);
    fg_maps_snapshot_deinit(&process->maps);
    pid_t pid = process->pid;
    memset(process, 0, FG_MAX(tasks->process_size, sizeof(*process)));
    process->pid = pid;
}

void fg_tasks_remove(struct fg_tasks *tasks, struct fg_process *process)
{
    fg_map_remove(&tasks->processes, (uint64_t)process->pid);
    clear_process(tasks, process);
    free(process);
}

void fg_tasks_deinit(struct fg_tasks *tasks)
{
    while (tasks->processes.entries.count > 0)
        fg_tasks_remove(tasks, FG_ARRAY_LAST(&tasks->processes.entries).pointer);
    fg_map_deinit(&tasks->processes);
    FG_ARRAY_FREE(&tasks->provisional);
}

struct fg_process *fg_tasks_process(struct fg_tasks *tasks, pid_t pid)
{
    struct fg_process *process = fg_tasks_find(tasks, pid);
    if (process)
        return process;
    FG_ARRAY_PUSH(&tasks->provisional, pid);
    return fg_tasks_add(tasks, pid);
}

bool fg_thread_set_name(struct fg_thread *thread, const char *name)
{
    if (name && thread->name ? strcmp(name, thread->name) == 0 : name == thread->name)
        return false;
    free(thread->name);
    thread->name = name ? fg_duplicate(name) : NULL;
    return true;
}

const char *fg_tasks_thread_name(const struct fg_tasks *tasks, pid_t pid, pid_t tid)
{
    const struct fg_process *process = fg_tasks_find(tasks, pid);
    const struct fg_thread *thread = process ? fg_process_thread(process, tid) : NULL;
    return thread && thread->name ? thread->name : "";
}

void fg_tasks_add_mapping(struct fg_tasks *tasks, pid_t pid, struct fg_mapping mapping)
{
    struct fg_process *process = fg_tasks_add(tasks, pid);
    if (process->threads.entries.count == 0)
        fg_tasks_add_thread(tasks, process, pid);
    fg_mappings_add(&process->mappings, mapping);
}

static void apply_fork(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *parent = fg_tasks_process(tasks, event->parent.pid);
    struct fg_process *child = fg_tasks_add(tasks, event->pid);
    if (child == parent) {
        fg_tasks_add_thread(tasks, parent, event->parent.tid);
    } else {
        /* The pid may have had an owner whose exit was lost. */
        clear_process(tasks, child);
        child->is_unverified = event->is_unverified;
        child->mappings = fg_mappings_share(parent->mappings);
        for (size_t index = 0; index < parent->maps.regions.count; index++)
            if (parent->maps.regions.items[index].is_executable)
                FG_ARRAY_PUSH(&child->maps.regions, parent->maps.regions.items[index]);
    }
    fg_thread_set_name(fg_tasks_add_thread(tasks, child, event->tid),
                       fg_tasks_thread_name(tasks, event->parent.pid, event->parent.tid));
}

static void apply_exec(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *process = fg_tasks_add(tasks, event->pid);
    clear_process(tasks, process);
    process->is_unverified = event->is_unverified;
    fg_thread_set_name(fg_tasks_add_thread(tasks, process, event->pid), event->name);
}

static void apply_name(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *process = fg_tasks_add(tasks, event->pid);
    fg_thread_set_name(fg_tasks_add_thread(tasks, process, event->tid), event->name);
}

static void remove_if_threadless(struct fg_tasks *tasks, struct fg_process *process)
{
    if (process && process->threads.entries.count == 0)
        fg_tasks_remove(tasks, process);
}

static void apply_exit(struct fg_tasks *tasks, const struct fg_event *event)
{
    struct fg_process *process = fg_tasks_find(tasks, event->pid);
    struct fg_thread *thread = process ? fg_process_thread(process, event->tid) : NULL;
    if (thread)
        fg_process_remove_thread(process, thread);
    remove_if_threadless(tasks, process);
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
    /* No exit event will come for these. */
    while (tasks->provisional.count > 0)
        remove_if_threadless(
            tasks, fg_tasks_find(tasks, tasks->provisional.items[--tasks->provisional.count]));
}
