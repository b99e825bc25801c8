/* Forks the command and holds it on a socket until a source is ready, then lets it exec. This
 * process becomes a subreaper, so that daemons stay its descendants and can still be followed. */
#include "fg/os/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/map.h"
#include "fg/base/memory.h"
#include "fg/base/span.h"
#include "fg/os/procfs.h"

enum {
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

/* What a helper knows of the command's end, in memory that it shares with us. */
struct ending {
    atomic_bool has_ended;
    atomic_int status;
    atomic_int fatal_signal;
};

struct fg_launch {
    char *const *arguments;
    char *path;
    bool is_output_diverted;
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptor_limit;
    bool adopts_orphans;
    struct fg_map own_children; /* the command, and any that a shell left us before it */
    pid_t owner;                /* the process that made the launch */
    pid_t helper;               /* or 0 */
    pid_t parent;               /* the command's: the owner, or a helper */
    struct ending *ending;      /* NULL if there is no helper */
    pid_t pid;
    int channel; /* to the held process, else -1: a byte lets it go, and an errno may come back */
};

/* 0 if the file can be executed, else why not. */
static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return eaccess(path, X_OK) == 0 ? 0 : errno;
}

static char *search_path(const char *name, int *cause)
{
    const char *folders = getenv("PATH");
    struct fg_span rest = fg_span_of(folders ? folders : "/usr/local/bin:/usr/bin:/bin");
    *cause = ENOENT;
    /* An empty entry, even the last one, is the current folder. */
    for (bool is_last = false; !is_last;) {
        is_last = !fg_span_find(rest, ":");
        struct fg_span folder = fg_span_split(&rest, ':');
        if (folder.length == 0)
            folder = fg_span_of(".");
        char *path = fg_format("%.*s/%s", FG_SPAN_ARGUMENTS(folder), name);
        int problem = check_program(path);
        if (problem == 0)
            return path;
        if (problem == EACCES && access(path, F_OK) == 0)
            *cause = EACCES;
        free(path);
    }
    return NULL;
}

static char *find_program(const char *name, struct fg_error *error)
{
    int cause = 0;
    char *path = NULL;
    if (strchr(name, '/')) {
        cause = check_program(name);
        path = cause == 0 ? fg_duplicate(name) : NULL;
    } else {
        path = search_path(name, &cause);
    }
    if (!path)
        fg_error_set(error, cause, "cannot run %s", name);
    return path;
}

struct fg_launch *fg_launch_create(char *const *arguments, bool is_output_diverted,
                                   struct fg_error *error)
{
    char *path = find_program(arguments[0], error);
    if (!path)
        return NULL;
    struct fg_launch *launch = FG_NEW(struct fg_launch);
    launch->arguments = arguments;
    launch->path = path;
    launch->is_output_diverted = is_output_diverted;
    launch->channel = -1;
    launch->owner = launch->parent = getpid();
    pthread_sigmask(SIG_BLOCK, NULL, &launch->mask);
    getrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
    /* While SIGCHLD is ignored, the kernel throws a child's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &launch->on_child);
    return launch;
}

static void end_held_process(struct fg_launch *launch)
{
    if (launch->channel < 0)
        return;
    close(launch->channel);
    launch->channel = -1;
    kill(launch->pid, SIGKILL);
    waitpid(launch->pid, NULL, 0);
    launch->pid = 0;
}

void fg_launch_destroy(struct fg_launch *launch)
{
    if (!launch)
        return;
    end_held_process(launch);
    if (launch->helper > 0)
        waitpid(launch->helper, NULL, WNOHANG);
    /* Reaped, its CPU time counts as ours for time(1) and its like. */
    if (launch->pid > 0)
        waitpid(launch->pid, NULL, WNOHANG);
    if (launch->ending)
        munmap(launch->ending, sizeof(*launch->ending));
    fg_map_deinit(&launch->own_children);
    free(launch->path);
    free(launch);
}

int fg_launch_failure_status(const struct fg_error *error)
{
    return error->number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

const char *fg_launch_path(const struct fg_launch *launch)
{
    return launch->path;
}

pid_t fg_launch_pid(const struct fg_launch *launch)
{
    return launch->pid;
}

static _Noreturn void become_command(const struct fg_launch *launch, int channel,
                                     fg_launch_preparer *prepare, void *context)
{
    char byte = 0;
    if (TEMP_FAILURE_RETRY(read(channel, &byte, 1)) != 1)
        _exit(STATUS_CANNOT_EXECUTE);
    if (launch->is_output_diverted)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (prepare)
        prepare(context);
    setrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
    sigaction(SIGCHLD, &launch->on_child, NULL);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);

    /* Unlike execv, this hands a script with no "#!" line to the shell. */
    execvp(launch->path, launch->arguments);
    int cause = errno;
    send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_EXECUTE);
}

static bool fail_to_start(const struct fg_launch *launch, struct fg_error *error)
{
    return fg_fail_errno(error, errno, "cannot start %s", launch->arguments[0]);
}

/* A source that has failed may have left a held process, and a helper that was its parent. */
static void start_afresh(struct fg_launch *launch)
{
    end_held_process(launch);
    if (launch->ending)
        munmap(launch->ending, sizeof(*launch->ending));
    launch->ending = NULL;
    launch->parent = launch->owner;
}

static bool make_channel(struct fg_launch *launch, int *far_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    launch->channel = ends[0];
    *far_end = ends[1];
    return true;
}

static bool fork_command(struct fg_launch *launch, int far_end, fg_launch_preparer *prepare,
                         void *context)
{
    pid_t pid = fork();
    if (pid <= 0)
        fg_close(&launch->channel);
    if (pid == 0)
        become_command(launch, far_end, prepare, context);
    launch->pid = FG_MAX(pid, 0);
    return pid > 0;
}

bool fg_launch_hold(struct fg_launch *launch, fg_launch_preparer *prepare, void *context,
                    struct fg_error *error)
{
    start_afresh(launch);
    FG_AUTO_CLOSE int far_end = -1;
    return (make_channel(launch, &far_end) && fork_command(launch, far_end, prepare, context)) ||
           fail_to_start(launch, error);
}

/* The helper sends the command's pid, or the negated cause of its failure. */
static pid_t fork_parent(struct fg_launch *launch, fg_launch_preparer *prepare, void *context)
{
    FG_AUTO_CLOSE int far_end = -1;
    if (!make_channel(launch, &far_end))
        return -1;
    fg_launch_adopt_orphans(launch);
    pid_t helper = fork();
    pid_t answer = helper < 0 ? -errno : -ECHILD;
    if (helper == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1L, 0, 0, 0);
        answer = fork_command(launch, far_end, prepare, context) ? launch->pid : -errno;
        send(far_end, &answer, sizeof(answer), MSG_NOSIGNAL);
        if (answer < 0)
            _exit(STATUS_CANNOT_EXECUTE);
    } else if (helper > 0) {
        fg_close(&far_end);
        fg_read_some(launch->channel, &answer, sizeof(answer));
    }
    if (answer < 0) {
        fg_close(&launch->channel);
        errno = -answer;
        return -1;
    }
    launch->pid = answer;
    launch->parent = helper > 0 ? helper : getpid();
    fg_map_put(&launch->own_children, (uint64_t)launch->pid);
    return helper;
}

pid_t fg_launch_hold_with_helper(struct fg_launch *launch, bool is_parent,
                                 fg_launch_preparer *prepare, void *context, struct fg_error *error)
{
    start_afresh(launch);
    if (!is_parent && !fg_launch_hold(launch, prepare, context, error))
        return -1;
    if (!is_parent)
        fg_launch_adopt_orphans(launch);
    launch->ending = mmap(NULL, sizeof(*launch->ending), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (launch->ending == MAP_FAILED)
        fg_out_of_memory();
    pid_t helper = is_parent ? fork_parent(launch, prepare, context) : fork();
    launch->helper = helper;
    if (helper < 0)
        fail_to_start(launch, error);
    else
        fg_map_put(&launch->own_children, (uint64_t)(helper > 0 ? helper : getpid()));
    return helper;
}

bool fg_launch_release(struct fg_launch *launch, struct fg_error *error)
{
    int cause = 0;
    send(launch->channel, "", 1, MSG_NOSIGNAL);
    /* The other end closes on exec. If the process was killed first, its status will say so. */
    if (TEMP_FAILURE_RETRY(read(launch->channel, &cause, sizeof(cause))) == sizeof(cause)) {
        end_held_process(launch);
        const char *what = cause == ENOENT ? "the interpreter or loader of " : "";
        return fg_fail_errno(error, cause, "cannot run %s%s", what, launch->arguments[0]);
    }
    close(launch->channel);
    launch->channel = -1;
    return true;
}

static bool has_ended(pid_t pid, int *status)
{
    siginfo_t child = {0};
    if (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0)
        return false;
    /* The stops of a traced child are reported too, though only its end was asked for. */
    bool was_killed = child.si_code == CLD_KILLED || child.si_code == CLD_DUMPED;
    if (!was_killed && child.si_code != CLD_EXITED)
        return false;
    *status = child.si_status + (was_killed ? STATUS_SIGNALLED : 0);
    return true;
}

bool fg_launch_pass_on_end(const struct fg_launch *launch)
{
    int status = 0;
    if (!has_ended(launch->pid, &status))
        return false;
    launch->ending->status = status;
    launch->ending->has_ended = true;
    if (getppid() == launch->owner)
        kill(launch->owner, SIGCHLD);
    return true;
}

void fg_launch_note_fatal_signal(const struct fg_launch *launch, int number)
{
    launch->ending->fatal_signal = number;
}

bool fg_launch_has_ended(const struct fg_launch *launch, int *status)
{
    const struct ending *ending = launch->ending;
    if (ending && ending->has_ended)
        *status = ending->status;
    else if (!has_ended(launch->pid, status))
        return false;
    if (ending && ending->fatal_signal != 0 && *status == STATUS_SIGNALLED + SIGKILL)
        *status = STATUS_SIGNALLED + ending->fatal_signal;
    return true;
}

bool fg_launch_is_orphan(const struct fg_launch *launch, pid_t pid, pid_t parent)
{
    return fg_launch_is_adopter(launch, parent) && pid != launch->owner &&
           !fg_map_find(&launch->own_children, (uint64_t)pid);
}

void fg_launch_add_orphans(const struct fg_launch *launch, struct fg_ids *pids)
{
    if (!launch->adopts_orphans)
        return;
    struct fg_ids family = {0};
    FG_ARRAY_PUSH(&family, launch->owner);
    fg_add_descendants(&family);
    for (size_t index = 1; index < family.count; index++) {
        pid_t pid = family.items[index];
        struct fg_task_stat stat;
        if (fg_task_stat_read(pid, pid, &stat) && fg_launch_is_orphan(launch, pid, stat.parent))
            FG_ARRAY_PUSH(pids, pid);
    }
    FG_ARRAY_FREE(&family);
}

void fg_launch_adopt_orphans(struct fg_launch *launch)
{
    launch->adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1L, 0, 0, 0) == 0;
    struct fg_ids children = {0};
    fg_launch_add_orphans(launch, &children);
    for (size_t index = 0; index < children.count; index++)
        fg_map_put(&launch->own_children, (uint64_t)children.items[index]);
    fg_map_put(&launch->own_children, (uint64_t)launch->pid);
    FG_ARRAY_FREE(&children);
}

bool fg_launch_owns_child(const struct fg_launch *launch, pid_t child, pid_t parent)
{
    return child == launch->pid ||
           (launch->adopts_orphans && fg_launch_is_orphan(launch, child, parent));
}

bool fg_launch_is_adopter(const struct fg_launch *launch, pid_t pid)
{
    return pid == launch->owner || pid == launch->parent;
}

/* The kernel names the next child to wait for without a search of every process. False if that
 * child is not an exited orphan; the caller must then search for any that are. */
static bool reap_in_turn(const struct fg_launch *launch)
{
    for (;;) {
        siginfo_t next = {0};
        if (waitid(P_ALL, 0, &next, WEXITED | WNOHANG | WNOWAIT) != 0 || next.si_pid == 0)
            return true;
        struct fg_task_stat stat;
        if (fg_map_find(&launch->own_children, (uint64_t)next.si_pid) ||
            !fg_task_stat_read(next.si_pid, next.si_pid, &stat) || stat.parent != getpid() ||
            stat.state != 'Z' || fg_process_of(next.si_pid) != next.si_pid ||
            waitpid(next.si_pid, NULL, WNOHANG) <= 0)
            return false;
    }
}

void fg_launch_reap_orphans(const struct fg_launch *launch)
{
    if (!launch->adopts_orphans || reap_in_turn(launch))
        return;
    struct fg_ids orphans = {0};
    fg_launch_add_orphans(launch, &orphans);
    int status = 0;
    for (size_t index = 0; index < orphans.count; index++)
        if (has_ended(orphans.items[index], &status))
            waitpid(orphans.items[index], NULL, WNOHANG);
    FG_ARRAY_FREE(&orphans);
}

void fg_signal_family(pid_t child, int number)
{
    /* To kill(2), 0 would be our own process group. */
    if (child <= 0)
        return;
    /* All are found first: an orphan can no longer be told from an unrelated process. */
    struct fg_ids family = {0};
    FG_ARRAY_PUSH(&family, child);
    fg_add_descendants(&family);
    for (size_t index = 0; index < family.count; index++) {
        kill(family.items[index], number);
        kill(family.items[index], SIGCONT);
    }
    FG_ARRAY_FREE(&family);
}

void fg_add_living_orphans(const struct fg_launch *launch, struct fg_map *pids)
{
    struct fg_ids family = {0};
    fg_launch_add_orphans(launch, &family);
    if (family.count > 0)
        fg_add_descendants(&family);
    for (size_t index = 0; index < family.count; index++) {
        pid_t pid = family.items[index];
        struct fg_task_stat stat;
        if (fg_task_stat_read(pid, pid, &stat) && stat.state != 'Z')
            fg_map_put(pids, (uint64_t)pid);
    }
    FG_ARRAY_FREE(&family);
}
