/* Keeping the agent's system calls from being killed by a seccomp filter. The kernel does not show
 * a process its filters, so each is examined as the program installs it, and KERNEL then refuses
 * the calls that it would punish. Those that fg-record itself runs under, such as a container's,
 * are safe. A program that inherits any other that was not found safe makes no channel. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent.h"

/* Without any one of these, a child makes no channel. */
static const struct call handover_calls[] = {
    {SYS_clock_gettime, CLOCK_MONOTONIC},
    {SYS_close, ANY_ARGUMENT},
    {SYS_connect, ANY_ARGUMENT},
    {SYS_fcntl, ANY_ARGUMENT},
    {SYS_ftruncate, ANY_ARGUMENT},
    {SYS_getegid, ANY_ARGUMENT},
    {SYS_geteuid, ANY_ARGUMENT},
    {SYS_getpid, ANY_ARGUMENT},
    {SYS_getppid, ANY_ARGUMENT},
    {SYS_getsockopt, ANY_ARGUMENT},
    {SYS_madvise, ANY_ARGUMENT},
    {SYS_memfd_create, ANY_ARGUMENT},
    {SYS_mmap, 0},
    {SYS_munmap, ANY_ARGUMENT},
    {SYS_prlimit64, 0},
    {SYS_rt_sigprocmask, ANY_ARGUMENT},
    {SYS_sendmsg, ANY_ARGUMENT},
    {SYS_socket, AF_UNIX},
};

/* Without one of these, the agent does what it can. */
static const struct call other_calls[] = {
    {SYS_clock_getres, ANY_ARGUMENT},
    {SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID},
    {SYS_gettid, ANY_ARGUMENT},
    {SYS_mprotect, ANY_ARGUMENT},
    {SYS_newfstatat, ANY_ARGUMENT},
    {SYS_openat, ANY_ARGUMENT},
    {SYS_read, ANY_ARGUMENT},
    {SYS_prctl, PR_GET_NAME},
    {SYS_process_vm_readv, ANY_ARGUMENT},
    {SYS_sigaltstack, ANY_ARGUMENT},
    {SYS_timer_create, CLOCK_THREAD_CPUTIME_ID},
    {SYS_timer_delete, ANY_ARGUMENT},
    {SYS_timer_settime, ANY_ARGUMENT},
};

/* Returns whether any was forbidden. A null filter stands for strict mode, which allows none. */
static bool forbid_punished(const struct sock_fprog *filter, const struct call *calls, size_t count)
{
    bool is_any = false;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (!filter || !survives_filter(filter, *call)) {
            atomic_store(&agent.is_forbidden[call->number], true);
            is_any = true;
        }
    }
    return is_any;
}

/* The variable carries the count to the next program. */
static void set_safe_filters(unsigned count)
{
    agent.safe_filters = count;
    char *text = getenv(FG_AGENT_VARIABLE);
    if (count > FG_MOST_FILTERS || !text || strspn(text, "0123456789") != 2 || text[2] != ':' ||
        strncmp(text + 3, agent.recorder.secret, FG_SECRET_LENGTH) != 0)
        return;
    /* A string given to putenv may be read-only. Those from exec lie above the first frame. */
    if ((void *)text > __libc_stack_end) {
        text[0] = (char)('0' + count / 10);
        text[1] = (char)('0' + count % 10);
    }
}

/* Done before the filter applies, since a sample may come at once. */
static void examine_filter(const struct sock_fprog *filter)
{
    atomic_store(&agent.has_own_filter, true);
    if (forbid_punished(filter, handover_calls, sizeof(handover_calls) / sizeof(*handover_calls)))
        atomic_store(&agent.is_handover_forbidden, true);
    if (forbid_punished(filter, other_calls, sizeof(other_calls) / sizeof(*other_calls)) ||
        atomic_load(&agent.is_handover_forbidden) ||
        !survives_filter(filter, (struct call){SYS_prctl, PR_GET_SECCOMP})) {
        atomic_store(&agent.has_unsafe_filter, true);
        set_safe_filters(0);
    }
}

static long set_mode(long number, const long *words, bool is_filter)
{
    const struct sock_fprog *filter = (const struct sock_fprog *)words[2];
    /* Libraries probe for seccomp with a null filter, or with flags that strict mode refuses. */
    if (is_filter ? filter && filter->filter : number == SYS_prctl || words[1] == 0)
        examine_filter(is_filter ? filter : NULL);
    long result = machine_call(number, words[0], words[1], words[2], words[3], words[4], 0);
    bool has_listener = number == SYS_seccomp && (words[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if ((result == 0 || (result > 0 && has_listener)) && !atomic_load(&agent.has_unsafe_filter))
        set_safe_filters(agent.safe_filters + 1);
    return result;
}

__attribute__((always_inline)) static inline long call_kernel(long number, const long *words)
{
    long result;
    if (number == SYS_prctl && (int)words[0] == PR_SET_SECCOMP &&
        (words[1] == SECCOMP_MODE_STRICT || words[1] == SECCOMP_MODE_FILTER))
        result = set_mode(number, words, words[1] == SECCOMP_MODE_FILTER);
    else if (number == SYS_seccomp && (unsigned)words[0] <= SECCOMP_SET_MODE_FILTER)
        result = set_mode(number, words, (unsigned)words[0] == SECCOMP_SET_MODE_FILTER);
    else
        result = machine_call(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    /* The kernel's errors are the last 4,095 values. */
    if ((unsigned long)result <= -4096UL)
        return result;
    errno = (int)-result;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

EXPORTED long syscall(long number, ...)
{
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (size_t index = 0; index < 6; index++)
        words[index] = va_arg(rest, long);
    va_end(rest);
    return call_kernel(number, words);
}

EXPORTED int prctl(int option, ...)
{
    long words[6] = {option};
    va_list rest;
    va_start(rest, option);
    for (size_t index = 1; index < 5; index++)
        words[index] = va_arg(rest, long);
    va_end(rest);
    return (int)call_kernel(SYS_prctl, words);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static bool has_filter(void)
{
    return KERNEL(SYS_prctl, PR_GET_SECCOMP) > 0;
}

/* 1 if it cannot be told: without /proc, or before Linux 5.9. */
static unsigned count_filters(void)
{
    static const char key[] = "\nSeccomp_filters:";
    char status[4096];
    long file = KERNEL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 1;
    long size = KERNEL(SYS_read, file, status, sizeof(status) - 1);
    KERNEL(SYS_close, file);
    status[size > 0 ? size : 0] = '\0';
    const char *row = strstr(status, key);
    return row ? (unsigned)strtoul(row + strlen(key), NULL, 10) : 1;
}

bool inherited_filters_are_safe(void)
{
    unsigned count = has_filter() ? count_filters() : 0;
    bool is_safe = count <= agent.safe_filters;
    /* Another thread of the last program may have had more than the one that executed this. */
    if (count < agent.safe_filters)
        set_safe_filters(count);
    return is_safe;
}

/* A filter that was installed with a bare system call shows only if there was none before. Counting
 * them would mean opening a file, which filters forbid as often as sockets. */
bool own_filters_are_safe(void)
{
    return !atomic_load(&agent.is_handover_forbidden) &&
           (agent.safe_filters > 0 || atomic_load(&agent.has_unsafe_filter) || !has_filter());
}
