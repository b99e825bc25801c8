#include "mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "image.h"

/* File times are on the wall clock, which may be set; so only a recent event is compared. */
#define RECENT (30 * FG_SECOND)

struct fg_span fg_mapped_file_path(const struct fg_map_event *map)
{
    static const char mark[] = " (deleted)";
    struct fg_span path = fg_span_of(map->path);
    return fg_span_ends_with(path, mark) ? fg_span_take(path, path.length - strlen(mark)) : path;
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * FG_SECOND + (uint64_t)time.tv_nsec;
}

static bool is_same_inode(const struct fg_map_event *map, int descriptor, const struct stat *status)
{
    if (status->st_dev == map->device && status->st_ino == map->inode)
        return true;

    /* On these two, stat and a mapping give different devices for one file. An overlay may also
     * put the number of a layer in the top bits of the inode. */
    struct statfs system;
    if (fstatfs(descriptor, &system) != 0)
        return false;
    if (system.f_type == OVERLAYFS_SUPER_MAGIC)
        return (uint32_t)status->st_ino == (uint32_t)map->inode;
    return system.f_type == BTRFS_SUPER_MAGIC && status->st_ino == map->inode;
}

/* The time of modification alone can be set to anything, and the time of change alone moves also
 * when the file is renamed or removed. */
static bool was_written_since(const struct stat *status, uint64_t time)
{
    uint64_t now = fg_clock_read(CLOCK_REALTIME);
    uint64_t age = fg_now() - time;
    if (time == 0 || age > RECENT)
        return false;
    return now - nanoseconds(status->st_mtim) < age && now - nanoseconds(status->st_ctim) < age;
}

static bool identify(const struct fg_event *event, int descriptor,
                     struct fg_file_identity *identity)
{
    const struct fg_map_event *map = &event->map;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || was_written_since(&status, event->time) ||
        (map->inode != 0 && !is_same_inode(map, descriptor, &status)))
        return false;

    /* The request is declared with a long, and file systems fill in an int. */
    uint32_t generation[2] = {0};
    if (ioctl(descriptor, FS_IOC_GETVERSION, generation) == 0 && map->generation != 0 &&
        generation[0] != (uint32_t)map->generation)
        return false;

    *identity = (struct fg_file_identity){
        .device = status.st_dev,
        .inode = status.st_ino,
        .generation = generation[0],
        .size = (uint64_t)status.st_size,
        .modified = nanoseconds(status.st_mtim),
    };
    return true;
}

/* The path may lead anywhere, so another file than the one that is meant is not even opened. */
static int open_route(const struct fg_map_event *map, const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || map->inode == 0 ||
        (fstat(handle, &status) == 0 && is_same_inode(map, handle, &status)))
        return fg_reopen_regular(handle, path);
    close(handle);
    errno = EINVAL;
    return -1;
}

int fg_mapped_file_open(const struct fg_event *event, struct fg_file_identity *identity,
                        const char **problem)
{
    const struct fg_map_event *map = &event->map;
    *identity = (struct fg_file_identity){map->device, map->inode, map->generation};
    *problem = "a user of the command may not read the file";
    if (map->is_barred)
        return -1;
    if (map->pin && identify(event, map->pin->descriptor, identity)) {
        *problem = "too many files are open";
        return fcntl(map->pin->descriptor, F_DUPFD_CLOEXEC, 0);
    }

    struct fg_span path = fg_mapped_file_path(map);
    FG_AUTO_FREE char *ours = fg_format("%.*s", FG_SPAN_ARGUMENTS(path));
    FG_AUTO_FREE char *theirs = fg_format("/proc/%d/root%s", event->pid, ours);
    FG_AUTO_FREE char *program = fg_format("/proc/%d/exe", event->pid);
    FG_AUTO_FREE char *mapping = fg_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, event->pid,
                                           map->start, map->start + map->length);
    const char *const routes[] = {theirs, ours, mapping, program};
    /* The last two do not go by name, so only an inode can vouch for them. */
    size_t named_routes = 2;

    *problem = "the file is gone";
    for (size_t index = 0; index < (map->inode ? FG_COUNT(routes) : named_routes); index++) {
        if (event->is_hearsay && routes[index] != ours)
            continue;
        int descriptor = open_route(map, routes[index]);
        if (descriptor >= 0 && identify(event, descriptor, identity))
            return descriptor;
        if (index < named_routes && (descriptor >= 0 || errno == EINVAL))
            *problem = "the file has been replaced since it was mapped";
        else if (index < named_routes && errno != ENOENT && errno != ESRCH)
            *problem = "the file cannot be opened";
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}
