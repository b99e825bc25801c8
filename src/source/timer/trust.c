#include "trust.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/os/procfs.h"

/* A line of descent breaks if an ancestor exits while it is followed. */
#define MOST_TRACES 8

static void drop_handle(struct fg_member_handle *handle)
{
    if (handle->pid != 0)
        close(handle->descriptor);
    handle->pid = 0;
}

void fg_trust_deinit(struct fg_trust *trust)
{
    for (size_t index = 0; index < FG_TRUST_HANDLE_COUNT; index++)
        drop_handle(&trust->handles[index]);
    fg_map_deinit(&trust->members);
    fg_map_deinit(&trust->verdicts);
}

void fg_trust_begin_round(struct fg_trust *trust)
{
    while (trust->verdicts.entries.count > 0)
        fg_map_remove(&trust->verdicts, FG_ARRAY_LAST(&trust->verdicts.entries).key);
}

void fg_trust_forget(struct fg_trust *trust, pid_t pid)
{
    fg_map_remove(&trust->members, (uint64_t)pid);
    fg_map_remove(&trust->verdicts, (uint64_t)pid);
    if (trust->handles[pid % FG_TRUST_HANDLE_COUNT].pid == pid)
        drop_handle(&trust->handles[pid % FG_TRUST_HANDLE_COUNT]);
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

/* Follows parents up to a member or to us. FG_KIN_GONE if the line breaks. */
static enum fg_kinship trace(const struct fg_trust *trust, pid_t pid, struct fg_task_stat stat)
{
    for (;;) {
        const struct fg_map_entry *member = fg_map_find(&trust->members, (uint64_t)pid);
        if (member && member->number == stat.start_time)
            return FG_KIN_MEMBER;
        if (stat.parent == getpid())
            return fg_launch_owns_child(trust->launch, pid) ? FG_KIN_MEMBER : FG_KIN_STRANGER;
        if (stat.parent == 0)
            return FG_KIN_STRANGER;
        uint64_t child_start = stat.start_time;
        pid = stat.parent;
        if (!fg_task_stat_read(pid, pid, &stat) || stat.start_time > child_start)
            return FG_KIN_GONE;
    }
}

static enum fg_kinship judge_process(struct fg_trust *trust, pid_t pid)
{
    enum fg_kinship kinship = FG_KIN_GONE;
    struct fg_task_stat stat;
    for (int traces = 0; kinship == FG_KIN_GONE && traces < MOST_TRACES; traces++) {
        /* A process that is being reaped has no parent left. */
        if (!fg_task_stat_read(pid, pid, &stat) || stat.state == 'X' ||
            (stat.parent == 0 && !exists(pid)))
            return FG_KIN_GONE;
        kinship = trace(trust, pid, stat);
    }
    if (kinship == FG_KIN_MEMBER)
        fg_map_put(&trust->members, (uint64_t)pid)->number = stat.start_time;
    return kinship == FG_KIN_STRANGER && !is_proc_ours() ? FG_KIN_GONE : kinship;
}

/* Reading /proc in every round would be a good part of all that a warm recorder does. */
static enum fg_kinship judge_by_handle(struct fg_trust *trust, pid_t pid)
{
    struct fg_member_handle *handle = &trust->handles[pid % FG_TRUST_HANDLE_COUNT];
    if (handle->pid == pid && syscall(SYS_pidfd_send_signal, handle->descriptor, 0, NULL, 0) == 0)
        return FG_KIN_MEMBER;
    if (!fg_map_find(&trust->members, (uint64_t)pid))
        return judge_process(trust, pid);
    /* Opened first: if its process is there later, that is the one which was judged. */
    drop_handle(handle);
    handle->descriptor = (int)syscall(SYS_pidfd_open, pid, 0);
    handle->pid = handle->descriptor < 0 ? 0 : pid;
    enum fg_kinship kinship = judge_process(trust, pid);
    if (kinship != FG_KIN_MEMBER)
        drop_handle(handle);
    return kinship;
}

static enum fg_kinship judge_pid(struct fg_trust *trust, pid_t pid)
{
    const struct fg_map_entry *known = fg_map_find(&trust->verdicts, (uint64_t)pid);
    enum fg_kinship kinship = known ? (enum fg_kinship)known->number : judge_by_handle(trust, pid);
    fg_map_put(&trust->verdicts, (uint64_t)pid)->number = kinship;
    return kinship;
}

bool fg_trust_is_member(struct fg_trust *trust, pid_t pid)
{
    return judge_pid(trust, pid) == FG_KIN_MEMBER;
}

static enum fg_kinship judge_sender(struct fg_trust *trust, struct fg_sender *sender)
{
    enum fg_kinship kinship = sender->has_ended ? FG_KIN_GONE : judge_pid(trust, sender->pid);
    if (kinship == FG_KIN_GONE)
        return kinship;
    const struct fg_map_entry *member = fg_map_find(&trust->members, (uint64_t)sender->pid);
    uint64_t start_time = kinship == FG_KIN_MEMBER && member ? member->number : 0;
    if (sender->start_time == 0)
        sender->start_time = start_time;
    sender->has_ended = sender->start_time != start_time;
    return sender->has_ended ? FG_KIN_GONE : kinship;
}

enum fg_kinship fg_trust_judge(struct fg_trust *trust, struct fg_sender *sender, pid_t tid)
{
    enum fg_kinship kinship = judge_sender(trust, sender);
    if (kinship == FG_KIN_STRANGER || tid == sender->pid)
        return kinship;
    if (!sender->has_ended && (syscall(SYS_tgkill, sender->pid, tid, 0) == 0 || errno != ESRCH))
        return kinship;
    return exists(tid) ? FG_KIN_STRANGER : FG_KIN_GONE;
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

void fg_trust_vet_file(struct fg_trust *trust, const struct fg_sender *sender,
                       struct fg_event *event)
{
    struct fg_map_event *map = &event->map;
    if (map->path[0] != '/' || map->path[1] == '/' || sender->has_our_rights ||
        fg_user_can_read(sender->user, event))
        return;
    map->is_forbidden = !confirm_mapping(event);
    trust->refused_files += map->is_forbidden;
}

void fg_trust_report(const struct fg_trust *trust, const struct fg_log *log)
{
    if (trust->refused_notes > 0)
        fg_log(log, "refused %" PRIu64 " report%s about processes that the command did not start",
               trust->refused_notes, trust->refused_notes == 1 ? "" : "s");
    if (trust->refused_files > 0)
        fg_log(log,
               "refused %" PRIu64 " report%s of a file that was not mapped when it was checked, "
               "and that a user of the command cannot read",
               trust->refused_files, trust->refused_files == 1 ? "" : "s");
}
