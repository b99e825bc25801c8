#include "setuid.h"

#include <elf.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "access.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

static const char own_program[] = "/proc/self/exe";

static bool may_have_lost_privileges(pid_t pid)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    if (fg_proc_read(pid, pid, "status", &status) &&
        fg_span_is(fg_status_field(fg_buffer_span(&status), "NoNewPrivs"), "1"))
        return false;
    FG_AUTO_FREE char *program = fg_format("/proc/%d/exe", pid);
    struct stat file;
    /* Of a program that may be executed but not read, we may not even see the mode. */
    return stat(program, &file) == 0 ? fg_access_is_privileged(program) : errno == EACCES;
}

/* The address of the path that the thread gave to exec, or 0. */
static uint64_t find_path(const struct fg_stop *stop, size_t word_size)
{
    FG_AUTO_BUFFER struct fg_buffer vector = {0};
    fg_proc_read(stop->pid, stop->tid, "auxv", &vector);
    for (size_t offset = 0; offset + 2 * word_size <= vector.count; offset += 2 * word_size) {
        uint64_t entry[2] = {0};
        memcpy(&entry[0], vector.items + offset, word_size);
        memcpy(&entry[1], vector.items + offset + word_size, word_size);
        if (entry[0] == AT_EXECFN)
            return entry[1];
    }
    return 0;
}

/* It does not if it was a script's, or that of a descriptor which the exec has closed. */
static bool leads_to_program(const struct fg_stop *stop, uint64_t address)
{
    char path[PATH_MAX] = "";
    if (address == 0 || fg_read_remote(stop->tid, address, path, sizeof(path) - 1) <= 0)
        return false;
    FG_AUTO_FREE char *named =
        fg_format("/proc/%d/%s/%s", stop->pid, path[0] == '/' ? "root" : "cwd", path);
    FG_AUTO_FREE char *running = fg_format("/proc/%d/exe", stop->pid);
    struct stat one;
    struct stat other;
    return stat(named, &one) == 0 && stat(running, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* The memory of a program that may not be read is closed to us, and the arguments are there. The
 * next exec closes it again. */
static bool read_argument_count(struct fg_stop *stop, uint64_t stack, uint64_t *count)
{
    const struct fg_syscall *model = &stop->machine.syscall;
    if (fg_read_words(stop->tid, stack, model->word_size, count, 1))
        return true;
    struct fg_syscall call = fg_syscall_like(model, FG_SYS_PRCTL);
    call.arguments[0] = PR_SET_DUMPABLE;
    call.arguments[1] = 1;
    long result = 0;
    return fg_stop_may_add_calls(stop) && fg_stop_call(stop, &call, FG_NO_DEADLINE, &result) &&
           fg_read_words(stop->tid, stack, model->word_size, count, 1);
}

bool fg_setuid_execute_again(struct fg_stop *stop)
{
    if (!may_have_lost_privileges(stop->pid))
        return true;
    /* A program starts with the count of its arguments there, and above it their array and that of
     * the environment. Its first call gives us an instruction with which to make ours. */
    uint64_t stack = stop->machine.registers.values[FG_SP];
    uint64_t count = 0;
    if (!fg_stop_run_to_call(stop, FG_NO_DEADLINE) || !read_argument_count(stop, stack, &count))
        return stop->is_gone;
    struct fg_syscall call = fg_syscall_like(&stop->machine.syscall, FG_SYS_EXECVE);
    /* The path gives the process its name, so the original is better. */
    uint64_t path = find_path(stop, call.word_size);
    if (!leads_to_program(stop, path)) {
        path = fg_stop_scratch(stop);
        if (!fg_write_remote(stop->tid, path, own_program, sizeof(own_program)))
            return false;
    }
    call.arguments[0] = path;
    call.arguments[1] = stack + call.word_size;
    call.arguments[2] = stack + (count + 2) * call.word_size;
    fg_stop_leave_with_call(stop, &call);
    return true;
}
