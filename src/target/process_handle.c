/* Holds a process by a descriptor of its /proc folder, which can never lead to a later process with
 * the same pid, and opens files in its /tmp without following links. */
#include "process_handle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/os/procfs.h"
#include "fg/os/system.h"

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* Start times and the times of files both advance in ticks, of 10 ms at most. */
#define CLOCK_SLACK (20 * FG_MILLISECOND)

bool fg_handle_read(const struct fg_process_handle *process, const char *name,
                    struct fg_buffer *content)
{
    FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d/%s", process->proc, name);
    if (process->proc >= 0 && fg_read_file(path, content))
        return true;
    content->count = 0;
    return false;
}

/* Word `index` of the row that starts with `key`, or its last word if it has fewer. */
static struct fg_span status_word(struct fg_span status, const char *key, size_t index)
{
    struct fg_span row = fg_status_field(status, key);
    struct fg_span word = fg_span_word(&row);
    for (; index > 0 && row.length > 0; index--)
        word = fg_span_word(&row);
    return word;
}

struct fg_handle_status fg_handle_status(struct fg_process_handle *process)
{
    struct fg_handle_status result = {0};
    FG_AUTO_BUFFER struct fg_buffer content = {0};
    if (!fg_handle_read(process, "status", &content))
        return result;
    struct fg_span status = fg_buffer_span(&content);
    uint64_t number = 0;
    if (fg_parse_decimal(status_word(status, "Uid", 1), &number))
        process->user = (uid_t)number;
    if (fg_parse_decimal(status_word(status, "Gid", 1), &number))
        process->group = (gid_t)number;
    if (fg_parse_decimal(status_word(status, "NSpid", SIZE_MAX), &number) && number > 0)
        process->own_pid = (pid_t)number;
    fg_parse_hex(status_word(status, "SigCgt", 0), &result.caught_signals);

    /* The main thread may have exited before the others. */
    struct fg_span state = status_word(status, "State", 0);
    result.is_alive = !(fg_span_is(state, "Z") || fg_span_is(state, "X")) ||
                      (fg_parse_decimal(status_word(status, "Threads", 0), &number) && number > 1);
    result.is_stopped = fg_span_is(state, "T");
    return result;
}

static bool read_age(const struct fg_process_handle *process, uint64_t *age)
{
    FG_AUTO_BUFFER struct fg_buffer content = {0};
    fg_handle_read(process, "stat", &content);
    struct fg_task_stat stat;
    if (!fg_task_stat_parse(fg_buffer_span(&content), &stat))
        return false;
    uint64_t start = stat.start_time * (FG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    uint64_t now = fg_clock_read(CLOCK_BOOTTIME);
    *age = now - FG_MIN(start, now);
    return true;
}

static int open_folder(const struct fg_process_handle *process, const char *path)
{
    FG_AUTO_CLOSE int root = openat(process->proc, "root", FOLDER_FLAGS);
    /* In our /tmp, a pid from another namespace would name another process's files. */
    if (root < 0)
        return process->own_pid == process->pid ? open(path, FOLDER_FLAGS) : -1;
    /* If it is a link, it must not lead out of the process's root. */
    struct open_how how = {.flags = FOLDER_FLAGS, .resolve = RESOLVE_IN_ROOT};
    int folder = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    /* Linux before 5.6 lacks that call. There, no link is followed at all. */
    if (folder >= 0)
        return folder;
    folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (struct fg_span rest = fg_span_of(path); folder >= 0 && rest.length > 0;) {
        struct fg_span part = fg_span_split(&rest, '/');
        FG_AUTO_FREE char *name = fg_format("./%.*s", FG_SPAN_ARGUMENTS(part));
        FG_AUTO_CLOSE int parent = folder;
        folder = fg_span_is(part, "..") ? -1 : openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    }
    return folder;
}

void fg_handle_open(struct fg_process_handle *process, const struct fg_event *event,
                    uint64_t earliest)
{
    pid_t pid = event->pid;
    /* What was there before the recording began may be stamped with any earlier time. */
    uint64_t time = FG_MAX(event->time, earliest);
    FG_AUTO_FREE char *path = fg_format("/proc/%d", pid);
    *process = (struct fg_process_handle){
        .pid = pid, .own_pid = pid, .user = geteuid(), .group = getegid()};
    process->is_unverified = event->is_unverified;
    process->proc = event->is_unverified ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    uint64_t now = fg_now();
    uint64_t age = 0;
    if (!read_age(process, &age) || time + age + CLOCK_SLACK < now) {
        fg_close(&process->proc);
        age = now - FG_MIN(earliest, now);
    }
    process->start_date = fg_clock_read(CLOCK_REALTIME) - age;
    fg_handle_status(process);
    process->tmp = open_folder(process, "/tmp");
}

void fg_handle_close(struct fg_process_handle *process)
{
    fg_close(&process->proc);
    fg_close(&process->tmp);
}

void fg_handle_read_options(const struct fg_process_handle *process, const char *const *variables,
                            struct fg_buffer *options)
{
    FG_AUTO_BUFFER struct fg_buffer environment = {0};
    fg_handle_read(process, "cmdline", options);
    fg_handle_read(process, "environ", &environment);
    for (struct fg_span rest = fg_buffer_span(&environment); rest.length > 0;) {
        struct fg_span value = fg_span_split(&rest, '\0');
        struct fg_span name = fg_span_split(&value, '=');
        for (const char *const *wanted = variables; *wanted; wanted++)
            if (fg_span_is(name, *wanted))
                fg_buffer_printf(options, "%.*s ", FG_SPAN_ARGUMENTS(value));
    }
    for (size_t index = 0; index < options->count; index++)
        if (options->items[index] == '\0')
            options->items[index] = ' ';
}

bool fg_handle_has_thread(const struct fg_process_handle *process, const char *name)
{
    FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d/task", process->proc);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    FG_AUTO_BUFFER struct fg_buffer content = {0};
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(threads));) {
        FG_AUTO_FREE char *file = fg_format("task/%s/comm", entry->d_name);
        fg_handle_read(process, file, &content);
        struct fg_span text = fg_buffer_span(&content);
        is_found = fg_span_is(fg_span_split(&text, '\n'), name);
    }
    closedir(threads);
    return is_found;
}

bool fg_handle_signal(const struct fg_process_handle *process, int number)
{
    if (syscall(SYS_pidfd_send_signal, process->proc, number, NULL, 0) == 0)
        return true;
    /* Linux before 5.1 lacks that call. The folder is empty once its process has gone. */
    return errno == ENOSYS && faccessat(process->proc, "stat", F_OK, 0) == 0 &&
           kill(process->pid, number) == 0;
}

bool fg_handle_is_older(const struct fg_process_handle *process, const struct stat *status)
{
    if (status->st_mtim.tv_sec < 0)
        return true;
    uint64_t date = fg_nanoseconds(status->st_mtim);
    return date + CLOCK_SLACK < process->start_date;
}

static const char *problem_with(const struct fg_process_handle *process, int file, mode_t type)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return "cannot be examined";
    if (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1))
        return "is a link";
    if ((status.st_mode & S_IFMT) != type)
        return "is the wrong kind of file";
    if (status.st_uid != process->user && status.st_uid != 0)
        return "belongs to another user";
    if (process->is_unverified && status.st_uid == 0 && !(status.st_mode & S_IROTH))
        return "is private, and its process had gone before it could be checked";
    return NULL;
}

int fg_handle_find(const struct fg_process_handle *process, int folder, const char *name,
                   mode_t type, const char **problem)
{
    int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    *problem = file < 0 ? NULL : problem_with(process, file, type);
    if (*problem)
        fg_close(&file);
    return file;
}

static int reopen(int found, const char **problem)
{
    FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d", found);
    /* Otherwise the owner could make us wait, by taking a lease on it. */
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        *problem = "cannot be read";
    return file;
}

int fg_handle_open_file(const struct fg_process_handle *process, int folder, const char *name,
                        const char **problem)
{
    FG_AUTO_CLOSE int found = fg_handle_find(process, folder, name, S_IFREG, problem);
    return found < 0 ? -1 : reopen(found, problem);
}

int fg_handle_open_folder(const struct fg_process_handle *process, const char *path)
{
    if (strcmp(path, "/tmp") == 0)
        return fcntl(process->tmp, F_DUPFD_CLOEXEC, 0);
    return open_folder(process, path);
}

int fg_handle_open_held_file(const struct fg_process_handle *process, const char *path,
                             const char **problem)
{
    FG_AUTO_FREE char *folder = fg_format("/proc/self/fd/%d/fd", process->proc);
    DIR *descriptors = opendir(folder);
    if (!descriptors)
        return -1;
    FG_AUTO_CLOSE int found = -1;
    for (const struct dirent *entry; found < 0 && (entry = readdir(descriptors));) {
        char link[PATH_MAX];
        ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link));
        if (length > 0 && fg_span_is((struct fg_span){link, (size_t)length}, path))
            found = openat(dirfd(descriptors), entry->d_name, O_PATH | O_CLOEXEC);
    }
    closedir(descriptors);
    if (found < 0)
        return -1;
    *problem = problem_with(process, found, S_IFREG);
    return *problem ? -1 : reopen(found, problem);
}

uint64_t fg_handle_clock_offset(const struct fg_process_handle *process)
{
    FG_AUTO_BUFFER struct fg_buffer offsets = {0};
    if (!fg_handle_read(process, "timens_offsets", &offsets))
        return 0;
    return fg_monotonic_offset() - fg_parse_monotonic_offset(&offsets);
}
