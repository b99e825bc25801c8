#include "refusal.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "fg/os/procfs.h"
#include "fg/os/system.h"

static const char *const purposes[] = {
    [FG_NEEDS_WHOLE_CPUS] = " for -a, -C and -G",
    [FG_NEEDS_KERNEL] = " for events in the kernel",
    [FG_NEEDS_OWN_PROCESSES] = "",
};

static bool has_system_call_filter(void)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    return fg_proc_read(getpid(), gettid(), "status", &status) &&
           fg_span_is(fg_status_field(fg_buffer_span(&status), "Seccomp"), "2");
}

void fg_perf_explain_refusal(int cause, enum fg_perf_need need, struct fg_error *error)
{
    const char *reason = strerror(cause);
    long level = 0;
    /* The setting answers EACCES; a container's filter answers EPERM or ENOSYS. */
    if ((cause == EPERM || cause == ENOSYS) && has_system_call_filter())
        fg_error_set(error, 0,
                     "perf_event_open is refused (a seccomp filter); give the container "
                     "CAP_PERFMON, or allow that system call");
    else if (cause == ENOSYS)
        fg_error_set(error, 0, "perf_event_open is missing; it needs a kernel with perf events");
    else if (cause == EMFILE)
        fg_error_set(error, 0, "perf_event_open ran out of file descriptors; raise ulimit -n");
    else if (cause != EACCES && cause != EPERM)
        fg_error_set(error, 0, "perf_event_open failed (%s)", reason);
    else if (fg_kernel_setting("perf_event_paranoid", &level) && level > (long)need)
        fg_error_set(error, 0,
                     "perf_event_open is refused%s (kernel.perf_event_paranoid is %ld); "
                     "set that to %d or less, or run as root",
                     purposes[need], level, (int)need);
    else
        fg_error_set(error, 0,
                     "perf_event_open is refused (%s); run as root or with CAP_PERFMON, "
                     "which a container must be given too",
                     reason);
}

bool fg_perf_explain_absence(int cause, const struct fg_perf_event *event, struct fg_error *error)
{
    if (event->is_clock ||
        (cause != ENOENT && cause != EOPNOTSUPP && cause != ENODEV && cause != EINVAL))
        return false;
    bool is_hardware = event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
    fg_error_set(error, 0, "this machine cannot sample %s (%s); leave out -e to sample CPU time",
                 event->name,
                 is_hardware ? "it has no such hardware counter, as is usual in a virtual machine"
                             : strerror(cause));
    return true;
}
