/* Checks the pids and tids that the user named, and notices when all have exited. */
#include "fg/tasks/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

struct named_task {
    pid_t pid;
    pid_t tid;
    bool is_process;
    uint64_t start_time;
};

struct fg_named_tasks {
    FG_ARRAY(struct named_task) living;
    char *name;
};

/* A thread of the task that still runs, or 0. A process outlives its leader. */
static pid_t living_thread(const struct named_task *task)
{
    struct fg_task_stat stat;
    if (!fg_task_stat_read(task->pid, task->tid, &stat))
        return errno == ENOENT || errno == ESRCH ? 0 : task->tid;
    if (stat.start_time != task->start_time)
        return 0;
    if (!fg_task_is_dead(&stat))
        return task->tid;
    struct fg_ids threads = {0};
    if (task->is_process)
        fg_list_threads(task->pid, &threads);
    pid_t found = 0;
    for (size_t index = 0; index < threads.count; index++)
        if (threads.items[index] != task->tid)
            found = threads.items[index];
    FG_ARRAY_FREE(&threads);
    return found;
}

/* The kernel shows a process's mappings to exactly those who may profile it. */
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

static bool add_task(struct fg_named_tasks *tasks, pid_t id, bool is_process,
                     struct fg_error *error)
{
    const char *kind = is_process ? "process" : "thread";
    struct named_task task = {fg_process_of(id), id, is_process};
    struct fg_task_stat stat;
    if (task.pid == 0 || !fg_task_stat_read(task.pid, id, &stat)) {
        /* Signal 0 is not sent. It finds a process that /proc hides. */
        if (kill(id, 0) == 0 && access("/proc/self", F_OK) != 0)
            return fg_fail(error, "%s %d cannot be read; mount /proc", kind, id);
        if (kill(id, 0) != 0 && errno == EPERM)
            return fg_fail(error, "%s %d belongs to another user; run as that user", kind, id);
        return fg_fail(error, "there is no %s %d", kind, id);
    }
    if (is_process && task.pid != id)
        return fg_fail(error, "%d is a thread of process %d; use -t %d, or -p %d", id, task.pid, id,
                       task.pid);
    if (task.pid == getpid())
        return fg_fail(error, "%s %d is fg-record itself", kind, id);
    task.start_time = stat.start_time;
    pid_t thread = living_thread(&task);
    if (thread == 0)
        return fg_fail(error, "%s %d has exited, and is a zombie", kind, id);
    FG_ARRAY_PUSH(&tasks->living, task);
    if (!tasks->name)
        tasks->name = fg_duplicate(stat.name);
    return check_access(task.pid, thread, error);
}

static bool add_tasks(struct fg_named_tasks *tasks, const struct fg_ids *ids, bool are_processes,
                      struct fg_error *error)
{
    for (size_t index = 0; index < ids->count; index++)
        if (!add_task(tasks, ids->items[index], are_processes, error))
            return false;
    return true;
}

struct fg_named_tasks *fg_named_tasks_find(const struct fg_scope *scope, struct fg_error *error)
{
    struct fg_named_tasks *tasks = FG_NEW(struct fg_named_tasks);
    if (!add_tasks(tasks, &scope->processes, true, error) ||
        !add_tasks(tasks, &scope->threads, false, error)) {
        fg_named_tasks_destroy(tasks);
        return NULL;
    }
    if (!tasks->name) {
        struct fg_span name = fg_span_of(scope->cgroup ? scope->cgroup : "");
        while (fg_span_ends_with(name, "/"))
            name.length--;
        tasks->name =
            name.length > 0 ? fg_format("%.*s", FG_SPAN_ARGUMENTS(name)) : fg_duplicate("system");
    }
    return tasks;
}

void fg_named_tasks_destroy(struct fg_named_tasks *tasks)
{
    if (!tasks)
        return;
    FG_ARRAY_FREE(&tasks->living);
    free(tasks->name);
    free(tasks);
}

char *fg_named_tasks_name(const struct fg_named_tasks *tasks)
{
    return tasks->name;
}

/* It stops at the first that is alive, so a thousand ids cost no more than one. */
bool fg_named_tasks_have_ended(struct fg_named_tasks *tasks)
{
    if (!tasks->living.items)
        return false;
    while (tasks->living.count > 0 && living_thread(&FG_ARRAY_LAST(&tasks->living)) == 0)
        tasks->living.count--;
    return tasks->living.count == 0;
}
