/* Finds separate debug files on disk, among the files that process `pid` sees and then among ours.
 * `path` is that of the file that refers to them. Only a file that is checked to match is taken. */
#ifndef FG_PROCESS_DEBUG_FILE_H
#define FG_PROCESS_DEBUG_FILE_H

#include <elfutils/libdw.h>
#include <sys/types.h>

#include "image.h"

struct fg_debug_file {
    struct fg_image image;
    char *path;
};

/* The debug file of `image`, by build id or debug link. */
bool fg_debug_file_find(const struct fg_image *image, const char *path, pid_t pid,
                        struct fg_debug_file *file);

/* The file, called `link`, into which dwz has moved what several debug files have in common. */
bool fg_debug_file_find_shared(const char *link, struct fg_span build_id, const char *path,
                               pid_t pid, struct fg_debug_file *file);

void fg_debug_file_deinit(struct fg_debug_file *file);

#endif
