/* The modules of a recording, shared by the identity of their files. */
#ifndef FG_PROCESS_MODULES_H
#define FG_PROCESS_MODULES_H

#include "debug_file.h"
#include "debug_frame.h"
#include "eh_frame.h"
#include "fg/base/strings.h"
#include "fg/process/process.h"
#include "go_table.h"

struct fg_module {
    uint32_t id;
    char *path;
    const char *problem; /* why the image is empty */
    struct fg_image image;
    struct fg_eh_index unwind_index;

    bool has_sought_go_table;
    struct fg_go_table go_table;

    struct fg_debug_places places;
    uint64_t searched_root; /* the identity of the last one */
    bool has_sought_debug_file;
    struct fg_debug_file debug_file;
    struct fg_image mini_image;

    bool has_sought_dwarf;
    Dwarf *dwarf;
    struct fg_debug_file shared_file;
    Dwarf *shared_dwarf;

    bool has_sought_debug_frame;
    struct fg_debug_frame debug_frame;
};

void fg_module_destroy(struct fg_module *module);

/* Looks for debug files in a process's own root, now, since it may be gone when they are needed.
 * `path` is the module's, as it was mapped there. */
void fg_module_search_root(struct fg_module *module, const struct fg_root *root, const char *path);

/* Zeroed is empty. */
struct fg_modules {
    FG_ARRAY(struct fg_module *) all;
    struct fg_strings keys;
    FG_ARRAY(struct fg_module *) by_key;
    struct fg_downloads *downloads; /* NULL unless they are allowed */
};

/* The mapping that a map event describes, with its module opened. */
struct fg_mapping fg_modules_map(struct fg_modules *modules, const struct fg_event *event);

void fg_modules_deinit(struct fg_modules *modules);

#endif
