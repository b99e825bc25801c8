/* Holds a process by a descriptor of its /proc folder, which can never lead to a later process with
 * the same pid, and opens files in its /tmp without following links. */
#include "process_handle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/os/procfs.h"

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

static int open_tmp(const struct fg_process_handle *process)
{
    FG_AUTO_CLOSE int root = openat(process->proc, "root", FOLDER_FLAGS);
    /* In our /tmp, a pid from another namespace would name another process's files. */
    if (root < 0)
        return process->own_pid == process->pid ? open("/tmp", FOLDER_FLAGS) : -1;
    /* If it is a link, it must not lead out of the process's root. */
    struct open_how how = {.flags = FOLDER_FLAGS, .resolve = RESOLVE_IN_ROOT};
    int tmp = (int)syscall(SYS_openat2, root, "tmp", &how, sizeof(how));
    return tmp >= 0 ? tmp : openat(root, "tmp", FOLDER_FLAGS | O_NOFOLLOW);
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
    process->tmp = open_tmp(process);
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
    uint64_t date =
        (uint64_t)status->st_mtim.tv_sec * FG_SECOND + (uint64_t)status->st_mtim.tv_nsec;
    return date + CLOCK_SLACK < process->start_date;
}

int fg_handle_find(const struct fg_process_handle *process, int folder, const char *name,
                   mode_t type, const char **problem)
{
    *problem = NULL;
    int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (file < 0)
        return -1;
    if (fstat(file, &status) != 0)
        *problem = "cannot be examined";
    else if (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1))
        *problem = "is a link";
    else if ((status.st_mode & S_IFMT) != type)
        *problem = "is the wrong kind of file";
    else if (status.st_uid != process->user && status.st_uid != 0)
        *problem = "belongs to another user";
    else if (process->is_unverified && status.st_uid == 0 && !(status.st_mode & S_IROTH))
        *problem = "is private, and its process had gone before it could be checked";
    if (*problem)
        fg_close(&file);
    return file;
}

int fg_handle_open_file(const struct fg_process_handle *process, int folder, const char *name,
                        const char **problem)
{
    FG_AUTO_CLOSE int found = fg_handle_find(process, folder, name, S_IFREG, problem);
    if (found < 0)
        return -1;
    FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d", found);
    /* Otherwise the owner could make us wait, by taking a lease on it. */
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        *problem = "cannot be read";
    return file;
}
