/* A process's address space: as map events describe it, and as /proc/PID/maps last showed it. */
#ifndef FG_TASKS_MAPPINGS_H
#define FG_TASKS_MAPPINGS_H

#include <stdint.h>

#include "fg/base/array.h"

struct fg_module;

struct fg_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;            /* process address - bias = module address */
    struct fg_module *module; /* NULL for anonymous memory, such as JIT code */
};

/* Executable mappings, shared after a fork until one side changes them. NULL is the empty set. */
struct fg_mappings;

struct fg_mappings *fg_mappings_share(struct fg_mappings *mappings);
void fg_mappings_release(struct fg_mappings *mappings);

/* Puts `mapping` in place of whatever it overlaps. A shared set is copied first. */
void fg_mappings_add(struct fg_mappings **mappings, struct fg_mapping mapping);

const struct fg_mapping *fg_mappings_find(const struct fg_mappings *mappings, uint64_t address);
bool fg_mappings_overlap(const struct fg_mappings *mappings, uint64_t start, uint64_t end);
size_t fg_mappings_count(const struct fg_mappings *mappings);
struct fg_mapping fg_mappings_at(const struct fg_mappings *mappings, size_t index);

struct fg_region {
    uint64_t start;
    uint64_t end;
    uint64_t identity; /* a hash of what is mapped there */
    bool is_executable;
};

/* All the lines of a maps file, by address. Zeroed is empty. */
struct fg_maps_snapshot {
    FG_ARRAY(struct fg_region) regions;
};

void fg_maps_snapshot_deinit(struct fg_maps_snapshot *snapshot);

/* The region that holds `address`, or NULL. For a stack pointer, it bounds the stack. */
const struct fg_region *fg_maps_snapshot_find(const struct fg_maps_snapshot *snapshot,
                                              uint64_t address);

#endif
