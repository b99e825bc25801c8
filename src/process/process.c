#include "fg/process/process.h"

#include "fg/base/map.h"
#include "mappings.h"
#include "modules.h"

struct fg_process {
    pid_t pid;
    bool is_hearsay;
    struct fg_map threads; /* the name of each, or NULL, by tid */
    struct fg_mappings *mappings;
};

struct fg_processes {
    struct fg_map by_pid;
    struct fg_modules modules;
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

static void remove_process(struct fg_processes *processes, struct fg_process *process)
{
    fg_map_remove(&processes->by_pid, (uint64_t)process->pid);
    clear_process(process);
    free(process);
}

struct fg_processes *fg_processes_create(void)
{
    fg_images_prepare();
    return FG_NEW(struct fg_processes);
}

void fg_processes_destroy(struct fg_processes *processes)
{
    if (!processes)
        return;
    while (processes->by_pid.entries.count > 0)
        remove_process(processes, FG_ARRAY_LAST(&processes->by_pid.entries).pointer);
    fg_map_deinit(&processes->by_pid);
    fg_modules_deinit(&processes->modules);
    FG_ARRAY_FREE(&processes->strays);
    free(processes);
}

void fg_processes_allow_downloads(struct fg_processes *processes, const struct fg_log *log)
{
    processes->modules.downloads = fg_downloads_create(log);
}

struct fg_process *fg_processes_get(struct fg_processes *processes, pid_t pid)
{
    struct fg_process *process = fg_map_pointer(&processes->by_pid, (uint64_t)pid);
    if (!process) {
        process = FG_NEW(struct fg_process);
        process->pid = pid;
        fg_map_put(&processes->by_pid, (uint64_t)pid)->pointer = process;
        FG_ARRAY_PUSH(&processes->strays, pid);
    }
    return process;
}

static void remove_if_threadless(struct fg_processes *processes, pid_t pid)
{
    struct fg_process *process = fg_map_pointer(&processes->by_pid, (uint64_t)pid);
    if (process && process->threads.entries.count == 0)
        remove_process(processes, process);
}

static void name_thread(struct fg_process *process, pid_t tid, const char *name)
{
    char *copy = fg_duplicate(name);
    struct fg_map_entry *thread = fg_map_put(&process->threads, (uint64_t)tid);
    free(thread->pointer);
    thread->pointer = copy;
}

static void apply_map(struct fg_processes *processes, const struct fg_event *event)
{
    struct fg_process *process = fg_processes_get(processes, event->pid);
    if (process->threads.entries.count == 0)
        fg_map_put(&process->threads, (uint64_t)event->pid);
    fg_mappings_add(&process->mappings, fg_modules_map(&processes->modules, event));
}

static void apply_fork(struct fg_processes *processes, const struct fg_event *event)
{
    struct fg_process *parent = fg_processes_get(processes, event->parent.pid);
    struct fg_process *child = fg_processes_get(processes, event->pid);
    if (child == parent) {
        fg_map_put(&parent->threads, (uint64_t)event->parent.tid);
    } else {
        /* The pid may have had an owner whose exit was lost. */
        clear_process(child);
        child->is_hearsay = event->is_hearsay;
        child->mappings = fg_mappings_share(parent->mappings);
    }
    name_thread(child, event->tid,
                fg_processes_thread_name(processes, event->parent.pid, event->parent.tid));
}

static void apply_exec(struct fg_processes *processes, const struct fg_event *event)
{
    struct fg_process *process = fg_processes_get(processes, event->pid);
    clear_process(process);
    process->is_hearsay = event->is_hearsay;
    /* Whichever thread called exec, it is the leader now. */
    name_thread(process, event->pid, event->name);
}

static void apply_name(struct fg_processes *processes, const struct fg_event *event)
{
    name_thread(fg_processes_get(processes, event->pid), event->tid, event->name);
}

static void apply_exit(struct fg_processes *processes, const struct fg_event *event)
{
    struct fg_process *process = fg_processes_get(processes, event->pid);
    struct fg_map_entry *thread = fg_map_find(&process->threads, (uint64_t)event->tid);
    if (thread) {
        free(thread->pointer);
        fg_map_remove(&process->threads, (uint64_t)event->tid);
    }
    remove_if_threadless(processes, event->pid);
}

void fg_processes_apply(struct fg_processes *processes, const struct fg_event *event)
{
    static void (*const actions[])(struct fg_processes *, const struct fg_event *) = {
        [FG_EVENT_MAP] = apply_map,   [FG_EVENT_FORK] = apply_fork, [FG_EVENT_EXEC] = apply_exec,
        [FG_EVENT_NAME] = apply_name, [FG_EVENT_EXIT] = apply_exit,
    };
    if (event->kind < FG_COUNT(actions) && actions[event->kind])
        actions[event->kind](processes, event);
    while (processes->strays.count > 0)
        remove_if_threadless(processes, processes->strays.items[--processes->strays.count]);
}

const char *fg_processes_thread_name(struct fg_processes *processes, pid_t pid, pid_t tid)
{
    const struct fg_process *process = fg_map_pointer(&processes->by_pid, (uint64_t)pid);
    const char *name = process ? fg_map_pointer(&process->threads, (uint64_t)tid) : NULL;
    return name ? name : "";
}

size_t fg_processes_count(const struct fg_processes *processes)
{
    return processes->by_pid.entries.count;
}

pid_t fg_process_pid(const struct fg_process *process)
{
    return process->is_hearsay ? 0 : process->pid;
}

const struct fg_mapping *fg_process_mapping(struct fg_process *process, uint64_t address)
{
    return fg_mappings_find(process->mappings, address);
}
