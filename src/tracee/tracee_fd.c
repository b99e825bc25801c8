/* Inspects another process's descriptor. The type of its file comes from /proc. The settings of a
 * socket or terminal are read from a duplicate made with pidfd_getfd. Where that call is refused,
 * as in most containers, getsockopt or ioctl is injected into the stopped thread instead. */
#include "tracee_fd.h"

#include <fcntl.h>
#include <linux/major.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

/* Newer than some C libraries' headers. */
#define CALL_PIDFD_GETFD 438

enum {
    MINOR_ZERO = 5,
    MINOR_FULL = 7,
    MINOR_RANDOM = 8,
    MINOR_URANDOM = 9,
    MINOR_PTMX = 2,
};

/* The kernel's struct termios, which is the start of the C library's. */
#define KERNEL_TERMIOS_SIZE 36

struct path {
    char text[64];
};

static struct path path_of(const struct fg_remote_file *file)
{
    struct path path;
    snprintf(path.text, sizeof(path.text), "/proc/%d/fd/%d", file->tid, file->number);
    return path;
}

/* This goes by the device number and not by isatty, since closing a duplicate can act on a device
 * such as a tape. */
static bool is_terminal(unsigned major, unsigned minor)
{
    if (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == PTY_SLAVE_MAJOR ||
        major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT)
        return true;
    FG_AUTO_FREE char *link = fg_format("/sys/dev/char/%u:%u/subsystem", major, minor);
    char subsystem[256] = "";
    return readlink(link, subsystem, sizeof(subsystem) - 1) > 0 &&
           fg_span_ends_with(fg_span_of(subsystem), "/tty");
}

static enum fg_remote_file_kind kind_of_device(unsigned major, unsigned minor)
{
    if (major == MEM_MAJOR && (minor == MINOR_ZERO || minor == MINOR_FULL ||
                               minor == MINOR_RANDOM || minor == MINOR_URANDOM))
        return FG_FILE_ENDLESS;
    return is_terminal(major, minor) ? FG_FILE_TERMINAL : FG_FILE_OTHER;
}

struct fg_remote_file fg_remote_file_of(pid_t pid, pid_t tid, struct fg_stop *stop, uint64_t number)
{
    struct fg_remote_file file = {pid, tid, stop, (int)number, .copy = -1};
    /* AT_STATX_DONT_SYNC avoids a request to a FUSE server, which may be the stopped thread. */
    struct statx status;
    if (statx(AT_FDCWD, path_of(&file).text, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status))
        return file;
    file.device = makedev(status.stx_dev_major, status.stx_dev_minor);
    file.inode = status.stx_ino;
    file.is_pty_master =
        status.stx_rdev_major == TTYAUX_MAJOR && status.stx_rdev_minor == MINOR_PTMX;
    if (S_ISCHR(status.stx_mode))
        file.kind = kind_of_device(status.stx_rdev_major, status.stx_rdev_minor);
    else if (S_ISREG(status.stx_mode))
        file.kind = FG_FILE_REGULAR;
    else if (S_ISFIFO(status.stx_mode))
        file.kind = FG_FILE_PIPE;
    else if (S_ISSOCK(status.stx_mode))
        file.kind = FG_FILE_SOCKET;
    return file;
}

void fg_remote_file_deinit(struct fg_remote_file *file)
{
    fg_close(&file->copy);
}

bool fg_remote_file_is_unchanged(const struct fg_remote_file *file)
{
    struct fg_remote_file now =
        fg_remote_file_of(file->pid, file->tid, NULL, (uint64_t)file->number);
    return now.device == file->device && now.inode == file->inode;
}

bool fg_remote_file_is_blocking(const struct fg_remote_file *file)
{
    FG_AUTO_FREE char *name = fg_format("fdinfo/%d", file->number);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_proc_read(file->pid, file->tid, name, &text))
        return false;
    FG_AUTO_FREE char *flags =
        fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_status_field(fg_buffer_span(&text), "flags")));
    return (strtoul(flags, NULL, 8) & O_NONBLOCK) == 0;
}

/* Under cgroup version 1, a socket takes the net_cls and net_prio settings of the process that
 * duplicates it. */
static bool has_our_network_class(const struct fg_remote_file *file)
{
    FG_AUTO_BUFFER struct fg_buffer ours = {0};
    FG_AUTO_BUFFER struct fg_buffer its = {0};
    fg_proc_read(getpid(), getpid(), "cgroup", &ours);
    for (struct fg_span rest = fg_buffer_span(&ours); rest.length > 0;) {
        struct fg_span row = fg_span_split(&rest, '\n');
        if (!fg_span_find(row, ":net_"))
            continue;
        FG_AUTO_FREE char *line = fg_format("%.*s\n", FG_SPAN_ARGUMENTS(row));
        if (!fg_proc_read(file->pid, file->tid, "cgroup", &its) ||
            !fg_span_find(fg_buffer_span(&its), line))
            return false;
    }
    return true;
}

static bool has_copy(struct fg_remote_file *file)
{
    if (file->has_tried_copy)
        return file->copy >= 0;
    file->has_tried_copy = true;
    if (!has_our_network_class(file))
        return false;
    FG_AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, file->pid, 0);
    file->copy = (int)syscall(CALL_PIDFD_GETFD, process, file->number, 0);
    /* pidfd_getfd uses the main thread's descriptor table, which this thread may not share. */
    struct stat status;
    if (file->copy >= 0 && (fstat(file->copy, &status) != 0 || status.st_ino != file->inode))
        fg_close(&file->copy);
    return file->copy >= 0;
}

static bool can_inject(const struct fg_remote_file *file)
{
    return file->stop && fg_stop_may_add_calls(file->stop);
}

/* The call must leave its answer at the start of the scratch memory. */
static bool inject_query(struct fg_stop *stop, enum fg_syscall_name name,
                         const uint64_t arguments[FG_CALL_ARGUMENT_COUNT], void *value, size_t size)
{
    struct fg_syscall call = fg_syscall_in_abi(&stop->tracee.syscall, name);
    memcpy(call.arguments, arguments, sizeof(call.arguments));
    long result = 0;
    return fg_stop_inject_call(stop, &call, FG_NO_DEADLINE, &result) && result == 0 &&
           fg_read_remote(stop->tid, fg_stop_scratch(stop), value, size) == (ssize_t)size;
}

static bool read_option(struct fg_remote_file *file, int option, void *value, socklen_t size)
{
    if (has_copy(file))
        return getsockopt(file->copy, SOL_SOCKET, option, value, &size) == 0;
    if (!can_inject(file))
        return false;
    uint64_t place = fg_stop_scratch(file->stop);
    const uint64_t arguments[FG_CALL_ARGUMENT_COUNT] = {(uint64_t)file->number, SOL_SOCKET,
                                                        (uint64_t)option, place, place + size};
    return fg_write_remote(file->tid, place + size, &size, sizeof(size)) &&
           inject_query(file->stop, FG_SYS_GETSOCKOPT, arguments, value, size);
}

static bool read_by_ioctl(struct fg_remote_file *file, unsigned long request, void *value,
                          size_t size)
{
    if (has_copy(file))
        return ioctl(file->copy, request, value) == 0;
    if (!can_inject(file))
        return false;
    const uint64_t arguments[FG_CALL_ARGUMENT_COUNT] = {(uint64_t)file->number, request,
                                                        fg_stop_scratch(file->stop)};
    return inject_query(file->stop, FG_SYS_IOCTL, arguments, value, size);
}

short fg_socket_events(struct fg_remote_file *file, short wanted)
{
    struct pollfd watch = {has_copy(file) ? file->copy : -1, wanted};
    poll(&watch, 1, 0);
    return watch.revents;
}

int fg_socket_option(struct fg_remote_file *file, int option)
{
    int value = 0;
    return read_option(file, option, &value, sizeof(value)) ? value : 0;
}

enum fg_socket_kind fg_socket_kind(struct fg_remote_file *file)
{
    char name[32] = "";
    if (getxattr(path_of(file).text, "system.sockprotoname", name, sizeof(name) - 1) < 0)
        return FG_SOCKET_MESSAGES;
    struct fg_span protocol = fg_span_of(name);
    if (fg_span_find(protocol, "TCP"))
        return FG_SOCKET_NETWORK_STREAM;
    /* Before Linux 5.15, a Unix stream is just "UNIX". SCTP's streams preserve boundaries. */
    if (fg_span_is(protocol, "UNIX-STREAM"))
        return FG_SOCKET_UNIX_STREAM;
    if (fg_span_find(protocol, "UDP") || fg_span_find(protocol, "SCTP") ||
        fg_socket_option(file, SO_TYPE) != SOCK_STREAM)
        return FG_SOCKET_MESSAGES;
    return fg_span_is(protocol, "UNIX") ? FG_SOCKET_UNIX_STREAM : FG_SOCKET_NETWORK_STREAM;
}

int fg_socket_unread(struct fg_remote_file *file)
{
    int count = 0;
    return read_by_ioctl(file, FIONREAD, &count, sizeof(count)) ? count : 0;
}

bool fg_socket_is_at_mark(struct fg_remote_file *file)
{
    int is_at_mark = 0;
    return read_by_ioctl(file, SIOCATMARK, &is_at_mark, sizeof(is_at_mark)) && is_at_mark;
}

bool fg_socket_timeout(struct fg_remote_file *file, int option, uint64_t *timeout)
{
    bool is_narrow =
        !has_copy(file) && file->stop && file->stop->tracee.syscall.word_size == sizeof(uint32_t);
    uint32_t narrow[2] = {0};
    uint64_t wide[2] = {0};
    bool is_known = is_narrow ? read_option(file, option, narrow, sizeof(narrow))
                              : read_option(file, option, wide, sizeof(wide));
    *timeout = (wide[0] + narrow[0]) * FG_SECOND + (wide[1] + narrow[1]) * FG_MICROSECOND;
    return is_known;
}

struct fg_terminal_mode fg_terminal_mode(struct fg_remote_file *file)
{
    /* A master shows the settings of its slave, and has none of its own. */
    struct termios settings = {0};
    if (file->is_pty_master || !read_by_ioctl(file, TCGETS, &settings, KERNEL_TERMIOS_SIZE) ||
        settings.c_lflag & ICANON)
        return (struct fg_terminal_mode){1, 0};
    return (struct fg_terminal_mode){settings.c_cc[VMIN], settings.c_cc[VTIME] * FG_SECOND / 10};
}
