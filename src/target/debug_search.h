/* Searches the live system for separate debug files. Only a file that matches is taken. */
#ifndef FG_TARGET_DEBUG_SEARCH_H
#define FG_TARGET_DEBUG_SEARCH_H

#include "debuginfod.h"
#include "fg/elf/module.h"
#include "fg/os/files.h"

/* Stands for an owner who is not known, and for no group. */
#define FG_NOBODY 65534

/* Where to look. Zeroed is among our own files. */
struct fg_debug_places {
    const struct fg_root *root;     /* instead of ours */
    struct fg_downloads *downloads; /* as a last resort */
    uid_t owner; /* of the module; files that this user may not read are passed over */
};

/* As the `find` of a struct fg_debug_finder. */
void fg_debug_search(struct fg_debug_places places, const struct fg_debug_request *request,
                     struct fg_debug_file *file);

#endif
