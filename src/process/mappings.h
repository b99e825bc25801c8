/* The executable mappings of an address space. A fork shares them until one side changes.
 * NULL is the empty set. */
#ifndef FG_PROCESS_MAPPINGS_H
#define FG_PROCESS_MAPPINGS_H

#include "fg/process/process.h"

struct fg_mappings;

struct fg_mappings *fg_mappings_share(struct fg_mappings *mappings);
void fg_mappings_release(struct fg_mappings *mappings);

/* Puts `mapping` in place of whatever it overlaps, in a set that the caller alone holds. */
void fg_mappings_add(struct fg_mappings **mappings, struct fg_mapping mapping);

const struct fg_mapping *fg_mappings_find(const struct fg_mappings *mappings, uint64_t address);

#endif
