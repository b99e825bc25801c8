/* read and write that retry after EINTR, and wait if the descriptor is non-blocking. */
#ifndef FG_BASE_DESCRIPTOR_H
#define FG_BASE_DESCRIPTOR_H

#include <sys/types.h>

#include "fg/base/memory.h"
#include "fg/base/span.h"

/* As read: the count, 0 at the end, or -1 with errno set. */
ssize_t fg_read_some(int descriptor, void *bytes, size_t room);

/* False with errno set, unless everything was written. */
bool fg_write_all(int descriptor, struct fg_span bytes);

/* Closes the descriptor, unless it is negative, and sets it to -1. errno is kept. */
void fg_close(int *descriptor);
#define FG_AUTO_CLOSE FG_CLEANUP(fg_close)

#endif
