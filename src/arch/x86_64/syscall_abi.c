/* The system call numbers of x86-64 and i386, including the calls that i386 multiplexes through
 * socketcall and ipc. */
#include "fg/arch/syscall_abi.h"

#include <linux/net.h>
#include <sys/syscall.h>

#include "fg/base/memory.h"
#include "fg/os/remote.h"

#define NONE (-1)

/* The numbers of i386, which no header gives beside those of x86-64. */
#define I386_SOCKETCALL 102
#define I386_IPC 117

/* The operations of ipc(2), in the low half of its first argument. */
#define IPC_SEMOP 1
#define IPC_SEMTIMEDOP 4

/* The i386 calls from this number on take a 64-bit time. From 424, all ABIs have one number. */
#define I386_FIRST_TIME64 403

static const struct row {
    enum fg_syscall_name name;
    short number;
    short i386_number;
    short subcall;
} rows[] = {
    {FG_SYS_READ, SYS_read, 3},
    {FG_SYS_READ, SYS_pread64, 180},
    {FG_SYS_READV, SYS_readv, 145},
    {FG_SYS_READV, SYS_preadv, 333},
    {FG_SYS_READV, SYS_preadv2, 378},
    {FG_SYS_WRITE, SYS_write, 4},
    {FG_SYS_WRITE, SYS_pwrite64, 181},
    {FG_SYS_WRITEV, SYS_writev, 146},
    {FG_SYS_WRITEV, SYS_pwritev, 334},
    {FG_SYS_WRITEV, SYS_pwritev2, 379},
    {FG_SYS_RECV, SYS_recvfrom, 371, SYS_RECVFROM},
    {FG_SYS_RECV, NONE, NONE, SYS_RECV},
    {FG_SYS_RECVMSG, SYS_recvmsg, 372, SYS_RECVMSG},
    {FG_SYS_RECVMMSG, SYS_recvmmsg, 337, SYS_RECVMMSG},
    {FG_SYS_RECVMMSG, NONE, 417},
    {FG_SYS_SEND, SYS_sendto, 369, SYS_SENDTO},
    {FG_SYS_SEND, NONE, NONE, SYS_SEND},
    {FG_SYS_SENDMSG, SYS_sendmsg, 370, SYS_SENDMSG},
    {FG_SYS_SENDMMSG, SYS_sendmmsg, 345, SYS_SENDMMSG},
    {FG_SYS_SENDFILE, SYS_sendfile, 187},
    {FG_SYS_SENDFILE, NONE, 239},
    {FG_SYS_SPLICE, SYS_splice, 313},
    {FG_SYS_COPY_FILE_RANGE, SYS_copy_file_range, 377},
    {FG_SYS_GETRANDOM, SYS_getrandom, 355},
    {FG_SYS_GETDENTS, SYS_getdents64, 220},
    {FG_SYS_GETDENTS, SYS_getdents, 141},
    {FG_SYS_ACCEPT, SYS_accept4, 364, SYS_ACCEPT4},
    {FG_SYS_ACCEPT, SYS_accept, NONE, SYS_ACCEPT},
    {FG_SYS_CONNECT, SYS_connect, 362, SYS_CONNECT},
    {FG_SYS_EPOLL_WAIT, SYS_epoll_wait, 256},
    {FG_SYS_EPOLL_WAIT, SYS_epoll_pwait, 319},
    {FG_SYS_EPOLL_PWAIT2, 441, 441},
    {FG_SYS_SIGTIMEDWAIT, SYS_rt_sigtimedwait, 177},
    {FG_SYS_SIGTIMEDWAIT, NONE, 421},
    {FG_SYS_SEMOP, SYS_semop, NONE},
    {FG_SYS_SEMTIMEDOP, SYS_semtimedop, 420},
    {FG_SYS_IO_GETEVENTS, SYS_io_getevents, 247},
    {FG_SYS_IO_GETEVENTS, SYS_io_pgetevents, 385},
    {FG_SYS_IO_GETEVENTS, NONE, 416},
    {FG_SYS_IO_URING_ENTER, 426, 426},
    {FG_SYS_FALLOCATE, SYS_fallocate, 324},
    {FG_SYS_CLOSE, SYS_close, 6},
    {FG_SYS_EXECVE, SYS_execve, 11},
    {FG_SYS_EXECVE, SYS_execveat, 358},
    {FG_SYS_CLONE, SYS_clone, 120},
    {FG_SYS_CLONE, 435, 435},
    {FG_SYS_CLONE, SYS_fork, 2},
    {FG_SYS_VFORK, SYS_vfork, 190},
    {FG_SYS_GETSOCKOPT, SYS_getsockopt, 365},
    {FG_SYS_IOCTL, SYS_ioctl, 54},
    {FG_SYS_PRCTL, SYS_prctl, 172},
    {FG_SYS_SLEEP, SYS_nanosleep, 162},
    {FG_SYS_SLEEP, SYS_clock_nanosleep, 267},
    {FG_SYS_SLEEP, SYS_futex, 240},
    {FG_SYS_POLL, SYS_poll, 168},
    {FG_SYS_SELECT, SYS_ppoll, 309},
    {FG_SYS_SELECT, SYS_select, 142},
    {FG_SYS_SELECT, SYS_pselect6, 308},
    {FG_SYS_SLEEP, SYS_wait4, 114},
    {FG_SYS_SLEEP, SYS_waitid, 284},
    {FG_SYS_SCHEDULER, SYS_clock_gettime, 265},
    {FG_SYS_SCHEDULER, SYS_getrusage, 77},
    {FG_SYS_SCHEDULER, SYS_times, 43},
    {FG_SYS_SCHEDULER, SYS_sched_yield, 158},
};

static long number_in(const struct row *row, const struct fg_syscall *call)
{
    return call->word_size == sizeof(uint32_t) ? row->i386_number : row->number;
}

static enum fg_syscall_name name_of(const struct fg_syscall *call)
{
    for (const struct row *row = rows; row < rows + FG_COUNT(rows); row++)
        if (call->subcall ? (uint32_t)row->subcall == call->subcall
                          : number_in(row, call) == call->number)
            return row->name;
    return FG_SYS_OTHER;
}

struct fg_syscall fg_syscall_decode(pid_t tid, bool is_32_bit, long number,
                                    const uint64_t arguments[FG_CALL_ARGUMENT_COUNT])
{
    struct fg_syscall call = {.number = number};
    call.word_size = is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    call.time_size = number >= I386_FIRST_TIME64 ? sizeof(uint64_t) : call.word_size;
    for (size_t index = 0; index < FG_CALL_ARGUMENT_COUNT; index++)
        call.arguments[index] = is_32_bit ? (uint32_t)arguments[index] : arguments[index];
    if (is_32_bit && number == I386_SOCKETCALL) {
        call.subcall = (uint32_t)arguments[0];
        /* The call may have fewer arguments, at the end of a mapping, so a short read is not an
         * error. */
        fg_read_words(tid, call.arguments[1], call.word_size, call.arguments,
                      FG_CALL_ARGUMENT_COUNT);
    }
    call.name = name_of(&call);
    if (is_32_bit && number == I386_IPC && (uint16_t)arguments[0] == IPC_SEMOP)
        call.name = FG_SYS_SEMOP;
    if (is_32_bit && number == I386_IPC && (uint16_t)arguments[0] == IPC_SEMTIMEDOP)
        call.name = FG_SYS_IPC_SEMTIMEDOP;
    return call;
}

struct fg_syscall fg_syscall_in_abi(const struct fg_syscall *model, enum fg_syscall_name name)
{
    const struct row *row = rows;
    while (row->name != name)
        row++;
    return (struct fg_syscall){name, number_in(row, model), .word_size = model->word_size};
}
