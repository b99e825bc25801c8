/* Reads a perf map incrementally. A hash of what was read shows whether the file has only grown, or
 * must be read again from the top. */
#include "perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/base/table.h"

#define MEBIBYTE ((size_t)1 << 20)

/* Room for about 400,000 functions. */
#define TABLE_LIMIT (64 * MEBIBYTE)

/* The most that is read at once, since samples queue up meanwhile. */
#define READ_LIMIT (64 * MEBIBYTE)

/* With this much that is not entries, the file is given up. */
#define DAMAGE_LIMIT (4 * MEBIBYTE)

#define CHUNK_SIZE ((size_t)64 << 10)
#define NAME_LIMIT ((size_t)4096)
#define FINGERPRINT_SIZE ((size_t)256)

void fg_perf_map_init(struct fg_perf_map *map, const struct fg_process_handle *process)
{
    *map = (struct fg_perf_map){.descriptor = -1};
    snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map", process->own_pid);
    map->name = fg_span_base_name(fg_span_of(map->path)).bytes;
    fg_code_table_init(&map->code, TABLE_LIMIT);
}

void fg_perf_map_deinit(struct fg_perf_map *map)
{
    fg_close(&map->descriptor);
    fg_code_table_deinit(&map->code);
}

void fg_perf_map_rewind(struct fg_perf_map *map)
{
    map->offset = 0;
    map->line_count = 0;
    map->status.st_size = -1;
}

static bool take_line(struct fg_perf_map *map, struct fg_span line)
{
    uint64_t start = 0;
    uint64_t size = 0;
    if (!fg_parse_hex(fg_span_word(&line), &start) || !fg_parse_hex(fg_span_word(&line), &size))
        return false;
    line = fg_span_trim(line);
    if (size > UINT64_MAX - start || line.length == 0 || memchr(line.bytes, '\0', line.length))
        return false;
    map->line_count++;
    if (size > 0)
        fg_code_table_add(&map->code, start, start + size,
                          fg_span_take(line, FG_MIN(line.length, NAME_LIMIT)));
    return true;
}

/* A last line with no end may be half written, and is left for later. `is_within_line` says that
 * the offset is not at the start of one. */
static void read_lines(struct fg_perf_map *map, uint64_t end, bool is_within_line)
{
    FG_AUTO_FREE char *chunk = fg_reallocate(NULL, CHUNK_SIZE, 1);
    while (map->offset < end && map->damage < DAMAGE_LIMIT) {
        ssize_t count = pread(map->descriptor, chunk, CHUNK_SIZE, (off_t)map->offset);
        if (count <= 0)
            return;
        const char *last = fg_span_find_last((struct fg_span){chunk, (size_t)count}, '\n');
        if (!last && (size_t)count < CHUNK_SIZE)
            return;
        struct fg_span lines = fg_span_between(chunk, last ? last + 1 : chunk + count);
        map->offset += lines.length;
        while (lines.length > 0) {
            struct fg_span line = fg_span_split(&lines, '\n');
            if (is_within_line || !last || !take_line(map, line))
                map->damage += line.length + 1;
            is_within_line = !last;
        }
    }
}

/* Both ends of what was read: if they are the same later, the file was only added to. */
static uint64_t take_fingerprint(const struct fg_perf_map *map)
{
    char ends[2 * FINGERPRINT_SIZE] = {0};
    size_t size = FG_MIN(map->offset, FINGERPRINT_SIZE);
    if (pread(map->descriptor, ends, size, 0) < 0 ||
        pread(map->descriptor, ends + size, size, (off_t)(map->offset - size)) < 0)
        return 0;
    return fg_hash_span((struct fg_span){ends, 2 * size});
}

/* A file that was only removed stays open, since its writer may have it open too. */
static void follow_name(struct fg_perf_map *map, const struct fg_process_handle *process)
{
    struct stat named;
    if (fstatat(process->tmp, map->name, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (map->descriptor >= 0 && named.st_dev == map->status.st_dev &&
        named.st_ino == map->status.st_ino)
        return;
    int descriptor = fg_handle_open_file(process, process->tmp, map->name, &map->problem);
    if (descriptor < 0)
        return;
    fg_close(&map->descriptor);
    map->descriptor = descriptor;
    fg_perf_map_rewind(map);
}

static void read_new_lines(struct fg_perf_map *map)
{
    uint64_t size = (uint64_t)map->status.st_size;
    bool is_enormous = size > map->offset + READ_LIMIT;
    if (is_enormous)
        map->offset = size - READ_LIMIT;
    if (map->offset == 0)
        map->problem = NULL;
    read_lines(map, size, is_enormous);
    if (map->damage >= DAMAGE_LIMIT)
        map->problem = "is damaged, and was given up";
    else if (is_enormous || map->code.has_overflowed)
        map->problem = "is too large, so only its later entries were used";
    else if (map->damage > 0 && !map->problem)
        map->problem = "has lines that are not entries";
}

void fg_perf_map_update(struct fg_perf_map *map, const struct fg_process_handle *process)
{
    if (map->damage >= DAMAGE_LIMIT)
        return;
    follow_name(map, process);
    struct stat status;
    if (map->descriptor < 0 || fstat(map->descriptor, &status) != 0)
        return;
    if (status.st_size == map->status.st_size &&
        status.st_mtim.tv_sec == map->status.st_mtim.tv_sec &&
        status.st_mtim.tv_nsec == map->status.st_mtim.tv_nsec)
        return;

    if (status.st_size <= map->status.st_size || take_fingerprint(map) != map->fingerprint)
        fg_perf_map_rewind(map);
    map->status = status;
    if (fg_handle_is_older(process, &status)) {
        /* The process may yet add to it, as Python does. */
        map->offset = (uint64_t)status.st_size;
        map->problem = "is older than the process";
    } else {
        read_new_lines(map);
    }
    map->fingerprint = take_fingerprint(map);
}
