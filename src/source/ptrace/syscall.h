/* A target's system call, whichever ABI it was made in. */
#ifndef FG_SOURCE_PTRACE_SYSCALL_H
#define FG_SOURCE_PTRACE_SYSCALL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "fg/arch/syscall_names.h"

/* The calls that a tracer must tell apart. One name covers those whose arguments match as far as it
 * matters here: FG_SYS_READ is also pread, and FG_SYS_SEND is also sendto. */
enum fg_syscall_name {
    FG_SYS_OTHER,
    FG_SYS_READ,
    FG_SYS_READV,
    FG_SYS_WRITE,
    FG_SYS_WRITEV,
    FG_SYS_RECV,
    FG_SYS_RECVMSG,
    FG_SYS_RECVMMSG,
    FG_SYS_SEND,
    FG_SYS_SENDMSG,
    FG_SYS_SENDMMSG,
    FG_SYS_SENDFILE,
    FG_SYS_SPLICE,
    FG_SYS_COPY_FILE_RANGE,
    FG_SYS_GETRANDOM,
    FG_SYS_GETDENTS,
    FG_SYS_ACCEPT,
    FG_SYS_CONNECT,
    FG_SYS_EPOLL_WAIT,
    FG_SYS_EPOLL_PWAIT2,
    FG_SYS_SIGTIMEDWAIT,
    FG_SYS_SEMOP,
    FG_SYS_SEMTIMEDOP,
    FG_SYS_IPC_SEMTIMEDOP,
    FG_SYS_IO_GETEVENTS,
    FG_SYS_IO_URING_ENTER,
    FG_SYS_FALLOCATE,
    FG_SYS_CLOSE,
    FG_SYS_EXECVE,
    FG_SYS_CLONE,
    FG_SYS_VFORK,
    FG_SYS_GETSOCKOPT,
    FG_SYS_IOCTL,
    FG_SYS_PRCTL,
    FG_SYS_POLL,
    FG_SYS_SELECT, /* the kernel restarts it with the time that was left, not with its deadline */
    FG_SYS_SLEEP,  /* any other that does little but wait, and that the kernel restarts exactly */
    FG_SYS_SCHEDULER, /* a cheap one in which the thread may lose its CPU */
    FG_SYS_COUNT,
};

struct fg_syscall {
    enum fg_syscall_name name;
    long number;
    uint32_t subcall; /* of socketcall(2), which takes the arguments from memory; or 0 */
    size_t word_size; /* of a pointer or a long; 0 if there is no call */
    size_t time_size; /* of each half of a struct timespec */
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
};

/* The kernel's own results for a call that is to be restarted, which only a tracer sees. */
enum {
    FG_RESTART_FIRST = 512,
    FG_RESTART_ALWAYS = 513,
    FG_RESTART_UNLESS_HANDLED = 514,
    FG_RESTART_LAST = 516,
};

static inline bool fg_is_interruption(long result)
{
    return result == -EINTR || (result <= -FG_RESTART_FIRST && result >= -FG_RESTART_LAST);
}

/* `arguments` are those in the thread's registers. */
struct fg_syscall fg_syscall_decode(pid_t tid, bool is_32_bit, long number,
                                    const uint64_t arguments[FG_CALL_ARGUMENT_COUNT]);

/* A call with no arguments yet, in the ABI of `model`. */
struct fg_syscall fg_syscall_like(const struct fg_syscall *model, enum fg_syscall_name name);

#endif
