/* Wrappers for read, write and close. */
#include "fg/base/descriptor.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool can_try_again(int descriptor, short event)
{
    if (errno != EAGAIN)
        return errno == EINTR;
    return poll(&(struct pollfd){descriptor, event}, 1, -1) >= 0 || errno == EINTR;
}

ssize_t fg_read_some(int descriptor, void *bytes, size_t room)
{
    for (;;) {
        ssize_t count = read(descriptor, bytes, room);
        if (count >= 0 || !can_try_again(descriptor, POLLIN))
            return count;
    }
}

bool fg_write_all(int descriptor, struct fg_span bytes)
{
    while (bytes.length > 0) {
        ssize_t count = write(descriptor, bytes.bytes, bytes.length);
        if (count >= 0)
            bytes = fg_span_drop(bytes, (size_t)count);
        else if (!can_try_again(descriptor, POLLOUT))
            return false;
    }
    return true;
}

void fg_close(int *descriptor)
{
    int number = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = number;
}
