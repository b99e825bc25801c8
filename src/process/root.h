/* The files as a process in a container or a chroot sees them. */
#ifndef FG_PROCESS_ROOT_H
#define FG_PROCESS_ROOT_H

#include "fg/process/event.h"

struct fg_root {
    int folder;        /* -1 if the process sees what we see, or cannot be asked */
    int mounts;        /* its namespace, which would be taken apart when the process exits */
    uint64_t identity; /* tells roots apart */
    char *path;        /* by which we reach the root of a chroot; otherwise NULL */
};

/* That of the event's process. It keeps a container's file systems busy, so hold it briefly. */
void fg_root_init(struct fg_root *root, const struct fg_event *event);
void fg_root_deinit(struct fg_root *root);

/* As fg_open_regular. Symbolic links and ".." stay within the root. */
int fg_root_open(const struct fg_root *root, const char *path);

/* What the process calls a path that may have been given from our root. */
const char *fg_root_inner_path(const struct fg_root *root, const char *path);

#endif
