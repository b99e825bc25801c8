/* The same errno can have several causes, so the kernel's settings are read to tell them apart. */
#include "fg/os/perf_access.h"

#include <errno.h>
#include <unistd.h>

#include "fg/os/procfs.h"
#include "fg/os/system.h"

static bool has_seccomp_filter(void)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    return fg_proc_read(getpid(), gettid(), "status", &status) &&
           fg_span_is(fg_status_field(fg_buffer_span(&status), "Seccomp"), "2");
}

bool fg_explain_perf_refusal(int cause, enum fg_perf_access access, struct fg_error *error)
{
    static const char *const purposes[] = {
        [FG_ACCESS_WHOLE_CPUS] = " for -a, -C and -G",
        [FG_ACCESS_KERNEL] = " for events in the kernel",
        [FG_ACCESS_OWN_PROCESSES] = "",
    };
    long level = 0;
    /* perf_event_paranoid gives EACCES; a container's filter gives EPERM or ENOSYS. */
    if ((cause == EPERM || cause == ENOSYS) && has_seccomp_filter())
        return fg_fail(error, "perf_event_open is refused (a seccomp filter); give the container "
                              "CAP_PERFMON, or allow that system call");
    if (cause == ENOSYS)
        return fg_fail(error, "perf_event_open is missing; it needs a kernel with perf events");
    if (cause == EMFILE)
        return fg_fail(error, "perf_event_open ran out of file descriptors; raise ulimit -n");
    if (cause != EACCES && cause != EPERM)
        return fg_fail(error, "perf_event_open failed (%s)", strerror(cause));
    if (fg_kernel_setting("perf_event_paranoid", &level) && level > (long)access)
        return fg_fail(error,
                       "perf_event_open is refused%s (kernel.perf_event_paranoid is %ld); "
                       "set that to %d or less, or run as root",
                       purposes[access], level, (int)access);
    return fg_fail(error,
                   "perf_event_open is refused (%s); run as root or with CAP_PERFMON, "
                   "which a container must be given too",
                   strerror(cause));
}
