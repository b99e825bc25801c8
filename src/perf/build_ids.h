/* The build ids that a recording lists by path. perf reads them when the recording is over, so an
 * id is that of the last file to have had its path. */
#ifndef FG_PERF_BUILD_IDS_H
#define FG_PERF_BUILD_IDS_H

#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "stream.h"

struct fg_listed_build_id {
    struct fg_build_id id;
    bool is_ambiguous; /* the path has several, as in different containers */
};

struct fg_last_file {
    uint64_t time;
    uint64_t inode;
    uint64_t generation;
};

/* Zeroed is empty. */
struct fg_build_ids {
    struct fg_strings paths;
    FG_ARRAY(struct fg_listed_build_id) listed; /* by path */
    struct fg_strings places;                   /* each a device and a path */
    FG_ARRAY(struct fg_last_file) last_files;   /* by place */
};

void fg_build_ids_deinit(struct fg_build_ids *ids);

/* Takes in a record of the type BUILD_ID, whose body need not be aligned. If that gives a path its
 * first id, it sets those two members of `file`, and returns true. */
bool fg_build_ids_add(struct fg_build_ids *ids, const struct fg_perf_record *record,
                      struct fg_map_event *file);

/* Learns which file was the last at each path. Give it every map event before the first search. */
void fg_build_ids_note(struct fg_build_ids *ids, const struct fg_event *event);

/* The id of the file that is mapped; zeroed if it is not known. */
struct fg_build_id fg_build_ids_find(const struct fg_build_ids *ids,
                                     const struct fg_map_event *map);

#endif
