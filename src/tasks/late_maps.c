/* Compares a reading of the maps file with the code that is known, when it is taken and again when
 * it is applied. */
#include "fg/tasks/late_maps.h"

#include "fg/tasks/synthesize.h"

/* A process can report any number of ranges. Beyond this many, code is known from the file alone.
 */
#define MOST_RANGES 16384

/* These mappings have no module, so their bias is free to mark a range that has been unloaded. */
#define UNLOADED 1

struct comparison {
    struct fg_late_maps *late;
    struct fg_process *process;
    struct fg_queue *queue;
    uint64_t pc;
};

void fg_late_maps_deinit(struct fg_late_maps *late)
{
    fg_buffer_deinit(&late->held);
    fg_mappings_release(late->recent);
    *late = (struct fg_late_maps){0};
}

/* A region that newer code overlaps is pushed again if a later reading still shows it. */
static void forget_regions(struct fg_maps_snapshot *maps, const struct fg_mappings *newer)
{
    size_t kept = 0;
    for (size_t index = 0; index < maps->regions.count; index++) {
        struct fg_region region = maps->regions.items[index];
        if (!fg_mappings_overlap(newer, region.start, region.end))
            maps->regions.items[kept++] = region;
    }
    maps->regions.count = kept;
}

static void note(struct fg_late_maps *late, struct fg_process *process, struct fg_mapping range)
{
    if (fg_mappings_count(process->mappings) >= MOST_RANGES ||
        fg_mappings_count(late->recent) >= MOST_RANGES)
        return;
    fg_mappings_add(&process->mappings, range);
    if (late->held.count > 0)
        fg_mappings_add(&late->recent, range);
}

void fg_late_maps_note(struct fg_late_maps *late, struct fg_process *process, uint64_t start,
                       uint64_t end)
{
    note(late, process, (struct fg_mapping){start, end});
}

void fg_late_maps_note_unload(struct fg_late_maps *late, struct fg_process *process, uint64_t start,
                              uint64_t end)
{
    note(late, process, (struct fg_mapping){start, end, UNLOADED});
}

bool fg_late_maps_knows(const struct fg_process *process, uint64_t address)
{
    const struct fg_region *region = fg_maps_snapshot_find(&process->maps, address);
    const struct fg_mapping *noted = fg_process_mapping(process, address);
    return noted ? noted->bias != UNLOADED : region && region->is_executable;
}

static bool overlaps_known_code(const struct fg_process *process, uint64_t start, uint64_t end)
{
    if (fg_late_maps_knows(process, start) || fg_mappings_overlap(process->mappings, start, end))
        return true;
    const struct fg_maps_snapshot *maps = &process->maps;
    for (size_t index = FG_ARRAY_RANK(&maps->regions, start, start);
         index < maps->regions.count && maps->regions.items[index].start < end; index++)
        if (maps->regions.items[index].is_executable)
            return true;
    return false;
}

static void push_if_unknown(void *context, struct fg_event *event)
{
    const struct comparison *comparison = context;
    uint64_t start = event->map.start;
    uint64_t end = start + event->map.length;
    bool has_pc = comparison->pc >= start && comparison->pc < end;
    if (!has_pc && overlaps_known_code(comparison->process, start, end))
        return;
    fg_queue_push(comparison->queue, event);
    fg_late_maps_note(comparison->late, comparison->process, start, end);
}

void fg_late_maps_take(struct fg_late_maps *late, struct fg_process *process,
                       const struct fg_maps_reading *reading, struct fg_queue *queue)
{
    struct fg_event model = {FG_EVENT_MAP, reading->time, process->pid, process->pid};
    struct fg_maps_snapshot empty = {0};
    fg_synthesize_maps_from(&empty, reading->text, &model, push_if_unknown,
                            &(struct comparison){late, process, queue, reading->pc});
    fg_maps_snapshot_deinit(&empty);
    if (late->held.count == 0) {
        fg_buffer_add(&late->held, reading->text);
        late->held_round = reading->round;
    }
}

bool fg_late_maps_is_due(const struct fg_late_maps *late, uint64_t round)
{
    return late->held.count > 0 && late->held_round < round;
}

static void push_unless_outdated(void *context, struct fg_event *event)
{
    const struct comparison *comparison = context;
    if (!fg_mappings_overlap(comparison->late->recent, event->map.start,
                             event->map.start + event->map.length))
        fg_queue_push(comparison->queue, event);
}

void fg_late_maps_apply(struct fg_late_maps *late, struct fg_process *process, uint64_t round,
                        struct fg_queue *queue)
{
    struct fg_event model = {FG_EVENT_MAP, round, process->pid, process->pid};
    forget_regions(&process->maps, process->mappings);
    fg_synthesize_maps_from(&process->maps, fg_buffer_span(&late->held), &model,
                            push_unless_outdated, &(struct comparison){late, process, queue});
    fg_mappings_release(process->mappings);
    process->mappings = fg_mappings_share(late->recent);
    fg_late_maps_deinit(late);
}
