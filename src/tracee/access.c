/* Probes for ptrace permission with process_vm_readv, which the kernel checks in the same way but
 * which does not disturb the target. The cause of a refusal is worked out from the target's ids and
 * Yama's setting. */
#include "fg/tracee/access.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"
#include "fg/os/system.h"

/* The values of kernel.yama.ptrace_scope. */
enum {
    YAMA_DESCENDANTS = 1,
    YAMA_ADMINISTRATORS = 2,
    YAMA_NOBODY = 3,
};

static bool may_trace_anyone(void)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t capabilities = 0;
    fg_proc_read(getpid(), getpid(), "status", &status);
    fg_parse_hex(fg_status_field(fg_buffer_span(&status), "CapEff"), &capabilities);
    return (capabilities >> CAP_SYS_PTRACE & 1) != 0;
}

/* Whether the real, effective and saved ids in a row of a status file are all `own`. */
static bool are_own_ids(struct fg_span row, uint64_t own)
{
    for (int column = 0; column < 3; column++) {
        uint64_t id = 0;
        if (!fg_parse_decimal(fg_span_word(&row), &id) || id != own)
            return false;
    }
    return true;
}

/* The /proc files of a process that is not dumpable belong to root. */
static bool is_dumpable(pid_t pid, pid_t tid)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/status", pid, tid);
    struct stat file;
    return stat(path, &file) != 0 || file.st_uid == getuid();
}

static const char *explain_refusal(pid_t pid, pid_t tid, struct fg_span status)
{
    long yama = 0;
    fg_kernel_setting("yama/ptrace_scope", &yama);
    if (yama >= YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot; use another "
               "source";
    if (!may_trace_anyone()) {
        if (!are_own_ids(fg_status_field(status, "Uid"), getuid()) ||
            !are_own_ids(fg_status_field(status, "Gid"), getgid()))
            return "it belongs to another user or group; run as its owner, or as root with "
                   "CAP_SYS_PTRACE";
        if (!is_dumpable(pid, tid))
            return "it is not dumpable (it changed its user, or called prctl); run as root with "
                   "CAP_SYS_PTRACE";
        if (yama == YAMA_ADMINISTRATORS)
            return "kernel.yama.ptrace_scope is 2; run as root, or set it to 0 with sysctl";
        if (yama == YAMA_DESCENDANTS)
            return "kernel.yama.ptrace_scope is 1, which allows only a command that fg-record "
                   "starts; run as root, or set it to 0 with sysctl";
    }
    return "it has capabilities that we lack, or a security policy forbids it; run as root with "
           "CAP_SYS_PTRACE";
}

bool fg_access_check_thread(pid_t pid, pid_t tid, struct fg_error *error)
{
    /* We are not tracing ourselves, so any error but ESRCH comes from a seccomp filter. */
    if (ptrace(PTRACE_INTERRUPT, getpid(), NULL, NULL) != 0 && errno != ESRCH)
        return fg_fail(error, "ptrace is blocked, as by a container's seccomp filter; allow it "
                              "(docker: --cap-add=SYS_PTRACE)");
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(pid, tid, "status", &file))
        return true;
    struct fg_span status = fg_buffer_span(&file);
    char byte = 0;
    if (fg_read_remote(tid, 0, &byte, 1) < 0 && errno != EFAULT && errno != ESRCH)
        return fg_fail(error, "ptrace may not attach to process %d: %s", pid,
                       explain_refusal(pid, tid, status));
    uint64_t tracer = 0;
    if (fg_parse_decimal(fg_status_field(status, "TracerPid"), &tracer) && tracer != 0 &&
        fg_process_of((pid_t)tracer) != getpid())
        return fg_fail(error,
                       "ptrace may not attach to process %d: it is already traced by process %d; "
                       "detach that debugger or tracer",
                       pid, fg_process_of((pid_t)tracer));
    return true;
}

bool fg_access_needs_ancestor(void)
{
    long yama = 0;
    return fg_kernel_setting("yama/ptrace_scope", &yama) && yama == YAMA_DESCENDANTS &&
           !may_trace_anyone();
}

bool fg_access_is_privileged(const char *path)
{
    struct stat file;
    struct statvfs volume;
    if (stat(path, &file) != 0 || (statvfs(path, &volume) == 0 && volume.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return false;
    bool gives_privileges = (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
                            (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
                            getxattr(path, "security.capability", NULL, 0) > 0;
    return gives_privileges && !may_trace_anyone();
}

bool fg_access_check_program(const char *path, struct fg_error *error)
{
    if (fg_access_is_privileged(path))
        return fg_fail(error,
                       "ptrace may not follow %s, which is setuid, setgid or has capabilities; "
                       "run as root",
                       path);
    if (eaccess(path, R_OK) != 0 && !may_trace_anyone())
        return fg_fail(error, "ptrace may not follow %s, which is not readable; run as root", path);
    return true;
}
