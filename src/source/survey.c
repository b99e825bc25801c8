#include "survey.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "fg/base/number.h"
#include "fg/base/table.h"
#include "fg/source/generated.h"
#include "procfs.h"

void fg_survey_deinit(struct fg_survey *survey)
{
    FG_ARRAY_FREE(&survey->regions);
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". Leaves the path in `row`. */
static bool parse_row(struct fg_span *row, struct fg_region *region, struct fg_map_event *map)
{
    struct fg_span range = fg_span_word(row);
    struct fg_span permissions = fg_span_word(row);
    struct fg_span offset = fg_span_word(row);
    struct fg_span device = fg_span_word(row);
    uint64_t major_number;
    uint64_t minor_number;
    if (!fg_parse_hex(fg_span_split(&range, '-'), &region->start) ||
        !fg_parse_hex(range, &region->end) || region->end <= region->start ||
        !fg_parse_hex(offset, &map->file_offset) ||
        !fg_parse_hex(fg_span_split(&device, ':'), &major_number) ||
        !fg_parse_hex(device, &minor_number) || !fg_parse_decimal(fg_span_word(row), &map->inode))
        return false;
    while (fg_span_starts_with(*row, " "))
        *row = fg_span_drop(*row, 1);
    map->start = region->start;
    map->length = region->end - region->start;
    map->device = makedev(major_number, minor_number);
    region->is_executable = fg_span_find(permissions, "x") != NULL;
    /* The path is left out, since a file that is renamed or deleted is still the same one. */
    const uint64_t key[] = {map->file_offset, map->device, map->inode};
    region->identity = fg_hash_span((struct fg_span){(const char *)key, sizeof(key)});
    return true;
}

static bool is_known(const struct fg_survey *survey, const struct fg_region *region)
{
    const struct fg_region *old = fg_survey_find(survey, region->start);
    return old && old->is_executable && old->start == region->start && old->end == region->end &&
           old->identity == region->identity;
}

void fg_survey_compare(struct fg_survey *survey, struct fg_span maps, const struct fg_event *model,
                       fg_map_taker *take, void *context)
{
    struct fg_survey fresh = {0};
    while (maps.length > 0) {
        struct fg_span row = fg_span_split(&maps, '\n');
        struct fg_region region;
        struct fg_event event = {FG_EVENT_MAP, model->time, model->pid,
                                 model->tid,   .map = {0},  .is_hearsay = model->is_hearsay};
        /* The file is read in pieces, so a mapping that changed meanwhile can appear twice. */
        if (!parse_row(&row, &region, &event.map) ||
            (fresh.regions.count > 0 && region.start < FG_ARRAY_LAST(&fresh.regions).end))
            continue;
        FG_ARRAY_PUSH(&fresh.regions, region);
        if (region.is_executable && !is_known(survey, &region)) {
            FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(row));
            event.map.path = path;
            take(context, &event);
        }
    }
    fg_survey_deinit(survey);
    *survey = fresh;
}

static void push_mapping(void *queue, struct fg_event *event)
{
    fg_queue_push(queue, event);
}

void fg_survey_take(struct fg_survey *survey, struct fg_span maps, pid_t pid, uint64_t time,
                    struct fg_queue *queue)
{
    fg_survey_compare(survey, maps, &(struct fg_event){FG_EVENT_MAP, time, pid, pid}, push_mapping,
                      queue);
}

static bool read_maps(pid_t pid, pid_t tid, struct fg_buffer *maps)
{
    if (!fg_proc_read(pid, tid, "maps", maps))
        return false;
    errno = ESRCH;
    return maps->count > 0;
}

bool fg_survey_refresh(struct fg_survey *survey, pid_t pid, pid_t tid, uint64_t time,
                       struct fg_queue *queue)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (!read_maps(pid, tid, &maps))
        return false;
    fg_survey_take(survey, fg_buffer_span(&maps), pid, time, queue);
    return true;
}

bool fg_find_generated_code(const struct fg_event *sample, uint64_t address, struct fg_event *map)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (sample->is_hearsay || !read_maps(sample->pid, sample->tid, &maps))
        return false;
    *map = (struct fg_event){FG_EVENT_MAP, sample->time, sample->pid, sample->tid, .map.path = ""};
    for (struct fg_span rest = fg_buffer_span(&maps); rest.length > 0;) {
        struct fg_span row = fg_span_split(&rest, '\n');
        struct fg_region region;
        if (parse_row(&row, &region, &map->map) && region.start <= address && address < region.end)
            return region.is_executable && row.length == 0;
    }
    return false;
}

const struct fg_region *fg_survey_find(const struct fg_survey *survey, uint64_t address)
{
    size_t rank = FG_ARRAY_RANK(&survey->regions, start, address);
    const struct fg_region *region = rank > 0 ? &survey->regions.items[rank - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

/* Returns a thread that is alive, or 0. A main thread that has exited is still listed. */
static pid_t announce_threads(pid_t pid, uint64_t time, struct fg_queue *queue)
{
    struct fg_thread_stat stat;
    if (!fg_thread_stat_read(pid, pid, &stat))
        return 0;
    struct fg_event event = {FG_EVENT_EXEC, time, pid, pid, .name = stat.name};
    fg_queue_push(queue, &event);
    pid_t alive = stat.state == 'Z' ? 0 : pid;

    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    event.kind = FG_EVENT_NAME;
    for (size_t index = 0; index < threads.count; index++) {
        event.tid = threads.items[index];
        if (event.tid == pid || !fg_thread_stat_read(pid, event.tid, &stat))
            continue;
        fg_queue_push(queue, &event);
        alive = alive ? alive : event.tid;
    }
    FG_ARRAY_FREE(&threads);
    return alive;
}

bool fg_survey_announce(struct fg_survey *survey, pid_t pid, uint64_t time, struct fg_queue *queue)
{
    fg_survey_deinit(survey);
    pid_t alive = announce_threads(pid, time, queue);
    errno = ESRCH;
    bool is_read = alive != 0 && fg_survey_refresh(survey, pid, alive, time, queue);
    /* No exit will be seen of a main thread that is already gone. Mappings come first, since they
     * would bring it back. */
    if (alive != pid) {
        int number = errno;
        fg_queue_push(queue, &(struct fg_event){FG_EVENT_EXIT, time, pid, pid});
        errno = number;
    }
    return is_read;
}
