#include "machine.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "fg/base/memory.h"

/* The kernel's own results for a call that is to be restarted, which only a tracer sees. */
enum {
    RESTART_FIRST = 512,
    RESTART_ALWAYS = 513,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
};

#define CODE_SEGMENT_32 0x23
#define NO_CALL (-1)

/* Newer than some C libraries' headers. */
#define CALL_IO_URING_ENTER 426
#define CALL_EPOLL_PWAIT2 441

enum {
    /* It fails with EINTR after a mere stop (see signal(7)), having done nothing. */
    IS_FRAGILE = 1,
    IS_WAIT = 2,
    IS_EXEC = 4,
    CALLS_SCHEDULER = 8,
};

static const unsigned char traits_64[] = {
    [SYS_epoll_wait] = IS_FRAGILE | IS_WAIT,
    [SYS_epoll_pwait] = IS_FRAGILE | IS_WAIT,
    [CALL_EPOLL_PWAIT2] = IS_FRAGILE | IS_WAIT,
    [SYS_rt_sigtimedwait] = IS_FRAGILE | IS_WAIT,
    [SYS_semop] = IS_FRAGILE | IS_WAIT,
    [SYS_semtimedop] = IS_FRAGILE | IS_WAIT,
    [SYS_io_getevents] = IS_FRAGILE | IS_WAIT,
    [CALL_IO_URING_ENTER] = IS_FRAGILE,
    [SYS_accept] = IS_FRAGILE,
    [SYS_accept4] = IS_FRAGILE,
    [SYS_connect] = IS_FRAGILE,
    [SYS_read] = IS_FRAGILE,
    [SYS_readv] = IS_FRAGILE,
    [SYS_recvfrom] = IS_FRAGILE,
    [SYS_recvmsg] = IS_FRAGILE,
    [SYS_recvmmsg] = IS_FRAGILE,
    [SYS_write] = IS_FRAGILE,
    [SYS_writev] = IS_FRAGILE,
    [SYS_sendto] = IS_FRAGILE,
    [SYS_sendmsg] = IS_FRAGILE,
    [SYS_sendmmsg] = IS_FRAGILE,
    [SYS_sendfile] = IS_FRAGILE,
    [SYS_splice] = IS_FRAGILE,
    [SYS_nanosleep] = IS_WAIT,
    [SYS_clock_nanosleep] = IS_WAIT,
    [SYS_futex] = IS_WAIT,
    [SYS_poll] = IS_WAIT,
    [SYS_ppoll] = IS_WAIT,
    [SYS_select] = IS_WAIT,
    [SYS_pselect6] = IS_WAIT,
    [SYS_wait4] = IS_WAIT,
    [SYS_waitid] = IS_WAIT,
    [SYS_vfork] = IS_WAIT,
    [SYS_execve] = IS_EXEC,
    [SYS_execveat] = IS_EXEC,
    [SYS_clock_gettime] = CALLS_SCHEDULER,
    [SYS_getrusage] = CALLS_SCHEDULER,
    [SYS_times] = CALLS_SCHEDULER,
    [SYS_sched_yield] = CALLS_SCHEDULER,
};

/* The fragile calls by their i386 numbers: read, write, socketcall, ipc, readv, writev,
 * rt_sigtimedwait, io_getevents, epoll_wait, epoll_pwait, recvmmsg, sendmmsg, connect, accept4,
 * sendto, sendmsg, recvfrom, recvmsg, and the 64-bit-time semtimedop and rt_sigtimedwait. */
static const short fragile_32[] = {3,   4,   102, 117, 145, 146, 177, 247, 256, 319,
                                   337, 345, 362, 364, 369, 370, 371, 372, 420, 421};

static unsigned traits_of(long call, bool is_32_bit)
{
    /* Calls as new as io_uring have one number everywhere. */
    if (!is_32_bit || call >= CALL_IO_URING_ENTER)
        return call >= 0 && (size_t)call < FG_COUNT(traits_64) ? traits_64[call] : 0;
    for (size_t index = 0; index < FG_COUNT(fragile_32); index++)
        if (fragile_32[index] == call)
            return IS_FRAGILE;
    return 0;
}

static enum fg_call classify(const struct user_regs_struct *user, unsigned traits)
{
    long result = (long)user->rax;
    if ((long)user->orig_rax <= NO_CALL)
        return FG_CALL_NONE;
    if (result == -EINTR || (result <= -RESTART_FIRST && result >= -RESTART_LAST))
        return FG_CALL_SUSPENDED;
    if (traits & IS_EXEC && (result == 0 || result == -ENOSYS))
        return FG_CALL_EXEC;
    return traits & IS_WAIT ? FG_CALL_WAIT : FG_CALL_FINISHED;
}

static void set_result(pid_t tid, long result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result);
}

void fg_machine_repeat_call(pid_t tid)
{
    set_result(tid, -RESTART_ALWAYS);
}

bool fg_machine_read(pid_t tid, bool hides_stop, struct fg_machine *machine)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return false;
    bool is_32_bit = user.cs == CODE_SEGMENT_32;
    unsigned traits = traits_of((long)user.orig_rax, is_32_bit);
    if (hides_stop && traits & IS_FRAGILE && (long)user.rax == -EINTR)
        set_result(tid, -RESTART_UNLESS_HANDLED);

    *machine = (struct fg_machine){
        .registers.values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp,
                             user.rsp, user.r8, user.r9, user.r10, user.r11, user.r12, user.r13,
                             user.r14, user.r15, user.rip},
        .registers.known = (UINT64_C(1) << FG_REGISTER_COUNT) - 1,
        .thread_pointer = user.fs_base,
        .is_foreign = is_32_bit,
        .call = classify(&user, traits),
        .has_called_scheduler = (traits & CALLS_SCHEDULER) != 0,
    };
    if (machine->call == FG_CALL_FINISHED && !is_32_bit)
        machine->transfer =
            (struct fg_transfer){(long)user.orig_rax,
                                 {user.rdi, user.rsi, user.rdx, user.r10, user.r8, user.r9},
                                 (long)user.rax};
    return true;
}
