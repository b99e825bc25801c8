/* Opens the very file that a map event speaks of, whatever has become of its path. */
#ifndef FG_PROCESS_MAPPED_FILE_H
#define FG_PROCESS_MAPPED_FILE_H

#include "fg/base/span.h"
#include "fg/process/event.h"
#include "root.h"

struct fg_pin {
    int descriptor;
    struct fg_root root; /* of the first process to map the file */
    uint64_t key;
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

#endif
