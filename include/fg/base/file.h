#ifndef FG_BASE_FILE_H
#define FG_BASE_FILE_H

#include "fg/base/buffer.h"

/* Replaces `content` with a file that is known to be small, such as one of the kernel's. A NUL
 * follows it. False with errno set. */
bool fg_read_file(const char *path, struct fg_buffer *content);

#endif
