/* A file is taken only on proof that it is the one that was mapped. That is its build id, where the
 * recording has one. perf lists none when it compresses or writes to a pipe, nor for a file that is
 * only ever a caller's. The proof is then that the very inode is at the path, and is unchanged. */
#include "recorded_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/event/mapped_file.h"

/* perf's own clock starts a little apart from CLOCK_MONOTONIC, which NTP slews by up to 1 in 2000.
 */
#define CLOCK_OFFSET (2 * FG_SECOND)
#define CLOCK_DRIFT 2000

bool fg_recorded_on_this_host(const struct fg_perf_data_facts *recording)
{
    struct utsname ours;
    return uname(&ours) == 0 && (!recording->host[0] || !strcmp(recording->host, ours.nodename));
}

bool fg_recorded_on_this_release(const struct fg_perf_data_facts *recording)
{
    struct utsname ours;
    return uname(&ours) == 0 && strcmp(recording->release, ours.release) == 0;
}

/* The latest date that a time in the recording can stand for. If the machine has been restarted or
 * suspended since, the true date is earlier than its clock implies. */
static uint64_t latest_date(const struct fg_perf_data_facts *recording, uint64_t time)
{
    if (recording->date != 0)
        return recording->date + (time - recording->time);
    uint64_t date = fg_clock_read(CLOCK_REALTIME);
    uint64_t now = fg_now();
    uint64_t latest_time = time + CLOCK_OFFSET + time / CLOCK_DRIFT;
    if (time != 0 && latest_time < now)
        date -= now - latest_time;
    const struct stat *file = &recording->status;
    return S_ISREG(file->st_mode) ? FG_MIN(date, fg_nanoseconds(file->st_mtim)) : date;
}

/* A package manager replaces its files, and never writes into one. */
static bool is_packaged(const char *path)
{
    static const char *const folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib", NULL};
    return fg_span_matches_any(fg_span_of(path), fg_span_starts_with, folders);
}

/* The time of modification can be set to anything, as by cp -p. The time of change cannot, but it
 * moves too when perf links the file into its cache, as it does with the C library. */
static bool was_written_since(const char *path, int descriptor, uint64_t date)
{
    struct stat status;
    return fstat(descriptor, &status) != 0 || fg_nanoseconds(status.st_mtim) >= date ||
           (fg_nanoseconds(status.st_ctim) >= date && (status.st_nlink == 1 || !is_packaged(path)));
}

/* perf inject --jit writes a file for each function, with a mapping that has a made-up generation
 * and the time of the function. It lists their ids itself. */
static bool is_injected(const struct fg_map_event *map)
{
    return map->generation == 1 &&
           fg_span_starts_with(fg_span_base_name(fg_span_of(map->path)), "jitted-");
}

static const char *load_same_inode(const struct fg_perf_data_facts *recording,
                                   const struct fg_event *event, struct fg_image *image)
{
    static const char unknown[] =
        "the recording has no build id for it, and it is not that very file here; record with "
        "perf record --buildid-mmap";
    FG_AUTO_CLOSE int descriptor = fg_mapped_inode_open(&event->map);
    if (descriptor < 0)
        return unknown;
    if (was_written_since(event->map.path, descriptor, latest_date(recording, event->time)))
        return "the file has changed since it was recorded";
    return fg_image_load(image, descriptor) ? NULL : "the file is not ELF, or is mostly holes";
}

static uint64_t date_of(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * FG_SECOND + time.tv_nsec;
}

static bool is_during(const struct fg_perf_data_facts *recording, struct statx_timestamp time)
{
    return date_of(time) > recording->created &&
           date_of(time) <= fg_nanoseconds(recording->status.st_mtim);
}

/* perf reads the build ids when it ends, and so lists the wrong one for a file that was replaced or
 * written while it ran. The new file often has the old one's inode number. One that was made while
 * perf ran, as by go test, is taken to have been complete when it was mapped, if it can have been.
 */
static bool was_replaced_meanwhile(const struct fg_perf_data_facts *recording,
                                   const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    struct statx now;
    if (map->inode == 0 || recording->created == 0 || !S_ISREG(recording->status.st_mode) ||
        !fg_recorded_on_this_host(recording) ||
        statx(AT_FDCWD, map->path, 0, STATX_BASIC_STATS | STATX_BTIME, &now) != 0 ||
        !(is_during(recording, now.stx_mtime) || is_during(recording, now.stx_ctime)))
        return false;
    FG_AUTO_CLOSE int same = fg_mapped_inode_open(map);
    /* A file on another device is not the one that perf found in a container. */
    if (same < 0)
        return makedev(now.stx_dev_major, now.stx_dev_minor) == map->device;
    return is_during(recording, now.stx_mtime) &&
           (date_of(now.stx_btime) < recording->created ||
            date_of(now.stx_mtime) > latest_date(recording, event->time));
}

static bool load_our_vdso(const struct fg_perf_data_facts *recording,
                          const struct fg_map_event *map, struct fg_image *image)
{
    bool is_ours =
        fg_image_load_vdso(image) &&
        (map->build_id.size > 0
             ? fg_build_id_equals(map->build_id, fg_build_id_of(fg_image_build_id(image)))
             : fg_recorded_on_this_release(recording) && fg_recorded_on_this_host(recording) &&
                   map->start > UINT32_MAX);
    if (!is_ours)
        fg_image_deinit(image);
    return is_ours;
}

const char *fg_recorded_file_load(const struct fg_perf_data_facts *recording,
                                  struct fg_debug_places places, const struct fg_event *event,
                                  struct fg_debug_file *file)
{
    const struct fg_map_event *map = &event->map;
    bool is_vdso = map->path[0] != '/';
    if (is_vdso && load_our_vdso(recording, map, &file->image))
        return NULL;
    if (map->build_id.size == 0)
        return is_vdso ? "it is another kernel's, and the recording has no build id for it"
                       : load_same_inode(recording, event, &file->image);
    if (!is_injected(map) && was_replaced_meanwhile(recording, event))
        return "the file was replaced during the recording; record with perf record --buildid-mmap";
    FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_mapped_file_path(map)));
    fg_search_by_build_id(places, map->build_id, is_vdso ? NULL : path, file);
    return file->image.elf
               ? NULL
               : "no file here has its build id; give a folder with that build, or with "
                 "what perf archive packs, to --symbols";
}
