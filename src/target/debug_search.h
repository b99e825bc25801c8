/* Searches this machine for debug files, and for programs by build id. Only a file that matches is
 * taken. */
#ifndef FG_TARGET_DEBUG_SEARCH_H
#define FG_TARGET_DEBUG_SEARCH_H

#include "debuginfod.h"
#include "fg/elf/module.h"
#include "fg/os/files.h"
#include "fg/target/symbol_folders.h"

/* Stands for an owner who is not known, and for no group. */
#define FG_NOBODY 65534

/* Where to look. Zeroed is among our own files. */
struct fg_debug_places {
    const struct fg_root *root;     /* instead of ours */
    struct fg_downloads *downloads; /* as a last resort */
    uid_t owner; /* of the module; files that this user may not read are passed over */
    const struct fg_symbol_folders *folders; /* as well */
    bool has_perf_cache;                     /* likewise */
};

/* As the `find` of a struct fg_debug_finder. */
void fg_debug_search(struct fg_debug_places places, const struct fg_debug_request *request,
                     struct fg_debug_file *file);

/* Finds a program or a library, first at `path` unless that is NULL; or else its debug file. */
void fg_search_by_build_id(struct fg_debug_places places, struct fg_build_id id, const char *path,
                           struct fg_debug_file *file);

/* Whether it has only the places of its code, and not the code itself. */
bool fg_is_debug_only(const struct fg_image *image);

/* The path of a build id in perf's cache, with `ending`, for the caller to free(); or NULL. */
char *fg_perf_cache_path(struct fg_span build_id, const char *ending);

#endif
