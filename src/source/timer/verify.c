/* Keeps a profiled process from using fg-record to read anything that it could not read itself. A
 * process can write any record to its channel, naming any thread and any file. So:
 *
 * - A process is read only if its parents in /proc lead to the command, or to an orphan of the
 *   command that we have adopted. Its start time then identifies it, in case the pid is reused.
 * - A thread is read only if tgkill finds it in the sender's process.
 * - One that exits before it can be checked keeps its samples, but its events are marked as
 *   unverified, so that whatever reuses the id is never read.
 * - If the sender connected as another user, or as root without capabilities, a file is read only
 *   if the process still has it mapped or its user could read it. Credentials are those at the
 *   time of connecting, so a process that drops root later keeps root's rights here. */
#include "verify.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/os/procfs.h"

/* A walk up the parents fails if an ancestor exits during it. */
#define MOST_ATTEMPTS 8

static void close_pidfd(struct fg_cached_pidfd *pidfd)
{
    if (pidfd->pid != 0)
        close(pidfd->descriptor);
    pidfd->pid = 0;
}

void fg_verifier_deinit(struct fg_verifier *verifier)
{
    for (size_t index = 0; index < FG_CACHED_PIDFD_COUNT; index++)
        close_pidfd(&verifier->pidfds[index]);
    fg_map_deinit(&verifier->descendants);
    fg_map_deinit(&verifier->results);
}

void fg_verifier_begin_round(struct fg_verifier *verifier)
{
    while (verifier->results.entries.count > 0)
        fg_map_remove(&verifier->results, FG_ARRAY_LAST(&verifier->results.entries).key);
}

void fg_verifier_forget(struct fg_verifier *verifier, pid_t pid)
{
    fg_map_remove(&verifier->descendants, (uint64_t)pid);
    fg_map_remove(&verifier->results, (uint64_t)pid);
    if (verifier->pidfds[pid % FG_CACHED_PIDFD_COUNT].pid == pid)
        close_pidfd(&verifier->pidfds[pid % FG_CACHED_PIDFD_COUNT]);
}

static bool exists(pid_t id)
{
    return kill(id, 0) == 0 || errno != ESRCH;
}

/* If /proc is that of another pid namespace, it tells nothing about our ids. */
static bool is_proc_ours(void)
{
    char link[16] = "";
    return readlink("/proc/self", link, sizeof(link) - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

/* Follows parents up to a verified process or to us. FG_ANCESTRY_EXITED if one has exited. */
static enum fg_ancestry walk_parents(const struct fg_verifier *verifier, pid_t pid,
                                     struct fg_task_stat stat)
{
    for (;;) {
        const struct fg_map_entry *descendant = fg_map_find(&verifier->descendants, (uint64_t)pid);
        if (descendant && descendant->number == stat.start_time)
            return FG_ANCESTRY_DESCENDANT;
        if (fg_launch_is_adopter(verifier->launch, stat.parent))
            return fg_launch_owns_child(verifier->launch, pid, stat.parent) ? FG_ANCESTRY_DESCENDANT
                                                                            : FG_ANCESTRY_UNRELATED;
        if (stat.parent == 0)
            return FG_ANCESTRY_UNRELATED;
        uint64_t child_start = stat.start_time;
        pid = stat.parent;
        if (!fg_task_stat_read(pid, pid, &stat) || stat.start_time > child_start)
            return FG_ANCESTRY_EXITED;
    }
}

static enum fg_ancestry check_with_proc(struct fg_verifier *verifier, pid_t pid)
{
    enum fg_ancestry ancestry = FG_ANCESTRY_EXITED;
    struct fg_task_stat stat;
    for (int attempts = 0; ancestry == FG_ANCESTRY_EXITED && attempts < MOST_ATTEMPTS; attempts++) {
        /* A process that is being reaped has no parent left. */
        if (!fg_task_stat_read(pid, pid, &stat) || stat.state == 'X' ||
            (stat.parent == 0 && !exists(pid)))
            return FG_ANCESTRY_EXITED;
        ancestry = walk_parents(verifier, pid, stat);
    }
    if (ancestry == FG_ANCESTRY_DESCENDANT)
        fg_map_put(&verifier->descendants, (uint64_t)pid)->number = stat.start_time;
    return ancestry == FG_ANCESTRY_UNRELATED && !is_proc_ours() ? FG_ANCESTRY_EXITED : ancestry;
}

/* Reading /proc in every round would be a large share of the recorder's steady-state cost. */
static enum fg_ancestry check_with_pidfd(struct fg_verifier *verifier, pid_t pid)
{
    struct fg_cached_pidfd *pidfd = &verifier->pidfds[pid % FG_CACHED_PIDFD_COUNT];
    if (pidfd->pid == pid && syscall(SYS_pidfd_send_signal, pidfd->descriptor, 0, NULL, 0) == 0)
        return FG_ANCESTRY_DESCENDANT;
    if (!fg_map_find(&verifier->descendants, (uint64_t)pid))
        return check_with_proc(verifier, pid);
    /* Opened first: if its process is alive later, it is the one that was checked. */
    close_pidfd(pidfd);
    pidfd->descriptor = (int)syscall(SYS_pidfd_open, pid, 0);
    pidfd->pid = pidfd->descriptor < 0 ? 0 : pid;
    enum fg_ancestry ancestry = check_with_proc(verifier, pid);
    if (ancestry != FG_ANCESTRY_DESCENDANT)
        close_pidfd(pidfd);
    return ancestry;
}

static enum fg_ancestry check_pid(struct fg_verifier *verifier, pid_t pid)
{
    const struct fg_map_entry *known = fg_map_find(&verifier->results, (uint64_t)pid);
    enum fg_ancestry ancestry =
        known ? (enum fg_ancestry)known->number : check_with_pidfd(verifier, pid);
    fg_map_put(&verifier->results, (uint64_t)pid)->number = ancestry;
    return ancestry;
}

bool fg_verify_descendant(struct fg_verifier *verifier, pid_t pid)
{
    return check_pid(verifier, pid) == FG_ANCESTRY_DESCENDANT;
}

static enum fg_ancestry check_sender(struct fg_verifier *verifier, struct fg_sender *sender)
{
    enum fg_ancestry ancestry =
        sender->has_exited ? FG_ANCESTRY_EXITED : check_pid(verifier, sender->pid);
    if (ancestry == FG_ANCESTRY_EXITED)
        return ancestry;
    const struct fg_map_entry *descendant =
        fg_map_find(&verifier->descendants, (uint64_t)sender->pid);
    uint64_t start_time = ancestry == FG_ANCESTRY_DESCENDANT && descendant ? descendant->number : 0;
    if (sender->start_time == 0)
        sender->start_time = start_time;
    sender->has_exited = sender->start_time != start_time;
    return sender->has_exited ? FG_ANCESTRY_EXITED : ancestry;
}

enum fg_ancestry fg_verify_thread(struct fg_verifier *verifier, struct fg_sender *sender, pid_t tid)
{
    enum fg_ancestry ancestry = check_sender(verifier, sender);
    if (ancestry == FG_ANCESTRY_UNRELATED || tid == sender->pid)
        return ancestry;
    if (!sender->has_exited && (syscall(SYS_tgkill, sender->pid, tid, 0) == 0 || errno != ESRCH))
        return ancestry;
    return exists(tid) ? FG_ANCESTRY_UNRELATED : FG_ANCESTRY_EXITED;
}

/* Whether the process has the claimed mapping now. If so, the device becomes the kernel's. */
static bool confirm_mapping(struct fg_event *event)
{
    struct fg_map_event *claim = &event->map;
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (event->is_unverified || !fg_proc_read(event->pid, event->tid, "maps", &maps))
        return false;
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);) {
        if (line.is_executable && line.start == claim->start && line.inode == claim->inode &&
            fg_span_equals(line.path, fg_span_of(claim->path))) {
            claim->device = line.device;
            return true;
        }
    }
    return false;
}

void fg_verify_file(struct fg_verifier *verifier, const struct fg_sender *sender,
                    struct fg_event *event)
{
    struct fg_map_event *map = &event->map;
    if (map->path[0] != '/' || map->path[1] == '/' || sender->has_our_rights ||
        fg_user_can_read(sender->user, event))
        return;
    map->is_forbidden = !confirm_mapping(event);
    verifier->refused_files += map->is_forbidden;
}

void fg_verifier_report(const struct fg_verifier *verifier, const struct fg_log *log)
{
    if (verifier->refused_records > 0)
        fg_log(log, "refused %" PRIu64 " report%s about processes that the command did not start",
               verifier->refused_records, verifier->refused_records == 1 ? "" : "s");
    if (verifier->refused_files > 0)
        fg_log(log,
               "refused %" PRIu64 " report%s of a file that was not mapped when it was checked, "
               "and that a user of the command cannot read",
               verifier->refused_files, verifier->refused_files == 1 ? "" : "s");
}
