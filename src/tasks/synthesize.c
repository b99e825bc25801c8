#include "fg/tasks/synthesize.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "fg/base/number.h"
#include "fg/base/table.h"
#include "fg/os/procfs.h"

void fg_maps_snapshot_deinit(struct fg_maps_snapshot *survey)
{
    FG_ARRAY_FREE(&survey->regions);
}

static bool is_known(const struct fg_maps_snapshot *survey, const struct fg_region *region)
{
    const struct fg_region *old = fg_maps_snapshot_find(survey, region->start);
    return old && old->is_executable && old->start == region->start && old->end == region->end &&
           old->identity == region->identity;
}

void fg_maps_snapshot_compare(struct fg_maps_snapshot *survey, struct fg_span maps,
                              const struct fg_event *model, fg_map_taker *take, void *context)
{
    struct fg_maps_snapshot fresh = {0};
    for (struct fg_maps_line line; fg_maps_next(&maps, &line);) {
        /* The file is read in pieces, so a mapping that changed meanwhile can appear twice. */
        if (fresh.regions.count > 0 && line.start < FG_ARRAY_LAST(&fresh.regions).end)
            continue;
        /* The path is left out, since a file that is renamed or deleted is still the same one. */
        const uint64_t key[] = {line.file_offset, line.device, line.inode};
        struct fg_region region = {line.start, line.end,
                                   fg_hash_span((struct fg_span){(const char *)key, sizeof(key)}),
                                   line.is_executable};
        FG_ARRAY_PUSH(&fresh.regions, region);
        if (!region.is_executable || is_known(survey, &region))
            continue;
        FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(line.path));
        struct fg_event event = {FG_EVENT_MAP, model->time, model->pid, model->tid};
        event.map =
            (struct fg_map_event){line.start, line.end - line.start, line.file_offset, line.device,
                                  line.inode, .path = path};
        event.is_unverified = model->is_unverified;
        take(context, &event);
    }
    fg_maps_snapshot_deinit(survey);
    *survey = fresh;
}

static void push_mapping(void *queue, struct fg_event *event)
{
    fg_queue_push(queue, event);
}

void fg_synthesize_maps(struct fg_maps_snapshot *survey, struct fg_span maps, pid_t pid,
                        uint64_t time, struct fg_queue *queue)
{
    fg_maps_snapshot_compare(survey, maps, &(struct fg_event){FG_EVENT_MAP, time, pid, pid},
                             push_mapping, queue);
}

static bool read_maps(pid_t pid, pid_t tid, struct fg_buffer *maps)
{
    if (!fg_proc_read(pid, tid, "maps", maps))
        return false;
    errno = ESRCH;
    return maps->count > 0;
}

bool fg_maps_snapshot_refresh(struct fg_maps_snapshot *survey, pid_t pid, pid_t tid, uint64_t time,
                              struct fg_queue *queue)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (!read_maps(pid, tid, &maps))
        return false;
    fg_synthesize_maps(survey, fg_buffer_span(&maps), pid, time, queue);
    return true;
}

const struct fg_region *fg_maps_snapshot_find(const struct fg_maps_snapshot *survey,
                                              uint64_t address)
{
    size_t rank = FG_ARRAY_RANK(&survey->regions, start, address);
    const struct fg_region *region = rank > 0 ? &survey->regions.items[rank - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

/* Returns a thread that is alive, or 0. A main thread that has exited is still listed. */
static pid_t announce_threads(pid_t pid, uint64_t time, struct fg_queue *queue)
{
    struct fg_task_stat stat;
    if (!fg_task_stat_read(pid, pid, &stat))
        return 0;
    struct fg_event event = {FG_EVENT_EXEC, time, pid, pid, .name = stat.name};
    fg_queue_push(queue, &event);
    pid_t alive = stat.state == 'Z' ? 0 : pid;

    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    event.kind = FG_EVENT_NAME;
    for (size_t index = 0; index < threads.count; index++) {
        event.tid = threads.items[index];
        if (event.tid == pid || !fg_task_stat_read(pid, event.tid, &stat))
            continue;
        fg_queue_push(queue, &event);
        alive = alive ? alive : event.tid;
    }
    FG_ARRAY_FREE(&threads);
    return alive;
}

bool fg_synthesize_process(struct fg_maps_snapshot *survey, pid_t pid, uint64_t time,
                           struct fg_queue *queue)
{
    fg_maps_snapshot_deinit(survey);
    pid_t alive = announce_threads(pid, time, queue);
    errno = ESRCH;
    bool is_read = alive != 0 && fg_maps_snapshot_refresh(survey, pid, alive, time, queue);
    /* No exit will be seen of a main thread that is already gone. Mappings come first, since they
     * would bring it back. */
    if (alive != pid) {
        int number = errno;
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_EXIT, time, pid, pid});
        errno = number;
    }
    return is_read;
}
