/* Split DWARF, as -gsplit-dwarf makes it. The program keeps a skeleton of each unit, with its lines
 * and addresses. The unit's entries are in a .dwo file, or with those of others in a .dwp file. */
#ifndef FG_ELF_SPLIT_DWARF_H
#define FG_ELF_SPLIT_DWARF_H

#include "fg/elf/dwarf.h"
#include "fg/elf/ranges.h"

/* What a skeleton says of its unit. The texts last as long as its DWARF. */
struct fg_skeleton {
    uint64_t id;
    const char *file;   /* the .dwo */
    const char *folder; /* in which it was compiled; may be NULL */
};

/* False if `root` is the root entry of an ordinary unit. */
bool fg_skeleton_read(Dwarf_Die *root, struct fg_skeleton *skeleton);

/* Whether `file` is a .dwp, and whether it or a .dwo has the unit with this id. Each may inflate
 * sections. */
bool fg_is_dwarf_package(struct fg_image *file);
bool fg_has_split_unit(struct fg_image *file, uint64_t id);

/* libdw does not link it to its skeleton. So take lines and files from the skeleton, and address
 * ranges from fg_split_unit_ranges. */
struct fg_split_unit;

/* NULL unless `file` has the unit of `skeleton`. The result points into both their files. */
struct fg_split_unit *fg_split_unit_open(struct fg_image *file, Dwarf_Die *skeleton);
void fg_split_unit_close(struct fg_split_unit *unit);

Dwarf_Die fg_split_unit_root(const struct fg_split_unit *unit);

/* Adds the address ranges that the DW_AT_ranges of `entry` lists, each standing for `index`. */
void fg_split_unit_ranges(const struct fg_split_unit *unit, Dwarf_Die *entry,
                          struct fg_ranges *ranges, size_t index);

#endif
