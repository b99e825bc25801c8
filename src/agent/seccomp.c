/* Keeping the handover from being killed by a seccomp filter. The kernel does not show a process
 * its filters, so each is examined as the program installs it. Those that fg-record itself runs
 * under, such as a container's, are safe. Under any other, no channel is made. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent.h"

/* All that channel.c and connect.c use. */
static const uint32_t handover_calls[] = {
    SYS_clock_gettime, SYS_close,     SYS_connect,      SYS_fcntl,   SYS_ftruncate,
    SYS_getegid,       SYS_geteuid,   SYS_getpid,       SYS_getppid, SYS_getsockopt,
    SYS_madvise,       SYS_mmap,      SYS_memfd_create, SYS_munmap,  SYS_newfstatat,
    SYS_prctl,         SYS_prlimit64, SYS_sendmsg,      SYS_socket,  SYS_rt_sigprocmask,
};

static bool is_harmless(uint32_t result)
{
    uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    /* An error of 0 would pass for a descriptor. */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && (result & SECCOMP_RET_DATA) != 0);
}

/* Runs a filter that the kernel has accepted, so its jumps are in range. One that looks at the
 * call's arguments, or computes, counts as harmful. */
static bool survives(const struct sock_filter *step, uint32_t call)
{
    for (uint32_t value = 0;; step++) {
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step->k > offsetof(struct seccomp_data, arch))
                return false;
            value = step->k == offsetof(struct seccomp_data, nr) ? call : MACHINE_AUDIT_ARCH;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            step += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            step += value > step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            step += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JSET | BPF_K:
            step += value & step->k ? step->jt : step->jf;
            break;
        default:
            return step->code == (BPF_RET | BPF_K) && is_harmless(step->k);
        }
    }
}

static bool allows_handover(const struct sock_fprog *filter)
{
    for (size_t index = 0; index < sizeof(handover_calls) / sizeof(*handover_calls); index++)
        if (!survives(filter->filter, handover_calls[index]))
            return false;
    return true;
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

static long install_filter(long number, long operation, long flags, long filter, long d, long e)
{
    /* Another thread may fork as soon as the filter applies to it. */
    atomic_fetch_add(&agent.unsafe_filters, 1);
    long result = KERNEL(number, operation, flags, filter, d, e);
    if (result >= 0 && !allows_handover((const struct sock_fprog *)filter)) {
        set_safe_filters(0);
        return result;
    }
    if (atomic_fetch_sub(&agent.unsafe_filters, 1) == 1 && result == 0)
        set_safe_filters(agent.safe_filters + 1);
    return result;
}

__attribute__((always_inline)) static inline long call_kernel(long number, const long *words)
{
    bool is_filter = number == SYS_prctl
                         ? (int)words[0] == PR_SET_SECCOMP && words[1] == SECCOMP_MODE_FILTER
                         : number == SYS_seccomp && (int)words[0] == SECCOMP_SET_MODE_FILTER;
    long result = is_filter
                      ? install_filter(number, words[0], words[1], words[2], words[3], words[4])
                      : KERNEL(number, words[0], words[1], words[2], words[3], words[4], words[5]);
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
    return atomic_load(&agent.unsafe_filters) == 0 && (agent.safe_filters > 0 || !has_filter());
}
