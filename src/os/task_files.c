/* Rereads a thread's /proc files with pread, which costs far less than opening them each time. */
#include "fg/os/task_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

/* More than 52 fields of 20 digits and a name. */
#define TEXT_SIZE 1280

/* Of `robust_head` in glibc's struct pthread. */
#define ROBUST_LIST_OFFSET 0x2e0

static const char *const file_names[FG_TASK_FILE_COUNT] = {
    [FG_TASK_SCHEDSTAT] = "schedstat", [FG_TASK_SCHED] = "sched", [FG_TASK_STAT] = "stat",
    [FG_TASK_SYSCALL] = "syscall",     [FG_TASK_IO] = "io",
};

struct fg_task_files fg_task_files_of(pid_t pid, pid_t tid)
{
    struct fg_task_files files = {.pid = pid, .tid = tid};
    for (int file = 0; file < FG_TASK_FILE_COUNT; file++)
        files.descriptors[file] = -1;
    return files;
}

void fg_task_files_close(struct fg_task_files *files)
{
    for (int file = 0; file < FG_TASK_FILE_COUNT; file++)
        fg_close(&files->descriptors[file]);
}

/* The upper half is left for the modules and the output. */
static bool is_scarce(int descriptor)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)descriptor >= limit.rlim_cur / 2;
}

/* Empty if the file cannot be read. */
static struct fg_span read_text(struct fg_task_files *files, enum fg_task_file file,
                                char text[TEXT_SIZE])
{
    int *descriptor = &files->descriptors[file];
    bool is_new = *descriptor < 0;
    if (is_new) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", files->pid, files->tid,
                 file_names[file]);
        *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = *descriptor < 0 ? -1 : pread(*descriptor, text, TEXT_SIZE, 0);
    files->lacks_resources = length < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);
    if (is_new && is_scarce(*descriptor))
        fg_close(descriptor);
    /* Without the newline. */
    return length > 0 ? (struct fg_span){text, (size_t)length - 1} : fg_span_of("");
}

bool fg_task_read_schedstat(struct fg_task_files *files, struct fg_schedstat *schedstat)
{
    char text[TEXT_SIZE];
    return fg_schedstat_parse(read_text(files, FG_TASK_SCHEDSTAT, text), schedstat);
}

bool fg_task_read_sched_clock(struct fg_task_files *files, uint64_t *clock)
{
    char text[TEXT_SIZE];
    return fg_sched_parse(read_text(files, FG_TASK_SCHED, text), clock);
}

static uint64_t number_in(struct fg_span field)
{
    uint64_t number = 0;
    return fg_parse_decimal(field, &number) ? number : 0;
}

bool fg_task_read_stat(struct fg_task_files *files, struct fg_task_stat *stat)
{
    char text[TEXT_SIZE];
    return fg_task_stat_parse(read_text(files, FG_TASK_STAT, text), stat);
}

bool fg_task_read_syscall(struct fg_task_files *files, long *number,
                          uint64_t arguments[FG_CALL_ARGUMENT_COUNT])
{
    char text[TEXT_SIZE];
    struct fg_blocked_call call;
    if (!fg_blocked_call_parse(read_text(files, FG_TASK_SYSCALL, text), &call) || !call.has_number)
        return false;
    *number = (long)call.number;
    memcpy(arguments, call.arguments, sizeof(call.arguments));
    return true;
}

uint64_t fg_task_read_io_count(struct fg_task_files *files)
{
    char text[TEXT_SIZE];
    struct fg_span counts = read_text(files, FG_TASK_IO, text);
    return number_in(fg_status_field(counts, "syscr")) +
           number_in(fg_status_field(counts, "syscw"));
}

bool fg_task_read_switches(const struct fg_task_files *files, struct fg_switch_counts *switches)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(files->pid, files->tid, "status", &file))
        return false;
    struct fg_span status = fg_buffer_span(&file);
    switches->sleeps = number_in(fg_status_field(status, "voluntary_ctxt_switches"));
    switches->preemptions = number_in(fg_status_field(status, "nonvoluntary_ctxt_switches"));
    return true;
}

/* glibc keeps a thread's list of robust mutexes in its descriptor, which lies above its stack. */
uint64_t fg_task_read_stack_top(struct fg_task_files *files)
{
    struct fg_task_stat stat;
    if (files->tid == files->pid)
        return fg_task_read_stat(files, &stat) ? stat.stack_start : 0;
    uintptr_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, files->tid, &list, &size) == 0 ? list : 0;
}

/* The descriptor starts with its own address. */
uint64_t fg_glibc_thread_pointer(pid_t tid, uint64_t likely)
{
    uintptr_t list = 0;
    size_t size;
    uint64_t self = 0;
    if (syscall(SYS_get_robust_list, tid, &list, &size) != 0 || list == 0)
        return 0;
    if (list - ROBUST_LIST_OFFSET == likely)
        return likely;
    fg_read_remote(tid, list - ROBUST_LIST_OFFSET, &self, sizeof(self));
    return self == list - ROBUST_LIST_OFFSET ? self : 0;
}

pid_t fg_inner_thread_id(pid_t pid, pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(pid, tid, "status", &file))
        return 0;
    struct fg_span ids = fg_status_field(fg_buffer_span(&file), "NSpid");
    uint64_t inner = (uint64_t)tid;
    for (uint64_t id; fg_parse_decimal(fg_span_word(&ids), &id);)
        inner = id;
    return (pid_t)inner;
}

uint64_t fg_exec_fingerprint(pid_t pid)
{
    struct fg_task_stat stat;
    return fg_task_stat_read(pid, pid, &stat) ? stat.exec_fingerprint : 0;
}

bool fg_schedstat_check(struct fg_error *error)
{
    struct fg_schedstat own;
    bool has_schedstat = fg_schedstat_read(getpid(), gettid(), &own) && own.timeslices > 0;
    return has_schedstat ||
           fg_fail(error, "watching threads needs /proc/PID/schedstat; mount /proc for this "
                          "pid namespace, on a kernel with CONFIG_SCHED_INFO");
}
