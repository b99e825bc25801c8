#include "timeout.h"

#include <sys/socket.h>

#include "fg/base/number.h"
#include "fg/os/remote.h"
#include "file.h"

/* Of io_uring_enter: its flags, and the place of the timeout's address in its extended argument. */
enum {
    URING_EXTENDED = 1 << 3,
    URING_ABSOLUTE = 1 << 5,
    URING_REGISTERED = 1 << 6,
    URING_TIME_OFFSET = 16,
};

/* Longer ones are as good as none, and must not overflow. */
#define MOST_SECONDS (UINT64_C(1) << 31)

enum form {
    NONE,
    MILLISECONDS,
    TIMESPEC,
    URING,
    INPUT,  /* a setting of the descriptor */
    OUTPUT, /* likewise */
};

static const struct rule {
    enum form form;
    size_t argument;
    long result;
} rules[FG_SYS_COUNT] = {
    [FG_SYS_EPOLL_WAIT] = {MILLISECONDS, 3, 0},
    [FG_SYS_EPOLL_PWAIT2] = {TIMESPEC, 3, 0},
    [FG_SYS_SIGTIMEDWAIT] = {TIMESPEC, 2, -EAGAIN},
    [FG_SYS_SEMTIMEDOP] = {TIMESPEC, 3, -EAGAIN},
    [FG_SYS_IPC_SEMTIMEDOP] = {TIMESPEC, 5, -EAGAIN},
    [FG_SYS_IO_GETEVENTS] = {TIMESPEC, 4, 0},
    [FG_SYS_IO_URING_ENTER] = {URING, 4, -ETIME},
    [FG_SYS_READ] = {INPUT, 0, -EAGAIN},
    [FG_SYS_READV] = {INPUT, 0, -EAGAIN},
    [FG_SYS_RECV] = {INPUT, 0, -EAGAIN},
    [FG_SYS_RECVMSG] = {INPUT, 0, -EAGAIN},
    [FG_SYS_RECVMMSG] = {INPUT, 0, -EAGAIN},
    [FG_SYS_ACCEPT] = {INPUT, 0, -EAGAIN},
    [FG_SYS_WRITE] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_WRITEV] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_SEND] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_SENDMSG] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_SENDMMSG] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_SENDFILE] = {OUTPUT, 0, -EAGAIN},
    [FG_SYS_SPLICE] = {OUTPUT, 2, -EAGAIN},
    [FG_SYS_CONNECT] = {OUTPUT, 0, -EINPROGRESS},
};

static uint64_t read_timespec(pid_t tid, uint64_t address, size_t time_size)
{
    uint64_t time[2];
    if (address == 0 || !fg_read_words(tid, address, time_size, time, FG_COUNT(time)))
        return 0;
    return FG_MIN(time[0], MOST_SECONDS) * FG_SECOND + (uint32_t)time[1];
}

static void read_uring_timeout(pid_t tid, const struct fg_syscall *call, struct fg_timeout *timeout)
{
    uint64_t flags = call->arguments[3];
    uint64_t address = 0;
    if (!(flags & URING_EXTENDED) || flags & URING_ABSOLUTE)
        return;
    timeout->is_unknown = (flags & URING_REGISTERED) != 0;
    if (!timeout->is_unknown)
        fg_read_words(tid, call->arguments[4] + URING_TIME_OFFSET, sizeof(address), &address, 1);
    timeout->length = read_timespec(tid, address, sizeof(uint64_t));
}

static void read_file_timeout(struct fg_file *file, enum form form, struct fg_timeout *timeout)
{
    if (file->kind == FG_FILE_SOCKET) {
        int option = form == INPUT ? SO_RCVTIMEO : SO_SNDTIMEO;
        timeout->is_unknown = !fg_socket_timeout(file, option, &timeout->length);
        if (timeout->result == -EINPROGRESS && fg_socket_option(file, SO_DOMAIN) == AF_UNIX)
            timeout->result = -EAGAIN;
    } else if (file->kind == FG_FILE_TERMINAL && form == INPUT) {
        /* With a minimum, the timer starts only at the first byte. */
        struct fg_terminal_mode mode = fg_terminal_mode(file);
        *timeout = (struct fg_timeout){mode.minimum == 0 ? mode.timeout : 0,
                                       .is_unknown = mode.minimum > 1 && mode.timeout > 0};
    }
}

bool fg_timeout_is_a_setting(const struct fg_syscall *call)
{
    return rules[call->name].form == INPUT || rules[call->name].form == OUTPUT;
}

struct fg_timeout fg_timeout_of(pid_t pid, pid_t tid, struct fg_stop *stop,
                                const struct fg_syscall *call)
{
    const struct rule *rule = &rules[call->name];
    uint64_t argument = call->arguments[rule->argument];
    struct fg_timeout timeout = {.result = rule->result};
    if (rule->form == MILLISECONDS) {
        timeout.length = (uint64_t)FG_MAX((int32_t)argument, 0) * FG_MILLISECOND;
    } else if (rule->form == TIMESPEC) {
        timeout.length = read_timespec(tid, argument, call->time_size);
    } else if (rule->form == URING) {
        read_uring_timeout(tid, call, &timeout);
    } else if (fg_timeout_is_a_setting(call)) {
        FG_AUTO_FILE struct fg_file file = fg_file_of(pid, tid, stop, argument);
        read_file_timeout(&file, rule->form, &timeout);
    }
    return timeout;
}
