#include "cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/number.h"

/* What may stand before and after a name, in the order that is tried. */
static const char *const spellings[][2] = {
    {"", ""},
    {"system.slice/", ""},
    {"system.slice/", ".service"},
};

char *fg_cgroup_mount(const char *table)
{
    FILE *mounts = setmntent(table, "re");
    if (!mounts)
        return NULL;
    char *found = NULL;
    struct mntent mount;
    char text[2 * PATH_MAX];
    while (getmntent_r(mounts, &mount, text, sizeof(text))) {
        if (strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, "perf_event")) {
            free(found);
            found = fg_duplicate(mount.mnt_dir);
            break;
        }
        if (!found && strcmp(mount.mnt_type, "cgroup2") == 0)
            found = fg_duplicate(mount.mnt_dir);
    }
    endmntent(mounts);
    return found;
}

static bool is_cgroup(const char *path)
{
    FG_AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    return folder >= 0 && fstatfs(folder, &system) == 0 &&
           (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

static bool share_hierarchy(const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev;
}

static char *find_cgroup(const char *name, struct fg_error *error)
{
    FG_AUTO_FREE char *mount = fg_cgroup_mount("/proc/self/mounts");
    if (!mount) {
        fg_error_set(error, 0, "-G needs cgroup2, or the perf_event controller, to be mounted");
        return NULL;
    }
    if (name[0] == '/' && is_cgroup(name)) {
        if (share_hierarchy(name, mount))
            return fg_duplicate(name);
        fg_error_set(error, 0, "%s is in a hierarchy that perf cannot follow; name one under %s",
                     name, mount);
        return NULL;
    }
    for (size_t index = 0; index < FG_COUNT(spellings) && name[0]; index++) {
        char *path = fg_format("%s/%s%s%s", mount, spellings[index][0], name, spellings[index][1]);
        if (is_cgroup(path) && share_hierarchy(path, mount))
            return path;
        free(path);
    }
    fg_error_set(error, 0, "there is no cgroup '%s' under %s; /proc/PID/cgroup names a process's",
                 name, mount);
    return NULL;
}

bool fg_cgroup_follow(struct fg_cgroup *cgroup, struct fg_channels *channels,
                      struct fg_error *error)
{
    char notices[sizeof(struct inotify_event) + NAME_MAX + 1];
    while (read(cgroup->watch, notices, sizeof(notices)) > 0)
        continue;
    FG_AUTO_CLOSE int folder = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) != 0)
        return cgroup->inode != 0 || fg_fail_errno(error, errno, "cannot open %s", cgroup->path);
    if (status.st_ino == cgroup->inode)
        return true;

    FG_AUTO_FREE char *parent = fg_format("%s/..", cgroup->path);
    inotify_add_watch(cgroup->watch, parent, IN_CREATE);
    fg_channels_untap(channels);
    if (fg_channels_tap(channels, (struct fg_subject){FG_SUBJECT_CGROUP, folder}, error)) {
        cgroup->inode = status.st_ino;
        return true;
    }
    /* It has been removed again already. */
    return cgroup->inode != 0 && error->number == ENOENT;
}

struct fg_cgroup *fg_cgroup_attach(const char *name, struct fg_channels *channels,
                                   struct fg_error *error)
{
    char *path = find_cgroup(name, error);
    if (!path)
        return NULL;
    struct fg_cgroup *cgroup = FG_NEW(struct fg_cgroup);
    *cgroup = (struct fg_cgroup){.path = path, .watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    if (fg_cgroup_follow(cgroup, channels, error))
        return cgroup;
    fg_cgroup_destroy(cgroup);
    return NULL;
}

void fg_cgroup_destroy(struct fg_cgroup *cgroup)
{
    if (!cgroup)
        return;
    fg_close(&cgroup->watch);
    free(cgroup->path);
    free(cgroup);
}

void fg_cgroup_members(const struct fg_cgroup *cgroup, struct fg_ids *ids)
{
    FG_AUTO_FREE char *path = fg_format("%s/cgroup.procs", cgroup->path);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file(path, &file);
    struct fg_span rest = fg_buffer_span(&file);
    for (uint64_t pid; fg_parse_decimal(fg_span_split(&rest, '\n'), &pid);)
        FG_ARRAY_PUSH(ids, (pid_t)pid);
}
