/* Finds separate debug files. Only a file that is checked to match is taken. */
#ifndef FG_PROCESS_DEBUG_FILE_H
#define FG_PROCESS_DEBUG_FILE_H

#include "downloads.h"
#include "image.h"
#include "root.h"

struct fg_debug_file {
    struct fg_image image;
    char *path;
    bool lacked_memory; /* for a file that may have been the one */
};

/* Where to look. Zeroed is among our own files. */
struct fg_debug_places {
    const struct fg_root *root;     /* instead of ours */
    struct fg_downloads *downloads; /* as a last resort */
};

/* The debug file of `image`, which is called `path`, by build id or debug link. Like the next, it
 * does nothing if `file` has been found already. */
void fg_debug_file_find(const struct fg_image *image, const char *path,
                        struct fg_debug_places places, struct fg_debug_file *file);

/* The file into which dwz has moved what `image` has in common with others. False if there should
 * be one, and there is none. */
bool fg_debug_file_find_shared(const struct fg_image *image, const char *path,
                               struct fg_debug_places places, struct fg_debug_file *file);

void fg_debug_file_deinit(struct fg_debug_file *file);

#endif
