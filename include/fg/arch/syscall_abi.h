/* A traced thread's system call, in a form that does not depend on the processor, or on whether the
 * call was made in the native ABI or the 32-bit one. */
#ifndef FG_ARCH_SYSCALL_ABI_H
#define FG_ARCH_SYSCALL_ABI_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "fg/os/task_files.h"

/* The calls that the tracer handles. One name covers the calls whose relevant arguments are the
 * same: FG_SYS_READ is also pread, and FG_SYS_SEND is also sendto. */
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
    FG_SYS_SELECT,    /* restarted with the time that was left, so each stop delays it */
    FG_SYS_SLEEP,     /* any other wait, which the kernel restarts with its deadline */
    FG_SYS_SCHEDULER, /* a cheap call in which the thread may be preempted */
    FG_SYS_COUNT,
};

struct fg_syscall {
    enum fg_syscall_name name;
    long number;
    uint32_t subcall; /* of socketcall(2), which takes the arguments from memory; or 0 */
    size_t word_size; /* of a pointer or a long; 0 if there is no call */
    size_t time_size; /* of each field of a struct timespec */
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
};

/* ERESTARTSYS to ERESTART_RESTARTBLOCK: the kernel's internal results for a call that is to be
 * restarted, which only a tracer sees. */
enum {
    FG_RESTART_FIRST = 512,
    FG_RESTART_ALWAYS = 513,         /* ERESTARTNOINTR */
    FG_RESTART_UNLESS_HANDLED = 514, /* ERESTARTNOHAND */
    FG_RESTART_LAST = 516,
};

static inline bool fg_is_interruption(long result)
{
    return result == -EINTR || (result <= -FG_RESTART_FIRST && result >= -FG_RESTART_LAST);
}

/* `arguments` are those in the thread's registers. */
struct fg_syscall fg_syscall_decode(pid_t tid, bool is_32_bit, long number,
                                    const uint64_t arguments[FG_CALL_ARGUMENT_COUNT]);

/* A call with zeroed arguments, in the same ABI as `model`. */
struct fg_syscall fg_syscall_in_abi(const struct fg_syscall *model, enum fg_syscall_name name);

#endif
