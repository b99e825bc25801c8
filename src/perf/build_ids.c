/* A program that is built again during a recording keeps its path, and gets another inode. Only the
 * later one is given the listed id. */
#include "build_ids.h"

#define HAS_SIZE (1 << 15)

/* Its mapping is named with the symbol that it starts at, after this. */
#define KERNEL "[kernel.kallsyms]"

void fg_build_ids_deinit(struct fg_build_ids *ids)
{
    fg_strings_deinit(&ids->paths);
    fg_strings_deinit(&ids->places);
    FG_ARRAY_FREE(&ids->listed);
    FG_ARRAY_FREE(&ids->last_files);
}

/* perf lists the kernel under the path of its vmlinux, if it has found one. */
static bool is_kernel(uint16_t mode, struct fg_span path)
{
    return mode == PERF_RECORD_MISC_KERNEL && !fg_span_starts_with(path, "[") &&
           !fg_span_find(fg_span_base_name(path), ".ko") && fg_span_find(path, "vmlinu");
}

bool fg_build_ids_add(struct fg_build_ids *ids, const struct fg_perf_record *record,
                      struct fg_map_event *file)
{
    struct {
        pid_t pid;
        char id[FG_BUILD_ID_SIZE];
        uint8_t size, reserved[3];
    } fields;
    uint16_t mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record->body.length < sizeof(fields) || fg_perf_is_of_guest(mode))
        return false;
    memcpy(&fields, record->body.bytes, sizeof(fields));
    size_t size = record->header.misc & HAS_SIZE ? fields.size : sizeof(fields.id);
    struct fg_build_id id =
        fg_build_id_of((struct fg_span){fields.id, FG_MIN(size, sizeof(fields.id))});
    struct fg_span rest = fg_span_drop(record->body, sizeof(fields));
    struct fg_span path = fg_span_split(&rest, '\0');
    if (id.size == 0)
        return false;

    uint32_t index =
        fg_strings_intern(&ids->paths, is_kernel(mode, path) ? fg_span_of(KERNEL) : path);
    if (index < ids->listed.count) {
        ids->listed.items[index].is_ambiguous |=
            !fg_build_id_equals(ids->listed.items[index].id, id);
        return false;
    }
    FG_ARRAY_PUSH(&ids->listed, {id});
    file->path = fg_strings_get(&ids->paths, index).bytes;
    file->build_id = id;
    return true;
}

static void add_place(struct fg_buffer *place, const struct fg_map_event *map)
{
    fg_buffer_add(place, (struct fg_span){(const char *)&map->device, sizeof(map->device)});
    fg_buffer_add_text(place, map->path);
}

void fg_build_ids_note(struct fg_build_ids *ids, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    uint32_t index;
    if (map->inode == 0 || !fg_strings_find(&ids->paths, fg_span_of(map->path), &index))
        return;
    FG_AUTO_BUFFER struct fg_buffer place = {0};
    add_place(&place, map);
    index = fg_strings_intern(&ids->places, fg_buffer_span(&place));
    FG_ARRAY_EXTEND(&ids->last_files, (size_t)index + 1);
    if (event->time >= ids->last_files.items[index].time)
        ids->last_files.items[index] =
            (struct fg_last_file){event->time, map->inode, map->generation};
}

/* The mappings that perf reads from /proc have no generation. */
static bool was_replaced(const struct fg_build_ids *ids, const struct fg_map_event *map)
{
    FG_AUTO_BUFFER struct fg_buffer place = {0};
    add_place(&place, map);
    uint32_t index;
    if (!fg_strings_find(&ids->places, fg_buffer_span(&place), &index))
        return false;
    struct fg_last_file last = ids->last_files.items[index];
    return last.inode != map->inode ||
           (last.generation != 0 && map->generation != 0 && last.generation != map->generation);
}

struct fg_build_id fg_build_ids_find(const struct fg_build_ids *ids, const struct fg_map_event *map)
{
    struct fg_span path = fg_span_of(map->path);
    uint32_t index;
    if (!fg_strings_find(&ids->paths, fg_span_starts_with(path, KERNEL) ? fg_span_of(KERNEL) : path,
                         &index) ||
        ids->listed.items[index].is_ambiguous || was_replaced(ids, map))
        return (struct fg_build_id){0};
    return ids->listed.items[index].id;
}
