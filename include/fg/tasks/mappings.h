/* The executable mappings of an address space. A fork shares them until one side changes.
 * NULL is the empty set. */
#ifndef FG_TASKS_MAPPINGS_H
#define FG_TASKS_MAPPINGS_H

#include <stdint.h>

struct fg_module;

struct fg_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;            /* an address in the process, less this, is one in the module */
    struct fg_module *module; /* NULL for anonymous memory, such as JIT code */
};

struct fg_mappings;

struct fg_mappings *fg_mappings_share(struct fg_mappings *mappings);
void fg_mappings_release(struct fg_mappings *mappings);

/* Puts `mapping` in place of whatever it overlaps, in a set that the caller alone holds. */
void fg_mappings_add(struct fg_mappings **mappings, struct fg_mapping mapping);

const struct fg_mapping *fg_mappings_find(const struct fg_mappings *mappings, uint64_t address);

#endif
