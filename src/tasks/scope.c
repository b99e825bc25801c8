#include "fg/tasks/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

struct target {
    pid_t pid;
    pid_t tid;
    bool is_process;
    uint64_t start_time;
};

struct fg_named_tasks {
    FG_ARRAY(struct target) living;
    char *name;
};

static bool is_dead(const struct fg_task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* A thread of the target that still runs, or 0. A process outlives its main thread. */
static pid_t living_thread(const struct target *target)
{
    struct fg_task_stat stat;
    if (!fg_task_stat_read(target->pid, target->tid, &stat))
        return errno == ENOENT || errno == ESRCH ? 0 : target->tid;
    if (stat.start_time != target->start_time)
        return 0;
    if (!is_dead(&stat))
        return target->tid;
    struct fg_ids threads = {0};
    if (target->is_process)
        fg_list_threads(target->pid, &threads);
    pid_t found = 0;
    for (size_t index = 0; index < threads.count; index++)
        if (threads.items[index] != target->tid)
            found = threads.items[index];
    FG_ARRAY_FREE(&threads);
    return found;
}

/* The kernel shows a process's mappings to just those who may watch it. */
static bool check_access(pid_t pid, pid_t tid, struct fg_error *error)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/maps", pid, tid);
    FG_AUTO_CLOSE int maps = open(path, O_RDONLY | O_CLOEXEC);
    if (maps >= 0 || (errno != EACCES && errno != EPERM))
        return true;

    FG_AUTO_BUFFER struct fg_buffer status = {0};
    fg_proc_read(pid, tid, "status", &status);
    struct fg_span users = fg_status_field(fg_buffer_span(&status), "Uid");
    uint64_t owner = 0;
    if (!fg_parse_decimal(fg_span_word(&users), &owner) || owner == geteuid())
        return fg_fail(error,
                       "process %d is protected: it has privileges, has changed its user, or has "
                       "made itself non-dumpable (prctl); run as root, with CAP_SYS_PTRACE",
                       pid);
    const struct passwd *user = getpwuid((uid_t)owner);
    FG_AUTO_FREE char *name = user ? fg_duplicate(user->pw_name) : fg_format("%u", (uid_t)owner);
    return fg_fail(error, "process %d belongs to user %s; run as that user, or with CAP_SYS_PTRACE",
                   pid, name);
}

static bool add_target(struct fg_named_tasks *targets, pid_t id, bool is_process,
                       struct fg_error *error)
{
    const char *kind = is_process ? "process" : "thread";
    struct target target = {fg_process_of(id), id, is_process};
    struct fg_task_stat stat;
    if (target.pid == 0 || !fg_task_stat_read(target.pid, id, &stat)) {
        /* Signal 0 is not sent. It finds a process that /proc hides. */
        if (kill(id, 0) == 0 && access("/proc/self", F_OK) != 0)
            return fg_fail(error, "%s %d cannot be read; mount /proc", kind, id);
        if (kill(id, 0) != 0 && errno == EPERM)
            return fg_fail(error, "%s %d belongs to another user; run as that user", kind, id);
        return fg_fail(error, "there is no %s %d", kind, id);
    }
    if (is_process && target.pid != id)
        return fg_fail(error, "%d is a thread of process %d; use -t %d, or -p %d", id, target.pid,
                       id, target.pid);
    if (target.pid == getpid())
        return fg_fail(error, "%s %d is fg-record itself", kind, id);
    target.start_time = stat.start_time;
    pid_t thread = living_thread(&target);
    if (thread == 0)
        return fg_fail(error, "%s %d has exited, and is a zombie", kind, id);
    FG_ARRAY_PUSH(&targets->living, target);
    if (!targets->name)
        targets->name = fg_duplicate(stat.name);
    return check_access(target.pid, thread, error);
}

static bool add_targets(struct fg_named_tasks *targets, const struct fg_ids *ids,
                        bool are_processes, struct fg_error *error)
{
    for (size_t index = 0; index < ids->count; index++)
        if (!add_target(targets, ids->items[index], are_processes, error))
            return false;
    return true;
}

struct fg_named_tasks *fg_named_tasks_find(const struct fg_scope *scope, struct fg_error *error)
{
    struct fg_named_tasks *targets = FG_NEW(struct fg_named_tasks);
    if (!add_targets(targets, &scope->processes, true, error) ||
        !add_targets(targets, &scope->threads, false, error)) {
        fg_named_tasks_destroy(targets);
        return NULL;
    }
    if (!targets->name) {
        struct fg_span name = fg_span_of(scope->cgroup ? scope->cgroup : "");
        while (fg_span_ends_with(name, "/"))
            name.length--;
        targets->name =
            name.length > 0 ? fg_format("%.*s", FG_SPAN_ARGUMENTS(name)) : fg_duplicate("system");
    }
    return targets;
}

void fg_named_tasks_destroy(struct fg_named_tasks *targets)
{
    if (!targets)
        return;
    FG_ARRAY_FREE(&targets->living);
    free(targets->name);
    free(targets);
}

char *fg_named_tasks_name(const struct fg_named_tasks *targets)
{
    return targets->name;
}

/* One that lives is enough, so a thousand targets cost no more than one. */
bool fg_named_tasks_have_ended(struct fg_named_tasks *targets)
{
    if (!targets->living.items)
        return false;
    while (targets->living.count > 0 && living_thread(&FG_ARRAY_LAST(&targets->living)) == 0)
        targets->living.count--;
    return targets->living.count == 0;
}
