/* Opens a mapped file through the process's root, our own root, /proc/PID/map_files or
 * /proc/PID/exe, and accepts it only if its inode and times show that it is the one mapped. The
 * same steps serve to pin a file, and to try whether another user could open it. */
#include "fg/event/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/map.h"
#include "mapped_inode.h"

/* File times are on the wall clock, which may be set; so only a recent event is compared. */
#define RECENT (30 * FG_SECOND)

struct fg_span fg_mapped_file_path(const struct fg_map_event *map)
{
    static const char mark[] = " (deleted)";
    struct fg_span path = fg_span_of(map->path);
    return fg_span_ends_with(path, mark) ? fg_span_take(path, path.length - strlen(mark)) : path;
}

/* The time of modification alone can be set to anything, and the time of change alone moves also
 * when the file is renamed or removed. */
static bool was_written_since(const struct stat *status, uint64_t time)
{
    uint64_t now = fg_clock_read(CLOCK_REALTIME);
    uint64_t age = fg_now() - time;
    if (time == 0 || age > RECENT)
        return false;
    return now - fg_nanoseconds(status->st_mtim) < age &&
           now - fg_nanoseconds(status->st_ctim) < age;
}

static bool identify(const struct fg_event *event, int descriptor,
                     struct fg_file_identity *identity)
{
    const struct fg_map_event *map = &event->map;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || was_written_since(&status, event->time) ||
        (map->inode != 0 && !fg_is_mapped_file(map, descriptor)))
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
        .modified = fg_nanoseconds(status.st_mtim),
    };
    return true;
}

/* The path may lead anywhere, so another file than the one that is meant is not even opened. */
static int open_route(const struct fg_map_event *map, const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0 || map->inode == 0 || fg_is_mapped_file(map, handle))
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
    if (map->is_forbidden)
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
    /* The last two do not go by name, so they are tried only if the inode is known. */
    size_t named_routes = 2;

    *problem = "the file is gone";
    for (size_t index = 0; index < (map->inode ? FG_COUNT(routes) : named_routes); index++) {
        if (event->is_unverified && routes[index] != ours)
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

int fg_mapped_inode_open(const struct fg_map_event *map)
{
    struct fg_event untimed = {FG_EVENT_MAP, .map = *map, .is_unverified = true};
    struct fg_file_identity identity;
    const char *problem;
    return map->inode != 0 ? fg_mapped_file_open(&untimed, &identity, &problem) : -1;
}

bool fg_is_mapped_file(const struct fg_map_event *map, int descriptor)
{
    return fg_inode_compare(map, descriptor) != FG_INODE_OTHER;
}

/* Only perf's events have a generation. They come as the file is mapped, so its times tell whether
 * it has been written since. */
bool fg_mapped_file_is_in_doubt(const struct fg_map_event *map, int descriptor)
{
    return map->inode != 0 && map->generation == 0 &&
           fg_inode_compare(map, descriptor) != FG_INODE_SAME;
}

enum {
    PIN_LIMIT = 2048,
    /* A pin takes up to three descriptors, so this leaves over four fifths for other uses. */
    DESCRIPTORS_PER_PIN = 16,
    /* Others may have taken nearly all, and using a pin takes a descriptor too. */
    LAST_DESCRIPTORS = 16,
};

struct fg_pins {
    pthread_mutex_t lock;
    struct fg_map by_key;
    size_t limit;
};

struct fg_pins *fg_pins_create(void)
{
    struct fg_pins *pins = FG_NEW(struct fg_pins);
    pthread_mutex_init(&pins->lock, NULL);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        pins->limit = FG_MIN(limit.rlim_cur / DESCRIPTORS_PER_PIN, PIN_LIMIT);
    return pins;
}

void fg_pins_destroy(struct fg_pins *pins)
{
    fg_map_deinit(&pins->by_key);
    pthread_mutex_destroy(&pins->lock);
    free(pins);
}

/* Tells apart the files of one number that different containers or subvolumes have. 0 if the
 * process has gone, and can no longer lead to a file of its own. */
static uint64_t place_of(const struct fg_event *event)
{
    FG_AUTO_FREE char *root = fg_format("/proc/%d/root", fg_event_verified_pid(event));
    struct stat status;
    if (stat(root, &status) != 0)
        return 0;
    return fg_hash_span(fg_span_of(event->map.path)) ^ (status.st_dev << 32) ^ status.st_ino;
}

static struct fg_pin *add_pin(struct fg_pins *pins, const struct fg_event *event, uint64_t key)
{
    struct fg_file_identity identity;
    const char *problem;
    int descriptor = fg_mapped_file_open(event, &identity, &problem);
    if (descriptor + LAST_DESCRIPTORS >= getdtablesize())
        fg_close(&descriptor);
    if (descriptor < 0)
        return NULL;
    struct fg_pin *pin = FG_NEW(struct fg_pin);
    *pin = (struct fg_pin){.descriptor = descriptor, .key = key};
    if (fg_mapped_file_is_in_doubt(&event->map, descriptor))
        pin->place = place_of(event);
    fg_root_init(&pin->root, fg_event_verified_pid(event));
    fg_map_put(&pins->by_key, key)->pointer = pin;
    return pin;
}

struct fg_pin *fg_pins_take(struct fg_pins *pins, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    if (map->inode == 0 || map->path[0] != '/' || map->is_forbidden)
        return NULL;
    /* A collision is harmless: whoever uses a pin checks its file against the event. */
    uint64_t key = (map->device << 40) ^ (map->generation << 24) ^ map->inode;

    pthread_mutex_lock(&pins->lock);
    struct fg_pin *pin = fg_map_pointer(&pins->by_key, key);
    uint64_t place = pin && pin->place != 0 ? place_of(event) : 0;
    if (place != 0 && place != pin->place) {
        key ^= place;
        pin = fg_map_pointer(&pins->by_key, key);
    }
    if (!pin && pins->by_key.entries.count < pins->limit)
        pin = add_pin(pins, event, key);
    if (pin)
        pin->holders++;
    pthread_mutex_unlock(&pins->lock);
    return pin;
}

void fg_pins_release(struct fg_pins *pins, struct fg_pin *pin)
{
    if (!pin)
        return;
    pthread_mutex_lock(&pins->lock);
    bool is_last = --pin->holders == 0;
    if (is_last)
        fg_map_remove(&pins->by_key, pin->key);
    pthread_mutex_unlock(&pins->lock);
    if (!is_last)
        return;
    fg_close(&pin->descriptor);
    fg_root_deinit(&pin->root);
    free(pin);
}

struct trial {
    struct fg_user user;
    const struct fg_event *event;
    bool can_read;
};

/* The raw calls change this thread alone. Its other ids stay, so that the user cannot signal it. */
static bool act_as(struct fg_user user)
{
    syscall(SYS_setgroups, 0, NULL);
    setfsgid(user.group);
    setfsuid(user.id);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0 && (uid_t)setfsuid((uid_t)-1) == user.id;
}

static void *try_reading(void *context)
{
    struct trial *trial = context;
    bool is_acting = act_as(trial->user);
    struct fg_file_identity identity;
    const char *problem;
    FG_AUTO_CLOSE int file = fg_mapped_file_open(trial->event, &identity, &problem);
    struct stat status;
    trial->can_read =
        file >= 0 && (is_acting || (fstat(file, &status) == 0 && (status.st_mode & S_IROTH)));
    return NULL;
}

bool fg_user_can_read(struct fg_user user, const struct fg_event *event)
{
    /* Without an inode, nothing would tie the file that is opened later to this one. */
    if (event->map.inode == 0)
        return false;
    /* In a thread of its own, since the privileges that it drops cannot be regained. */
    struct trial trial = {user, event};
    pthread_t thread;
    int dumpable = prctl(PR_GET_DUMPABLE);
    if (pthread_create(&thread, NULL, try_reading, &trial) == 0)
        pthread_join(thread, NULL);
    /* Changing a thread's uid clears the dumpable flag of the whole process. */
    prctl(PR_SET_DUMPABLE, (long)dumpable);
    return trial.can_read;
}
