/* On most file systems a mapping has the numbers that stat gives. Two are different.
 *
 * On Btrfs, stat gives a device for each subvolume, and a mapping gives one for them all. Inode
 * numbers are unique only within a subvolume.
 *
 * On an overlay, a file that is changed is first copied to the upper layer, and stat goes on giving
 * the lower file's inode number, perhaps with the layer's in its top bits. What a mapping gives
 * depends on the kernel:
 *
 *     Linux          /proc/PID/maps     PERF_RECORD_MMAP2
 *     before 6.8     the layer's file   the layer's file
 *     6.8 to 6.17    the overlay's      the layer's file (the overlay's, late in 6.12 and 6.17)
 *     6.18 on        the overlay's      the overlay's
 *
 * So where the numbers of a file on an overlay differ, we map it too, and see what the kernel says
 * of that mapping in the same two places. */
#include "mapped_inode.h"

#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/os/files.h"
#include "fg/os/procfs.h"

static bool maps_file_agrees(const struct fg_map_event *map, int descriptor)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (page == MAP_FAILED)
        return false;
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    fg_proc_read(getpid(), getpid(), "maps", &maps);
    munmap(page, 1);
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);)
        if (line.start <= (uintptr_t)page && (uintptr_t)page < line.end)
            return line.device == map->device && line.inode == map->inode;
    return false;
}

/* The start of a PERF_RECORD_MMAP2. */
struct mmap_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
};

static bool perf_record_agrees(const struct fg_map_event *map, int descriptor)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .mmap_data = 1,
        .mmap2 = 1,
    };
    FG_AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t size = 2 * (size_t)getpagesize();
    char *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return false;
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, descriptor, 0);

    /* The ring's own mapping comes first. The bytes after the last record are zeros. */
    struct mmap_record record = {0};
    for (size_t at = size / 2; record.start != (uintptr_t)page && at + sizeof(record) <= size;
         at += FG_MAX(record.header.size, sizeof(record)))
        memcpy(&record, ring + at, sizeof(record));
    if (page != MAP_FAILED)
        munmap(page, 1);
    munmap(ring, size);
    return record.start == (uintptr_t)page && makedev(record.major, record.minor) == map->device &&
           record.inode == map->inode && record.generation == map->generation;
}

static bool maps_alike(const struct fg_map_event *map, int handle)
{
    FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d", handle);
    FG_AUTO_CLOSE int descriptor = fg_open_regular(path);
    return descriptor >= 0 && ((map->generation != 0 && perf_record_agrees(map, descriptor)) ||
                               maps_file_agrees(map, descriptor));
}

enum fg_inode_match fg_inode_compare(const struct fg_map_event *map, int handle)
{
    struct stat status;
    if (fstat(handle, &status) != 0)
        return FG_INODE_OTHER;
    bool is_same = status.st_dev == map->device && status.st_ino == map->inode;

    /* Both give stat a device with no driver. */
    struct statfs system = {0};
    if (major(status.st_dev) == 0)
        fstatfs(handle, &system);
    if (system.f_type == OVERLAYFS_SUPER_MAGIC)
        return (uint32_t)status.st_ino == (uint32_t)map->inode || maps_alike(map, handle)
                   ? FG_INODE_ALIKE
                   : FG_INODE_OTHER;
    if (is_same)
        return FG_INODE_SAME;
    return system.f_type == BTRFS_SUPER_MAGIC && status.st_ino == map->inode ? FG_INODE_ALIKE
                                                                             : FG_INODE_OTHER;
}
