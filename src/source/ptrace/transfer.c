#include "transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "../procfs.h"
#include "stop.h"

/* The devices of MEM_MAJOR that never run out. */
enum {
    MINOR_ZERO = 5,
    MINOR_FULL = 7,
    MINOR_RANDOM = 8,
    MINOR_URANDOM = 9,
};

enum action {
    GENERATES,
    READS,
    WRITES,
    RECEIVES
};

/* How the length is given: as a number, as the count of the iovecs in the argument before it, or in
 * a msghdr. */
enum layout {
    PLAIN,
    VECTOR,
    MESSAGE
};

static const struct shape {
    long number;
    enum action action;
    enum layout layout;
    size_t length_argument;
    size_t flags_argument; /* with MSG_ flags, or 0 */
} shapes[] = {
    {SYS_getrandom, GENERATES, PLAIN, 1},  {SYS_read, READS, PLAIN, 2},
    {SYS_pread64, READS, PLAIN, 2},        {SYS_readv, READS, VECTOR, 2},
    {SYS_preadv, READS, VECTOR, 2},        {SYS_preadv2, READS, VECTOR, 2},
    {SYS_write, WRITES, PLAIN, 2},         {SYS_pwrite64, WRITES, PLAIN, 2},
    {SYS_writev, WRITES, VECTOR, 2},       {SYS_pwritev, WRITES, VECTOR, 2},
    {SYS_pwritev2, WRITES, VECTOR, 2},     {SYS_sendfile, WRITES, PLAIN, 3},
    {SYS_sendto, WRITES, PLAIN, 2, 3},     {SYS_sendmsg, WRITES, MESSAGE, 1, 2},
    {SYS_recvfrom, RECEIVES, PLAIN, 2, 3}, {SYS_recvmsg, RECEIVES, MESSAGE, 1, 2},
};

static uint64_t vector_length(pid_t tid, uint64_t address, size_t count)
{
    struct iovec parts[IOV_MAX];
    if (count > IOV_MAX)
        return 0;
    ssize_t size = fg_read_remote(tid, address, parts, count * sizeof(parts[0]));
    uint64_t length = 0;
    for (ssize_t index = 0; index < size / (ssize_t)sizeof(parts[0]); index++)
        length += parts[index].iov_len;
    return length;
}

static uint64_t wanted_length(pid_t tid, const struct shape *shape, const uint64_t *arguments)
{
    uint64_t argument = arguments[shape->length_argument];
    if (shape->layout == PLAIN)
        return argument;
    if (shape->layout == VECTOR)
        return vector_length(tid, arguments[shape->length_argument - 1], argument);
    struct msghdr message = {0};
    fg_read_remote(tid, argument, &message, sizeof(message));
    return vector_length(tid, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

static bool is_endless_device(pid_t tid, int descriptor)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/fd/%d", tid, descriptor);
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISCHR(file.st_mode) || major(file.st_rdev) != MEM_MAJOR)
        return false;
    unsigned device = minor(file.st_rdev);
    return device == MINOR_ZERO || device == MINOR_FULL || device == MINOR_RANDOM ||
           device == MINOR_URANDOM;
}

static bool is_blocking(pid_t tid, int descriptor)
{
    FG_AUTO_FREE char *name = fg_format("fdinfo/%d", descriptor);
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(tid, tid, name, &file))
        return true;
    FG_AUTO_FREE char *flags =
        fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_status_field(fg_buffer_span(&file), "flags")));
    return (strtoul(flags, NULL, 8) & O_NONBLOCK) == 0;
}

enum fg_shortfall fg_transfer_judge(pid_t tid, const struct fg_transfer *transfer)
{
    const struct shape *shape = shapes;
    while (shape < shapes + FG_COUNT(shapes) && shape->number != transfer->number)
        shape++;
    if (shape == shapes + FG_COUNT(shapes) || transfer->result <= 0 ||
        (uint64_t)transfer->result >= wanted_length(tid, shape, transfer->arguments))
        return FG_SHORTFALL_NONE;
    int descriptor = (int)transfer->arguments[0];
    if (shape->action == GENERATES)
        return FG_SHORTFALL_REPEATABLE;
    /* Only a fatal signal ends the read of a file, and a pipe or socket gives what it has. */
    if (shape->action == READS)
        return is_endless_device(tid, descriptor) ? FG_SHORTFALL_REPEATABLE : FG_SHORTFALL_NONE;
    uint64_t flags = shape->flags_argument ? transfer->arguments[shape->flags_argument] : 0;
    if (flags & MSG_DONTWAIT || (shape->action == RECEIVES && !(flags & MSG_WAITALL)))
        return FG_SHORTFALL_NONE;
    return is_blocking(tid, descriptor) ? FG_SHORTFALL_LASTING : FG_SHORTFALL_NONE;
}
