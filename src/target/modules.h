/* The modules of a target. Processes that map the same file share one module. */
#ifndef FG_TARGET_MODULES_H
#define FG_TARGET_MODULES_H

#include "debug_search.h"
#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "fg/elf/module.h"
#include "fg/perf/data.h"
#include "fg/target/replay_file.h"
#include "fg/tasks/mappings.h"

/* Set `replay`, and zero the rest. It must not be moved. */
struct fg_modules {
    struct fg_replay_file *replay;
    FG_ARRAY(struct fg_module *) all;
    FG_ARRAY(uid_t) owners;                     /* of their files, in the same order */
    struct fg_strings keys;                     /* the identities of their files, likewise */
    struct fg_downloads *downloads;             /* NULL unless they are allowed */
    const struct fg_symbol_folders *folders;    /* or NULL */
    const struct fg_perf_data_facts *recording; /* NULL unless the events are from perf.data */
    const struct fg_root *root;    /* while a container is being searched for debug files */
    struct fg_map contained_users; /* by module id: the last process in a container to map it */
};

/* The mapping that a map event describes, with its module loaded. */
struct fg_mapping fg_modules_map(struct fg_modules *modules, const struct fg_event *event);

/* Where to look for a file that belongs to no module yet. */
struct fg_debug_places fg_modules_places(const struct fg_modules *modules);

void fg_modules_deinit(struct fg_modules *modules);

#endif
