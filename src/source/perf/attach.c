/* Opens events on what is running already: given processes and threads, a cgroup, or whole CPUs.
 *
 * Threads may start others meanwhile. Events are opened on every thread that /proc lists, in
 * rounds, until no new one appears. The kernel does not say which new threads have inherited
 * events, so all that might not have get their own. Where that makes two on one thread, the samples
 * of one are dropped. If descriptors run out, the attach starts again with one event for both
 * samples and side-band records.
 *
 * A cgroup is followed by name. When a service restarts, a new cgroup takes the old one's place;
 * inotify on the parent folder tells us, and the events are opened again. */
#include "attach.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/number.h"

/* A program that never stops making threads has new ones in every round, but after the first few
 * rounds these are all children of attached ones. */
#define MOST_ROUNDS 6

/* A child inherits events early in its fork, and shows in /proc only at the end. Copying a large
 * address space can take this long. */
#define LONGEST_FORK (500 * FG_MILLISECOND)

/* A thread that has gone is not an error. */
static bool attach_thread(struct fg_attachment *attachment, enum fg_perf_target target, pid_t tid,
                          struct fg_error *error)
{
    if (fg_map_find(&attachment->attached, (uint64_t)tid))
        return true;
    if (!fg_event_set_open(attachment->events, target, tid, error) && error->number != ESRCH)
        return false;
    fg_map_put(&attachment->attached, (uint64_t)tid)->number =
        target == FG_PERF_ON_THREAD_TREE ? fg_now() : 0;
    return true;
}

static bool attach_process(struct fg_attachment *attachment, pid_t pid, struct fg_error *error)
{
    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    bool is_attached = true;
    /* The newest go first: they are the likeliest to start another thread and exit. */
    for (size_t index = threads.count; is_attached && index-- > 0;) {
        is_attached =
            attach_thread(attachment, FG_PERF_ON_THREAD_TREE, threads.items[index], error);
        fg_event_set_discard_samples(attachment->events);
    }
    FG_ARRAY_FREE(&threads);
    return is_attached;
}

static bool attach_round(struct fg_attachment *attachment, struct fg_error *error)
{
    struct fg_ids *processes = &attachment->processes;
    fg_add_descendants(processes);
    for (size_t index = 0; index < processes->count; index++) {
        pid_t pid = processes->items[index];
        /* We descend from a target when it is the user's shell. */
        if (pid == getpid() || attach_process(attachment, pid, error))
            continue;
        /* The processes that the user named come first, and may not be left out. */
        if (index < attachment->scope->processes.count ||
            (error->number != EACCES && error->number != EPERM))
            return false;
        fg_map_put(&attachment->refused, (uint64_t)pid);
    }
    return true;
}

/* Any thread of a process may load the code that the chosen one runs. */
static bool attach_siblings(struct fg_attachment *attachment, pid_t pid, struct fg_error *error)
{
    struct fg_ids *processes = &attachment->processes;
    for (size_t index = 0; index < processes->count; index++)
        if (processes->items[index] == pid)
            return true;
    FG_ARRAY_PUSH(processes, pid);
    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    bool is_attached = true;
    for (size_t index = 0; is_attached && index < threads.count; index++)
        is_attached = fg_event_set_open(attachment->events, FG_PERF_ON_SIBLING,
                                        threads.items[index], error) ||
                      error->number == ESRCH;
    FG_ARRAY_FREE(&threads);
    return is_attached;
}

static bool attach_scope(struct fg_attachment *attachment, struct fg_error *error)
{
    attachment->processes.count = 0;
    for (size_t index = 0; index < attachment->scope->processes.count; index++)
        FG_ARRAY_PUSH(&attachment->processes, attachment->scope->processes.items[index]);
    for (int round = 0; round < MOST_ROUNDS && attachment->scope->processes.count > 0; round++) {
        size_t known = attachment->attached.entries.count;
        if (!attach_round(attachment, error))
            return false;
        if (attachment->attached.entries.count == known)
            break;
    }
    for (size_t index = 0; index < attachment->scope->threads.count; index++) {
        pid_t tid = attachment->scope->threads.items[index];
        if (!attach_thread(attachment, FG_PERF_ON_THREAD, tid, error) ||
            !attach_siblings(attachment, fg_process_of(tid), error))
            return false;
    }
    return true;
}

static bool explain_shortage(const struct fg_attachment *attachment, struct fg_error *error)
{
    const struct fg_ids *processes = &attachment->processes;
    struct fg_ids threads = {0};
    size_t count = 0;
    for (size_t index = 0; index < processes->count; index++)
        count += fg_list_threads(processes->items[index], &threads) ? threads.count : 0;
    FG_ARRAY_FREE(&threads);
    return fg_fail(error,
                   "perf_event_open needs a descriptor for each of %zu threads on each of %zu "
                   "CPUs, and ulimit -Hn is %d; raise that, or use -G",
                   count, attachment->events->cpu_count, getdtablesize());
}

static bool attach_ids(struct fg_attachment *attachment, const struct fg_log *log,
                       struct fg_error *error)
{
    const struct fg_map *refused = &attachment->refused;
    bool is_attached = attach_scope(attachment, error);
    bool *savings[] = {&attachment->events->omits_switches,
                       &attachment->events->combines_side_band};
    for (size_t index = 0; !is_attached && error->number == EMFILE; index++) {
        if (index == FG_COUNT(savings))
            return explain_shortage(attachment, error);
        fg_event_set_close_all(attachment->events);
        fg_map_deinit(&attachment->attached);
        *savings[index] = true;
        is_attached = attach_scope(attachment, error);
    }
    if (is_attached && refused->entries.count > 0)
        fg_log(log, "leaving out children with other privileges (%zu, such as pid %d); run as root",
               refused->entries.count, (pid_t)refused->entries.items[0].key);
    return is_attached;
}

static uint64_t owner_key(pid_t tid, int cpu)
{
    return (uint64_t)cpu << 32 | (uint32_t)tid;
}

/* A thread is in one fork at a time, so only its first fork to complete after we attached can have
 * missed inheriting our events. */
static void follow_fork(struct fg_attachment *attachment, const struct fg_event *event)
{
    struct fg_map_entry *parent = fg_map_find(&attachment->attached, (uint64_t)event->parent.tid);
    if (!parent || parent->number == 0)
        return;
    uint64_t attach_time = parent->number;
    if (event->time > attach_time)
        parent->number = 0;
    if (event->time > attach_time + LONGEST_FORK ||
        fg_map_find(&attachment->attached, (uint64_t)event->tid))
        return;
    /* This fails only if descriptors run out, and the child has most likely inherited events. */
    struct fg_error error = {0};
    fg_event_set_open(attachment->events, FG_PERF_ON_THREAD_TREE, event->tid, &error);
    fg_map_put(&attachment->attached, (uint64_t)event->tid);
}

void fg_attachment_follow(struct fg_attachment *attachment, const struct fg_event *event)
{
    if (event->kind == FG_EVENT_FORK)
        follow_fork(attachment, event);
    /* A thread that executes a program takes over the id of the main one, but not its events. */
    if (event->kind != FG_EVENT_EXIT && event->kind != FG_EVENT_EXEC)
        return;
    const struct fg_event_set *events = attachment->events;
    for (size_t index = 0; index < events->cpu_count; index++)
        fg_map_remove(&attachment->owners, owner_key(event->tid, events->buffers.items[index].cpu));
}

bool fg_attachment_admits(struct fg_attachment *attachment, pid_t tid, int cpu, uint64_t event_id)
{
    struct fg_map_entry *owner = fg_map_put(&attachment->owners, owner_key(tid, cpu));
    if (owner->number == 0)
        owner->number = event_id;
    bool is_owner = owner->number == event_id;
    attachment->kept += is_owner;
    attachment->duplicates += !is_owner;
    return is_owner;
}

/* The prefixes and suffixes that are tried on a name, in order. */
static const char *const affixes[][2] = {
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
    for (size_t index = 0; index < FG_COUNT(affixes) && name[0]; index++) {
        char *path = fg_format("%s/%s%s%s", mount, affixes[index][0], name, affixes[index][1]);
        if (is_cgroup(path) && share_hierarchy(path, mount))
            return path;
        free(path);
    }
    fg_error_set(error, 0, "there is no cgroup '%s' under %s; see /proc/PID/cgroup for names", name,
                 mount);
    return NULL;
}

bool fg_attachment_follow_cgroup(struct fg_attachment *attachment, struct fg_error *error)
{
    char notices[sizeof(struct inotify_event) + NAME_MAX + 1];
    while (read(attachment->inotify, notices, sizeof(notices)) > 0)
        continue;
    FG_AUTO_CLOSE int folder = open(attachment->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) != 0)
        return attachment->cgroup_inode != 0 ||
               fg_fail_errno(error, errno, "cannot open %s", attachment->cgroup);
    if (status.st_ino == attachment->cgroup_inode)
        return true;

    FG_AUTO_FREE char *parent = fg_format("%s/..", attachment->cgroup);
    inotify_add_watch(attachment->inotify, parent, IN_CREATE);
    fg_event_set_close_all(attachment->events);
    if (fg_event_set_open(attachment->events, FG_PERF_ON_CGROUP, folder, error)) {
        attachment->cgroup_inode = status.st_ino;
        return true;
    }
    /* It has been removed again already. */
    return attachment->cgroup_inode != 0 && error->number == ENOENT;
}

/* Lists the processes that are in the cgroup itself, but not those in the cgroups below. */
static bool attach_cgroup(struct fg_attachment *attachment, struct fg_error *error)
{
    attachment->cgroup = find_cgroup(attachment->scope->cgroup, error);
    if (!attachment->cgroup)
        return false;
    attachment->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (!fg_attachment_follow_cgroup(attachment, error))
        return false;
    FG_AUTO_FREE char *path = fg_format("%s/cgroup.procs", attachment->cgroup);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    fg_read_file(path, &file);
    struct fg_span rest = fg_buffer_span(&file);
    for (uint64_t pid; fg_parse_decimal(fg_span_split(&rest, '\n'), &pid);)
        FG_ARRAY_PUSH(&attachment->processes, (pid_t)pid);
    return true;
}

bool fg_attach(struct fg_attachment *attachment, const struct fg_log *log, struct fg_error *error)
{
    if (fg_scope_has_ids(attachment->scope))
        return attach_ids(attachment, log, error);
    if (attachment->scope->cgroup)
        return attach_cgroup(attachment, error);
    return fg_event_set_open(attachment->events, FG_PERF_ON_SYSTEM, -1, error);
}

void fg_attachment_deinit(struct fg_attachment *attachment)
{
    FG_ARRAY_FREE(&attachment->processes);
    fg_map_deinit(&attachment->attached);
    fg_map_deinit(&attachment->refused);
    fg_map_deinit(&attachment->owners);
    if (attachment->cgroup)
        fg_close(&attachment->inotify);
    free(attachment->cgroup);
}
