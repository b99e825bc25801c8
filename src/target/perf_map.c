/* Reads a perf map incrementally. A hash of what was read shows whether the file has only grown, or
 * must be read again from the top.
 *
 * A line appeared after the last time that the file was known to be without it, and before it was
 * read; map_watcher.c keeps those two close. The file's time of modification narrows them. */
#include "perf_map.h"

#include <fcntl.h>
#include <stdio.h>

#include "fg/base/clock.h"
#include "fg/base/table.h"

#define MEBIBYTE ((size_t)1 << 20)

/* Room for about 400,000 functions. */
#define TABLE_LIMIT (112 * MEBIBYTE)

/* The most that is read at once, since samples queue up meanwhile. */
#define READ_LIMIT (64 * MEBIBYTE)

/* With this much that is not entries, the file is given up. */
#define DAMAGE_LIMIT (4 * MEBIBYTE)

#define CHUNK_SIZE ((size_t)64 << 10)
#define NAME_LIMIT ((size_t)4096)
#define FINGERPRINT_SIZE ((size_t)256)

/* The times of files advance in ticks, of 10 ms at most. */
#define CLOCK_SLACK (20 * FG_MILLISECOND)

/* A write sets the file's time first, and its size within this long. */
#define LONGEST_WRITE (200 * FG_MILLISECOND)

/* A writer counts as buffering for this long after it was seen to. */
#define BUFFERING_PERIOD FG_SECOND

/* Buffers are a multiple of this. */
#define BUFFER_UNIT 512

void fg_perf_map_init(struct fg_perf_map *map, const struct fg_process_handle *process)
{
    *map = (struct fg_perf_map){0};
    fg_jit_file_init(&map->file);
    snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map", process->own_pid);
    map->name = fg_span_base_name(fg_span_of(map->path)).bytes;
    fg_code_table_init(&map->code, TABLE_LIMIT);
}

void fg_perf_map_deinit(struct fg_perf_map *map)
{
    fg_jit_file_deinit(&map->file);
    fg_code_table_deinit(&map->code);
}

void fg_perf_map_clear(struct fg_perf_map *map)
{
    fg_code_table_deinit(&map->code);
    fg_code_table_init(&map->code, TABLE_LIMIT);
}

void fg_perf_map_rewind(struct fg_perf_map *map)
{
    map->offset = 0;
    map->line_count = 0;
    map->size = UINT64_MAX;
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
    map->last_start = size > 0 ? start : UINT64_MAX;
    struct fg_span name = fg_span_take(line, FG_MIN(line.length, NAME_LIMIT));
    if (size > 0)
        fg_code_table_add(&map->code,
                          (struct fg_code_entry){start, start + size, name, map->arrival});
    return true;
}

/* A last line with no end may be half written, and is left for later. `is_within_line` says that
 * the offset is not at the start of one. */
static void read_lines(struct fg_perf_map *map, uint64_t end, bool is_within_line)
{
    FG_AUTO_FREE char *chunk = fg_reallocate(NULL, CHUNK_SIZE, 1);
    while (map->offset < end && map->damage < DAMAGE_LIMIT) {
        size_t count = fg_jit_file_read(&map->file, map->offset, chunk, CHUNK_SIZE);
        const char *last = fg_span_find_last((struct fg_span){chunk, count}, '\n');
        if (!last && count < CHUNK_SIZE)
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
    size_t size = FG_MIN(map->fingerprint_end, FINGERPRINT_SIZE);
    fg_jit_file_read(&map->file, 0, ends, size);
    fg_jit_file_read(&map->file, map->fingerprint_end - size, ends + size, size);
    return fg_hash_span((struct fg_span){ends, 2 * size});
}

/* A file that was only removed stays open, since its writer may have it open too. True if another
 * was opened. */
static bool follow_name(struct fg_perf_map *map, const struct fg_process_handle *process)
{
    struct stat named;
    if (fstatat(process->tmp, map->name, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (map->file.descriptor >= 0 && named.st_dev == map->file.status.st_dev &&
        named.st_ino == map->file.status.st_ino)
        return false;
    int descriptor = fg_handle_open_file(process, process->tmp, map->name, &map->problem);
    if (descriptor < 0)
        return false;
    fg_jit_file_adopt(&map->file, descriptor);
    map->file_count++;
    fg_perf_map_rewind(map);
    return true;
}

static void read_new_lines(struct fg_perf_map *map)
{
    uint64_t size = fg_jit_file_size(&map->file);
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

void fg_perf_map_read_finished(struct fg_perf_map *map, int descriptor)
{
    fg_jit_file_adopt(&map->file, descriptor);
    map->arrival = (struct fg_time_bounds){0, UINT64_MAX};
    read_new_lines(map);
}

/* By the clock of the events, and never after the write began. False if the time is in whole
 * seconds, as on some file systems, or is in the future. */
static bool last_write_time(const struct fg_perf_map *map, uint64_t *time)
{
    struct timespec modified = map->file.status.st_mtim;
    uint64_t now = fg_now();
    uint64_t date = fg_clock_read(CLOCK_REALTIME);
    uint64_t age = date - fg_nanoseconds(modified);
    *time = now - FG_MIN(age, now);
    return modified.tv_nsec != 0 && age <= date;
}

static bool has_same_time(const struct fg_perf_map *map)
{
    struct timespec modified = map->file.status.st_mtim;
    return modified.tv_sec == map->modified.tv_sec && modified.tv_nsec == map->modified.tv_nsec;
}

/* For the last line that was read, unless it was there already. */
static void set_last_arrival(struct fg_perf_map *map, uint64_t earliest)
{
    struct fg_code_entry *last = fg_code_table_newest(&map->code, map->last_start);
    if (last && last->arrival.latest == map->arrival.latest)
        last->arrival.earliest =
            FG_MIN(FG_MAX(earliest, map->arrival.earliest), map->arrival.latest);
}

/* Whether the file ends as a full buffer does, within a line, and the rest cannot be read. */
static bool ends_in_hidden_buffer(const struct fg_perf_map *map)
{
    uint64_t size = fg_jit_file_size(&map->file);
    char last = '\n';
    if (map->file.stream == 0 && size > 0 && size % BUFFER_UNIT == 0)
        fg_jit_file_read(&map->file, size - 1, &last, 1);
    return last != '\n';
}

bool fg_perf_map_is_buffered(const struct fg_perf_map *map)
{
    return map->unflushed_time != 0 && map->check_time < map->unflushed_time + BUFFERING_PERIOD;
}

/* Reads the lines that were not there at `since`. */
static void read_with_times(struct fg_perf_map *map, uint64_t since)
{
    /* The time that the last line was given may have been that of a write still under way. */
    if (has_same_time(map))
        set_last_arrival(map, 0);

    uint64_t written = 0;
    bool is_dated = last_write_time(map, &written);
    uint64_t latest = fg_now();
    if (is_dated && map->file.unflushed.count == 0)
        latest = FG_MAX(FG_MIN(latest, written + CLOCK_SLACK), since);
    /* A full buffer has all that was listed since the write before it. */
    map->has_hidden_buffer =
        map->file.stream == 0 && (map->has_hidden_buffer || ends_in_hidden_buffer(map));
    uint64_t earliest = map->has_hidden_buffer ? map->hidden_since : since;
    map->hidden_since = since;
    map->arrival = (struct fg_time_bounds){earliest, FG_MAX(latest, map->arrival.latest + 1)};
    map->last_start = UINT64_MAX;
    read_new_lines(map);
    if (is_dated && map->offset == fg_jit_file_size(&map->file) && !map->has_hidden_buffer &&
        !fg_perf_map_is_buffered(map))
        set_last_arrival(map, written);
}

enum change {
    UNCHANGED,
    APPENDED,
    REWRITTEN,
};

static enum change find_change(const struct fg_perf_map *map)
{
    uint64_t size = fg_jit_file_size(&map->file);
    if (size == map->size && has_same_time(map))
        return UNCHANGED;
    if (map->size == UINT64_MAX || (uint64_t)map->file.status.st_size < map->fingerprint_end ||
        take_fingerprint(map) != map->fingerprint)
        return REWRITTEN;
    if (size > map->size)
        return APPENDED;
    /* Otherwise, what was in the buffer has been flushed, or has gone with the process. */
    bool was_flushed = map->fingerprint_end == map->size;
    uint64_t written = 0;
    return was_flushed && (!last_write_time(map, &written) || fg_now() > written + LONGEST_WRITE)
               ? REWRITTEN
               : UNCHANGED;
}

void fg_perf_map_update(struct fg_perf_map *map, const struct fg_process_handle *process,
                        uint64_t quiet_time)
{
    if (map->damage >= DAMAGE_LIMIT)
        return;
    uint64_t since = map->check_time;
    bool was_buffered = fg_perf_map_is_buffered(map);
    map->check_time = fg_now();
    bool is_new = follow_name(map, process);
    if (!fg_jit_file_refresh(&map->file))
        return;
    if (map->file.unflushed.count > 0)
        map->unflushed_time = map->check_time;
    if (!is_new && !was_buffered && !fg_perf_map_is_buffered(map))
        since = FG_MAX(since, quiet_time);

    /* The buffer has just been found, and its lines may be old. */
    if (!map->had_stream && map->file.unflushed.count > 0)
        since = map->hidden_since;
    map->had_stream = map->file.stream != 0;

    enum change change = find_change(map);
    if (change == UNCHANGED)
        return;
    if (change == REWRITTEN)
        fg_perf_map_rewind(map);
    if (fg_handle_is_older(process, &map->file.status)) {
        /* The process may yet add to it, as Python does. */
        map->offset = (uint64_t)map->file.status.st_size;
        map->problem = "is older than the process";
    } else {
        read_with_times(map, since);
    }
    map->size = fg_jit_file_size(&map->file);
    map->modified = map->file.status.st_mtim;
    map->fingerprint_end = FG_MIN(map->offset, (uint64_t)map->file.status.st_size);
    map->fingerprint = take_fingerprint(map);
}
