/* node, HHVM, MySQL and PHP map anonymous memory over their own code and copy the code back;
 * libhugetlbfs maps a file of its own there. Which module's code belongs at such an address is
 * known from the mapping that was replaced. If that was never seen, as after attaching, it follows
 * from the module's data, which is still mapped just above, or from the program's entry point.
 *
 * The memory may as well be a JIT compiler's, where a library once was. So it is compared with the
 * file, and only the pages that match become the module's. The copy may be made after the mapping,
 * so the rest is compared again at the process's next samples. */
#include "remapped_text.h"

#include <elf.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "fg/os/remote.h"

#define PAGE_BYTES UINT64_C(4096)
#define CHUNK_SIZE (64 * PAGE_BYTES)

/* How long after it maps the memory a process may still copy its code there. */
#define COPY_TIMEOUT (5 * FG_SECOND)
#define MOST_POSSIBLE 256

/* Between a module's code and the next part of it that is mapped: two huge pages. */
#define LARGEST_GAP (UINT64_C(4) << 20)

void fg_remapped_text_deinit(struct fg_remapped_text *text)
{
    FG_ARRAY_FREE(&text->possible);
    FG_ARRAY_FREE(&text->files);
    fg_buffer_deinit(&text->maps);
}

/* How many bytes from `start` on are the same as `bytes`, in whole pages unless all are. */
static uint64_t matching_length(pid_t tid, uint64_t start, struct fg_span bytes)
{
    FG_AUTO_FREE char *copy = fg_reallocate(NULL, CHUNK_SIZE, 1);
    uint64_t length = 0;
    /* Memory that is no copy differs at once. */
    for (uint64_t limit = PAGE_BYTES; length < bytes.length; limit = CHUNK_SIZE) {
        uint64_t size = FG_MIN(limit - (start + length) % PAGE_BYTES, bytes.length - length);
        if (fg_read_remote(tid, start + length, copy, size) != (ssize_t)size)
            return length;
        for (uint64_t offset = 0, part; offset < size; offset += part, length += part) {
            part = FG_MIN(PAGE_BYTES - (start + length) % PAGE_BYTES, size - offset);
            if (memcmp(copy + offset, bytes.bytes + length, part) != 0)
                return length;
        }
    }
    return length;
}

/* Gives the module the pages at the start of `rest` that match, and takes them off it. */
static bool claim_start(struct fg_remapped_text *text, const struct fg_event *event,
                        struct fg_mapping *rest)
{
    struct fg_replay_file *replay = text->modules->replay;
    struct fg_span bytes = fg_module_bytes(rest->module, rest->start - rest->bias);
    bytes.length = FG_MIN(bytes.length, rest->end - rest->start);
    bool may_read = !fg_is_replaying(replay) && !event->is_unverified;
    struct fg_question question = {FG_ASK_COPIED_LENGTH, (uint64_t)event->pid, rest->start};
    uint64_t length = fg_replay_file_number(
        replay, question, may_read ? matching_length(event->tid, rest->start, bytes) : 0);
    struct fg_mapping copy = *rest;
    copy.end = rest->start += FG_MIN(length, bytes.length);
    if (copy.end > copy.start)
        fg_tasks_add_mapping(text->tasks, event->pid, copy);
    return copy.end > copy.start;
}

static void add_possible(struct fg_remapped_text *text, struct fg_possible_copy possible)
{
    if (possible.mapping.start < possible.mapping.end && text->possible.count < MOST_POSSIBLE)
        FG_ARRAY_PUSH(&text->possible, possible);
}

/* A page may differ for a breakpoint or a uprobe. The comparison goes on after one that follows a
 * match; `possible` is left with the last pages that did not match. */
static void compare(struct fg_remapped_text *text, const struct fg_event *event,
                    struct fg_possible_copy *possible)
{
    struct fg_mapping *rest = &possible->mapping;
    claim_start(text, event, rest);
    for (;;) {
        struct fg_possible_copy page = *possible;
        struct fg_mapping after = *rest;
        after.start = page.mapping.end = (rest->start | (PAGE_BYTES - 1)) + 1;
        if (after.start >= after.end || after.start == 0 || !claim_start(text, event, &after))
            return;
        add_possible(text, page);
        *rest = after;
    }
}

/* Adds the parts of the event's mapping where the module of `place`, with its bias, has code. */
static void add_overlaps(struct fg_remapped_text *text, const struct fg_event *event,
                         struct fg_mapping place)
{
    const struct fg_image *image = fg_module_image(place.module);
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        uint64_t start = segment->p_vaddr + place.bias;
        struct fg_possible_copy possible = {event->pid, place, event->time + COPY_TIMEOUT};
        possible.mapping.start = FG_MAX(start, event->map.start);
        possible.mapping.end =
            FG_MIN(start + segment->p_filesz, event->map.start + event->map.length);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            add_possible(text, possible);
    }
}

/* Drops what was possible where the event's mapping now is, and returns the last of that. */
static struct fg_mapping drop_overlaps(struct fg_remapped_text *text, const struct fg_event *event)
{
    struct fg_mapping dropped = {0};
    uint64_t start = event->map.start;
    uint64_t end = start + event->map.length;
    for (size_t index = text->possible.count; index-- > 0;) {
        struct fg_possible_copy old = text->possible.items[index];
        if (old.pid != event->pid || old.mapping.start >= end || old.mapping.end <= start)
            continue;
        dropped = old.mapping;
        text->possible.items[index] = text->possible.items[--text->possible.count];
        struct fg_possible_copy below = old;
        below.mapping.end = start;
        old.mapping.start = end;
        add_possible(text, below);
        add_possible(text, old);
    }
    return dropped;
}

static bool is_hugetlbfs_copy(struct fg_span path)
{
    return fg_span_starts_with(fg_span_base_name(path), "libhugetlbfs.tmp.");
}

static uint64_t read_entry_point(const struct fg_event *event)
{
    FG_AUTO_BUFFER struct fg_buffer vector = {0};
    fg_proc_read(event->pid, event->tid, "auxv", &vector);
    for (size_t offset = 0; offset + sizeof(Elf64_auxv_t) <= vector.count;) {
        Elf64_auxv_t entry;
        memcpy(&entry, vector.items + offset, sizeof(entry));
        if (entry.a_type == AT_ENTRY)
            return entry.a_un.a_val;
        offset += sizeof(entry);
    }
    return 0;
}

/* The events that are made from one reading of the maps file have one time. */
static void read_maps(struct fg_remapped_text *text, const struct fg_event *event)
{
    if (text->maps_pid == event->pid && text->maps_time == event->time)
        return;
    text->maps_pid = event->pid;
    text->maps_time = event->time;
    text->files.count = 0;
    text->entry_point = read_entry_point(event);
    if (!fg_proc_read(event->pid, event->tid, "maps", &text->maps))
        return;
    struct fg_span rest = fg_buffer_span(&text->maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);)
        if (line.inode != 0 && !fg_is_anonymous_memory(line.path) && !is_hugetlbfs_copy(line.path))
            FG_ARRAY_PUSH(&text->files, line);
}

/* A mapping that shows where a module is. With no length, it is the program's entry point. */
static char *find_landmark(struct fg_remapped_text *text, const struct fg_event *event,
                           struct fg_map_event *landmark)
{
    read_maps(text, event);
    uint64_t end = event->map.start + event->map.length;
    if (text->entry_point >= event->map.start && text->entry_point < end) {
        FG_AUTO_FREE char *link = fg_format("/proc/%d/exe", event->tid);
        char path[PATH_MAX];
        ssize_t length = readlink(link, path, sizeof(path));
        struct stat status;
        if (length <= 0 || stat(link, &status) != 0)
            return NULL;
        *landmark = (struct fg_map_event){text->entry_point, .device = status.st_dev,
                                          .inode = status.st_ino};
        return fg_format("%.*s", (int)length, path);
    }
    size_t rank = FG_ARRAY_RANK(&text->files, start, event->map.start);
    const struct fg_maps_line *line = rank < text->files.count ? &text->files.items[rank] : NULL;
    /* A file that is mapped from its start has nothing below. */
    if (!line || line->file_offset == 0 || line->start > end + LARGEST_GAP)
        return NULL;
    *landmark = (struct fg_map_event){line->start, line->end - line->start, line->file_offset,
                                      line->device, line->inode};
    return fg_format("%.*s", FG_SPAN_ARGUMENTS(line->path));
}

/* Segments can share a page of the file, so a mapping may fit several, each with its own bias. */
static void add_by_landmark(struct fg_remapped_text *text, const struct fg_event *event,
                            const struct fg_map_event *landmark, struct fg_module *module)
{
    const struct fg_image *image = fg_module_image(module);
    GElf_Ehdr header;
    if (landmark->length == 0 && gelf_getehdr(image->elf, &header)) {
        add_overlaps(text, event,
                     (struct fg_mapping){0, 0, landmark->start - header.e_entry, module});
        return;
    }
    uint64_t last_bias = 1; /* no bias is odd */
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        uint64_t bias =
            landmark->start - landmark->file_offset - (segment->p_vaddr - segment->p_offset);
        if (segment->p_type != PT_LOAD || bias == last_bias ||
            segment->p_offset >= landmark->file_offset + landmark->length ||
            segment->p_offset + segment->p_filesz <= landmark->file_offset)
            continue;
        add_overlaps(text, event, (struct fg_mapping){0, 0, bias, module});
        last_bias = bias;
    }
}

static void add_from_maps(struct fg_remapped_text *text, const struct fg_event *event)
{
    static const struct fg_field fields[] = {
        FG_FIELD(struct fg_map_event, start),
        FG_FIELD(struct fg_map_event, length),
        FG_FIELD(struct fg_map_event, file_offset),
        FG_FIELD(struct fg_map_event, path, FG_FIELD_TEXT_OR_NULL),
    };
    struct fg_replay_file *replay = text->modules->replay;
    struct fg_event landmark = {FG_EVENT_MAP, 0, event->pid, event->tid};
    FG_AUTO_FREE char *path = fg_is_replaying(replay) || event->is_unverified
                                  ? NULL
                                  : find_landmark(text, event, &landmark.map);
    landmark.map.path = path;
    struct fg_question question = {FG_ASK_LANDMARK, (uint64_t)event->pid, event->map.start};
    fg_replay_file_fields(replay, question, &landmark.map, fields, FG_COUNT(fields));
    struct fg_module *module =
        landmark.map.path ? fg_modules_map(text->modules, &landmark).module : NULL;
    if (module && fg_module_elf(module))
        add_by_landmark(text, event, &landmark.map, module);
}

/* The module's mapping that the event replaces, if any. The copy may have been rounded outwards. */
static struct fg_mapping find_replaced(const struct fg_remapped_text *text,
                                       const struct fg_event *event)
{
    const struct fg_process *process = fg_tasks_find(text->tasks, event->pid);
    const struct fg_map_event *map = &event->map;
    const uint64_t addresses[] = {map->start, map->start + map->length / 2,
                                  map->start + map->length - 1};
    for (size_t index = 0; process && index < FG_COUNT(addresses); index++) {
        const struct fg_mapping *old = fg_process_mapping(process, addresses[index]);
        if (old && old->module && fg_module_elf(old->module))
            return *old;
    }
    return (struct fg_mapping){0};
}

static void compare_all(struct fg_remapped_text *text, const struct fg_event *event)
{
    for (size_t index = text->possible.count; index-- > 0;) {
        struct fg_possible_copy possible = text->possible.items[index];
        bool is_own = possible.pid == event->pid;
        if (is_own)
            compare(text, event, &possible);
        text->possible.items[index] = possible;
        if (possible.mapping.start >= possible.mapping.end || event->time > possible.deadline)
            text->possible.items[index] = text->possible.items[--text->possible.count];
    }
}

void fg_remapped_text_map(struct fg_remapped_text *text, const struct fg_event *event,
                          struct fg_mapping mapping)
{
    struct fg_span path = fg_span_of(event->map.path);
    struct fg_mapping place = drop_overlaps(text, event);
    bool may_be_copy = mapping.module ? is_hugetlbfs_copy(path) : fg_is_anonymous_memory(path);
    if (may_be_copy && !place.module)
        place = find_replaced(text, event);
    fg_tasks_add_mapping(text->tasks, event->pid, mapping);
    if (!may_be_copy)
        return;
    if (place.module)
        add_overlaps(text, event, place);
    /* perf reports "//anon" as it is mapped, so it has reported any mapping that was replaced. */
    else if (!fg_span_is(path, "//anon"))
        add_from_maps(text, event);
    compare_all(text, event);
}

void fg_remapped_text_apply(struct fg_remapped_text *text, const struct fg_event *event)
{
    bool is_new_image = event->kind == FG_EVENT_EXEC ||
                        (event->kind == FG_EVENT_FORK && event->pid != event->parent.pid);
    if (is_new_image)
        drop_overlaps(text, &(struct fg_event){.pid = event->pid, .map.length = UINT64_MAX});
    if (event->kind == FG_EVENT_SAMPLE)
        compare_all(text, event);
    for (size_t index = text->possible.count;
         is_new_image && event->kind == FG_EVENT_FORK && index-- > 0;) {
        struct fg_possible_copy inherited = text->possible.items[index];
        if (inherited.pid == event->parent.pid) {
            inherited.pid = event->pid;
            add_possible(text, inherited);
        }
    }
}
