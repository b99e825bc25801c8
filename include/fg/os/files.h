/* Opening files that an untrusted process names, in our own root or in that of its container. */
#ifndef FG_OS_FILES_H
#define FG_OS_FILES_H

#include <stdint.h>
#include <sys/types.h>

/* Opens `path` for reading only if it is a regular file: opening a FIFO can block, and opening a
 * device can act on it. Returns -1 and sets errno otherwise. */
int fg_open_regular(const char *path);

/* The same, given `handle`, an O_PATH descriptor for `path`, which it closes. `handle` may be -1.
 */
int fg_reopen_regular(int handle, const char *path);

/* The root folder of a process in a container or a chroot. */
struct fg_root {
    int folder;        /* -1 if the process sees what we see, or cannot be asked */
    int mounts;        /* its namespace, which would be taken apart when the process exits */
    uint64_t identity; /* tells roots apart */
    char *path;        /* by which we reach the root of a chroot; otherwise NULL */
};

/* `pid` may be 0, for none. It keeps a container's file systems busy, so hold it briefly. */
void fg_root_init(struct fg_root *root, pid_t pid);
void fg_root_deinit(struct fg_root *root);

/* As fg_open_regular. Symbolic links and ".." stay within the root. */
int fg_root_open(const struct fg_root *root, const char *path);

/* What the process calls a path that may have been given from our root. */
const char *fg_root_inner_path(const struct fg_root *root, const char *path);

#endif
