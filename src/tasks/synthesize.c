/* Synthesizes events from /proc, as perf does for processes that are already running. A source's
 * table records what it has pushed, so each mapping and each process is sent once. */
#include "fg/tasks/synthesize.h"

#include <errno.h>
#include <fcntl.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"

/* Freeing a large address space takes some tenths of a second. */
#define EXIT_PERIOD FG_SECOND

/* The path is left out, since a file that is renamed or deleted is still the same one. */
static struct fg_region region_of(const struct fg_maps_line *line)
{
    const uint64_t key[] = {line->file_offset, line->device, line->inode};
    return (struct fg_region){line->start, line->end,
                              fg_hash_span((struct fg_span){(const char *)key, sizeof(key)}),
                              line->is_executable};
}

static bool is_known(const struct fg_maps_snapshot *snapshot, const struct fg_region *region)
{
    const struct fg_region *old = fg_maps_snapshot_find(snapshot, region->start);
    return old && old->is_executable && old->start == region->start && old->end == region->end &&
           old->identity == region->identity;
}

void fg_synthesize_maps_from(struct fg_maps_snapshot *snapshot, struct fg_span maps,
                             const struct fg_event *model, fg_map_handler *handle, void *context)
{
    struct fg_maps_snapshot fresh = {0};
    for (struct fg_maps_line line; fg_maps_next(&maps, &line);) {
        /* The file is read in pieces, so a mapping that changed meanwhile can appear twice. */
        if (fresh.regions.count > 0 && line.start < FG_ARRAY_LAST(&fresh.regions).end)
            continue;
        struct fg_region region = region_of(&line);
        FG_ARRAY_PUSH(&fresh.regions, region);
        if (!region.is_executable || is_known(snapshot, &region))
            continue;
        FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(line.path));
        struct fg_event event = {FG_EVENT_MAP, model->time, model->pid, model->tid};
        event.map =
            (struct fg_map_event){line.start, line.end - line.start, line.file_offset, line.device,
                                  line.inode, .path = path};
        event.is_unverified = model->is_unverified;
        handle(context, &event);
    }
    fg_maps_snapshot_deinit(snapshot);
    *snapshot = fresh;
}

static void push_mapping(void *queue, struct fg_event *event)
{
    fg_queue_push(queue, event);
}

bool fg_read_maps(pid_t pid, pid_t tid, struct fg_buffer *maps)
{
    if (!fg_proc_read(pid, tid, "maps", maps))
        return false;
    if (maps->count == 0)
        errno = ESRCH;
    return maps->count > 0;
}

bool fg_synthesize_maps(struct fg_process *process, pid_t tid, uint64_t time,
                        struct fg_queue *queue)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (!fg_read_maps(process->pid, tid, &maps))
        return false;
    struct fg_event model = {FG_EVENT_MAP, time, process->pid, process->pid};
    fg_synthesize_maps_from(&process->maps, fg_buffer_span(&maps), &model, push_mapping, queue);
    return true;
}

bool fg_may_have_new_code(const struct fg_process *process, pid_t tid)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/maps", process->pid, tid);
    FG_AUTO_CLOSE int maps = open(path, O_RDONLY | O_CLOEXEC);
    for (struct fg_maps_line line = {0}; fg_maps_query_code(maps, line.end, &line);) {
        struct fg_region region = region_of(&line);
        if (!is_known(&process->maps, &region))
            return true;
    }
    return errno != ENOENT;
}

void fg_synthesize_exec(struct fg_process *process, const char *name, uint64_t time,
                        struct fg_queue *queue)
{
    fg_queue_push(
        queue, &(struct fg_event){FG_EVENT_EXEC, time, process->pid, process->pid, .name = name});
    fg_maps_snapshot_deinit(&process->maps);
    for (size_t index = 0; index < process->threads.entries.count; index++)
        fg_thread_set_name(process->threads.entries.items[index].pointer, NULL);
}

/* Returns a thread that is alive, or 0. A leader that has exited is still listed. */
static pid_t synthesize_threads(struct fg_process *process, struct fg_queue *queue)
{
    pid_t pid = process->pid;
    struct fg_task_stat stat;
    if (!fg_task_stat_read(pid, pid, &stat))
        return 0;
    fg_synthesize_exec(process, stat.name, 0, queue);
    pid_t alive = stat.state == 'Z' ? 0 : pid;

    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    for (size_t index = 0; index < threads.count; index++) {
        pid_t tid = threads.items[index];
        if (tid == pid || !fg_task_stat_read(pid, tid, &stat))
            continue;
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_NAME, 0, pid, tid, .name = stat.name});
        alive = alive ? alive : tid;
    }
    FG_ARRAY_FREE(&threads);
    return alive;
}

/* These events have the time 0, which the queue raises to that of the previous event. The listed
 * threads are not added to the table: they may be outside the scope, so that no exit is seen. */
void fg_synthesizer_add_process(struct fg_synthesizer *synthesizer, pid_t pid,
                                struct fg_queue *queue)
{
    if (pid < 0 || fg_tasks_find(&synthesizer->tasks, pid))
        return;
    struct fg_process *process = fg_tasks_add(&synthesizer->tasks, pid);
    fg_tasks_add_thread(&synthesizer->tasks, process, pid);
    /* The kernel reports pid 0 for every process outside our pid namespace. */
    if (pid == 0) {
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_NAME, .name = "[other-namespace]"});
        return;
    }
    /* A kernel thread has a name and no mappings; a process that has exited has neither. */
    pid_t alive = synthesize_threads(process, queue);
    if (alive != 0)
        fg_synthesize_maps(process, alive, 0, queue);
    /* The kernel reports later mappings, so the snapshot is not needed again. */
    fg_maps_snapshot_deinit(&process->maps);
    /* No exit record will come for a leader that has exited already. This follows the map events,
     * which would add the leader again. */
    if (alive != pid)
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_EXIT, 0, pid, pid});
}

static void push_exit(struct fg_synthesizer *synthesizer, pid_t pid, pid_t tid,
                      struct fg_queue *queue)
{
    struct fg_event event = {FG_EVENT_EXIT, 0, pid, tid};
    fg_tasks_apply(&synthesizer->tasks, &event);
    fg_queue_push(queue, &event);
}

/* A delayed exit must precede the reuse of its tid. */
static void flush_exit(struct fg_synthesizer *synthesizer, pid_t tid, struct fg_queue *queue)
{
    for (size_t index = 0; index < FG_COUNT(synthesizer->exits); index++) {
        const struct fg_map_entry *delayed = fg_map_find(&synthesizer->exits[index], (uint64_t)tid);
        if (delayed) {
            push_exit(synthesizer, (pid_t)delayed->number, tid, queue);
            fg_map_remove(&synthesizer->exits[index], (uint64_t)tid);
        }
    }
}

void fg_synthesizer_push(struct fg_synthesizer *synthesizer, const struct fg_event *event,
                         struct fg_queue *queue)
{
    struct fg_tasks *tasks = &synthesizer->tasks;
    /* Processes that share the pid 0 cannot share mappings. */
    if (event->kind != FG_EVENT_SAMPLE && event->pid <= 0)
        return;
    if (event->kind == FG_EVENT_EXIT) {
        if (synthesizer->delays_exits)
            fg_map_put(&synthesizer->exits[0], (uint64_t)event->tid)->number = (uint64_t)event->pid;
        else
            push_exit(synthesizer, event->pid, event->tid, queue);
        return;
    }
    if (event->kind == FG_EVENT_FORK)
        fg_synthesizer_add_process(synthesizer, event->parent.pid, queue);
    if (event->kind == FG_EVENT_FORK || event->kind == FG_EVENT_EXEC) {
        flush_exit(synthesizer, event->tid, queue);
        if (event->tid == event->pid)
            fg_tasks_apply(tasks, event);
    }
    fg_synthesizer_add_process(synthesizer, event->pid, queue);
    /* The thread keeps its process in the table after the leader exits. To synthesize the process
     * again would replace the names and mappings that queued samples need with what /proc has now.
     */
    if (event->pid > 0 && event->tid > 0)
        fg_tasks_add_thread(tasks, fg_tasks_find(tasks, event->pid), event->tid);
    fg_queue_push(queue, event);
}

static void end_period(struct fg_synthesizer *synthesizer, struct fg_queue *queue)
{
    struct fg_map *older = &synthesizer->exits[1];
    for (size_t index = 0; index < older->entries.count; index++) {
        struct fg_map_entry delayed = older->entries.items[index];
        push_exit(synthesizer, (pid_t)delayed.number, (pid_t)delayed.key, queue);
    }
    fg_map_deinit(older);
    *older = synthesizer->exits[0];
    synthesizer->exits[0] = (struct fg_map){0};
}

void fg_synthesizer_flush_exits(struct fg_synthesizer *synthesizer, uint64_t now,
                                struct fg_queue *queue)
{
    if (now < synthesizer->period_end)
        return;
    end_period(synthesizer, queue);
    if (now == UINT64_MAX)
        end_period(synthesizer, queue);
    else
        synthesizer->period_end = now + EXIT_PERIOD;
}

void fg_synthesizer_deinit(struct fg_synthesizer *synthesizer)
{
    fg_tasks_deinit(&synthesizer->tasks);
    for (size_t index = 0; index < FG_COUNT(synthesizer->exits); index++)
        fg_map_deinit(&synthesizer->exits[index]);
}
