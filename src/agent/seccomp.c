/* Keeps a seccomp filter from killing the program for one of the agent's system calls.
 *
 * A process cannot read its own filters. So prctl and syscall are interposed, which covers
 * libseccomp too, and each filter's BPF program is evaluated for the agent's calls as it is
 * installed. SYSCALL then refuses the calls that are not certainly safe. The filters that fg-record
 * itself runs under, such as a container's, are assumed safe. A program that inherits any other
 * filter that was not found safe does not register.
 *
 * A filter installed by a raw system call cannot be evaluated. A forked child notices it only if
 * there was no filter before. */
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

/* A filter that exceeds these counts as unsafe. They bound the evaluation's time and stack. */
#define MOST_STEPS 100000
#define MOST_BRANCHES 24

#define UNKNOWN (-1)
#define ANY_ARGUMENT (-1)

struct call {
    int number;
    int first; /* argument, if it is always the same */
};

struct evaluation {
    const struct sock_fprog *filter;
    struct call call;
    unsigned steps;
};

static bool is_harmless(uint32_t result)
{
    uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    /* With errno 0 the call returns 0, which would be mistaken for a descriptor. */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && (result & SECCOMP_RET_DATA) != 0);
}

static int64_t load(struct call call, uint32_t offset)
{
    switch (offset) {
    case offsetof(struct seccomp_data, nr):
        return call.number;
    case offsetof(struct seccomp_data, arch):
        return FG_ARCH_AUDIT;
    case offsetof(struct seccomp_data, args):
        return call.first == ANY_ARGUMENT ? UNKNOWN : call.first;
    case offsetof(struct seccomp_data, args) + sizeof(uint32_t):
        return call.first == ANY_ARGUMENT ? UNKNOWN : 0;
    default:
        return UNKNOWN;
    }
}

static bool compare(const struct sock_filter *step, int64_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* `value` is the accumulator. A comparison with an unknown one is followed both ways. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_BRANCHES bounds it. */
static bool is_safe_from(struct evaluation *evaluation, size_t index, int64_t value, int branches)
{
    while (index < evaluation->filter->len && ++evaluation->steps < MOST_STEPS &&
           branches < MOST_BRANCHES) {
        const struct sock_filter *step = &evaluation->filter->filter[index++];
        if (BPF_CLASS(step->code) == BPF_RET)
            return step->code == (BPF_RET | BPF_K) && is_harmless(step->k);
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            value = load(evaluation->call, step->k);
        else if (BPF_CLASS(step->code) != BPF_JMP)
            value = UNKNOWN;
        else if (BPF_OP(step->code) == BPF_JA)
            index += step->k;
        else if (value != UNKNOWN && BPF_SRC(step->code) == BPF_K)
            index += compare(step, value) ? step->jt : step->jf;
        else if (is_safe_from(evaluation, index + step->jt, value, branches + 1))
            index += step->jf;
        else
            return false;
    }
    return false;
}

/* Whether the filter certainly either allows the call or makes it return an error. */
static bool is_safe_under(const struct sock_fprog *filter, struct call call)
{
    return is_safe_from(&(struct evaluation){filter, call}, 0, 0, 0);
}

/* If any of these is forbidden, a child does not register. */
static const struct call registration_calls[] = {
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

/* If one of these is forbidden, the agent carries on without it. */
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
static bool forbid_unsafe(const struct sock_fprog *filter, const struct call *calls, size_t count)
{
    bool is_any = false;
    for (const struct call *call = calls; call < calls + count; call++) {
        if (!filter || !is_safe_under(filter, *call)) {
            atomic_store(&agent.is_forbidden[call->number], true);
            is_any = true;
        }
    }
    return is_any;
}

/* FG_AGENT_VARIABLE passes the count on to the next program. */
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
    if (forbid_unsafe(filter, registration_calls,
                      sizeof(registration_calls) / sizeof(*registration_calls)))
        atomic_store(&agent.is_registration_forbidden, true);
    if (forbid_unsafe(filter, other_calls, sizeof(other_calls) / sizeof(*other_calls)) ||
        atomic_load(&agent.is_registration_forbidden) ||
        !is_safe_under(filter, (struct call){SYS_prctl, PR_GET_SECCOMP})) {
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
    long result = fg_raw_syscall(number, words[0], words[1], words[2], words[3], words[4], 0);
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
        result = fg_raw_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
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
    /* A process that is not dumpable may be traced only by root. */
    if (option == PR_SET_DUMPABLE && words[1] == 0 && agent.recorder.user != 0)
        sampler_end_grace();
    return (int)call_kernel(SYS_prctl, words);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static bool has_filter(void)
{
    return SYSCALL(SYS_prctl, PR_GET_SECCOMP) > 0;
}

/* Returns 1 if the count is unknown: without /proc, or before Linux 5.9. */
static unsigned count_filters(void)
{
    static const char key[] = "\nSeccomp_filters:";
    char status[4096];
    long file = SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 1;
    long size = SYSCALL(SYS_read, file, status, sizeof(status) - 1);
    SYSCALL(SYS_close, file);
    status[size > 0 ? size : 0] = '\0';
    const char *row = strstr(status, key);
    return row ? (unsigned)strtoul(row + strlen(key), NULL, 10) : 1;
}

bool inherited_filters_are_safe(void)
{
    unsigned count = has_filter() ? count_filters() : 0;
    bool is_safe = count <= agent.safe_filters;
    /* Before the exec, another thread may have had more filters than the one that called it. */
    if (count < agent.safe_filters)
        set_safe_filters(count);
    return is_safe;
}

/* A filter installed by a raw system call is noticed only if there was none before. Counting the
 * filters would mean opening a file, which they forbid as often as they forbid sockets. */
bool own_filters_are_safe(void)
{
    return !atomic_load(&agent.is_registration_forbidden) &&
           (agent.safe_filters > 0 || atomic_load(&agent.has_unsafe_filter) || !has_filter());
}
