/* Whether an open file is the one that a map event gives by device and inode number. */
#ifndef FG_EVENT_MAPPED_INODE_H
#define FG_EVENT_MAPPED_INODE_H

#include "fg/event/event.h"

enum fg_inode_match {
    FG_INODE_OTHER,
    FG_INODE_SAME,
    /* The numbers fit, but they may also fit a file in another layer or subvolume. */
    FG_INODE_ALIKE,
};

/* `handle` may have been opened with O_PATH. Only a regular file on an overlay is opened further.
 */
enum fg_inode_match fg_inode_compare(const struct fg_map_event *map, int handle);

#endif
