/* A deleted library that we may not open through /proc can still be copied from the memory of its
 * process. The copy has unwind tables, exported names and the build id, but no sections. */
#ifndef FG_TARGET_MEMORY_IMAGE_H
#define FG_TARGET_MEMORY_IMAGE_H

#include "fg/elf/image.h"
#include "fg/event/event.h"

struct fg_memory_image_part {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
};

struct fg_memory_image {
    bool may_have_name; /* set by a caller that wants a file even if it is not deleted */
    pid_t pid;
    FG_ARRAY(struct fg_memory_image_part) parts;
    char head[1024]; /* the headers and, as linkers lay files out, the build id */
};

/* False unless the event's file is deleted, is still mapped there, and can be read. `copy`
 * must be zeroed but for `may_have_name`, and is to be deinitialised either way. */
bool fg_memory_image_find(const struct fg_event *event, struct fg_memory_image *copy);
void fg_memory_image_deinit(struct fg_memory_image *copy);

/* As fg_image_load. */
bool fg_memory_image_load(const struct fg_memory_image *copy, struct fg_image *image);

#endif
