/* The file that a map event names. It is opened by whichever route still leads to the same inode,
 * and can be held open ("pinned") while the event waits in the queue, since by the time that the
 * event is read the file, or the container around it, may be gone. */
#ifndef FG_EVENT_MAPPED_FILE_H
#define FG_EVENT_MAPPED_FILE_H

#include "fg/base/span.h"
#include "fg/event/event.h"
#include "fg/os/files.h"

struct fg_pin {
    int descriptor;
    struct fg_root root; /* of the first process to map the file */
    uint64_t key;
    uint64_t place; /* of that process, if the file is in doubt; otherwise 0 */
    size_t holders;
};

/* Tells apart files, and the contents that one file has had. It has no padding. */
struct fg_file_identity {
    uint64_t device;
    uint64_t inode;
    uint64_t generation; /* 0 if unknown */
    uint64_t size;
    uint64_t modified;
};

/* The event's path without " (deleted)". */
struct fg_span fg_mapped_file_path(const struct fg_map_event *map);

/* Returns a descriptor; or -1, with a static text in `problem`, and only what the event tells in
 * `identity`. */
int fg_mapped_file_open(const struct fg_event *event, struct fg_file_identity *identity,
                        const char **problem);

/* For a mapping of long ago: a descriptor if its inode is still at its path, and otherwise -1. The
 * file may have been written since. */
int fg_mapped_inode_open(const struct fg_map_event *map);

/* Whether `descriptor` has the event's device and inode, as the kernel gives them in a mapping. */
bool fg_is_mapped_file(const struct fg_map_event *map, int descriptor);

/* Whether a file with those numbers may still not be the one mapped: on an overlay, a file keeps
 * its inode number when it is overwritten, while those who have mapped it keep the old contents.
 * Only the process's memory can tell. */
bool fg_mapped_file_is_in_doubt(const struct fg_map_event *map, int descriptor);

struct fg_pins;

/* They use a small share of the descriptors that we may have. */
struct fg_pins *fg_pins_create(void);

/* Every pin must have been released. */
void fg_pins_destroy(struct fg_pins *pins);

/* Events of one file share a pin. NULL if there is no such file, or too many are held. */
struct fg_pin *fg_pins_take(struct fg_pins *pins, const struct fg_event *event);

/* `pin` may be NULL. */
void fg_pins_release(struct fg_pins *pins, struct fg_pin *pin);

struct fg_user {
    uid_t id;
    gid_t group;
};

/* Whether `user`, with no other group and no capability, can open the very file of a map event by
 * its path. Where we may not act as that user, the file must be open to everybody. */
bool fg_user_can_read(struct fg_user user, const struct fg_event *event);

#endif
