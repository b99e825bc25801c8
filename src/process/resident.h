/* A deleted library that we may not open through /proc lives on in the memory of its process: all
 * that was loaded, with unwind tables, exported names and the build id, but no sections. */
#ifndef FG_PROCESS_RESIDENT_H
#define FG_PROCESS_RESIDENT_H

#include "fg/process/event.h"
#include "image.h"

struct fg_resident_part {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
};

struct fg_resident {
    pid_t pid;
    FG_ARRAY(struct fg_resident_part) parts;
    char head[1024]; /* the headers and, as linkers lay files out, the build id */
};

/* False unless the event's file is deleted, is still mapped there, and can be read. `resident`
 * must be zeroed, and is to be deinitialised either way. */
bool fg_resident_find(const struct fg_event *event, struct fg_resident *resident);
void fg_resident_deinit(struct fg_resident *resident);

/* As fg_image_load. */
bool fg_resident_load(const struct fg_resident *resident, struct fg_image *image);

#endif
