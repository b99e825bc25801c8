/* A module's DWARF, indexed a compilation unit at a time: which function and which inlined calls
 * hold an address, and what a declaration lies within. */
#ifndef FG_SYMBOL_DWARF_SCOPES_H
#define FG_SYMBOL_DWARF_SCOPES_H

#include <elfutils/libdw.h>

#include "fg/base/map.h"
#include "fg/elf/module.h"
#include "fg/elf/ranges.h"

/* A function, an inlined call, a namespace or a class. */
struct fg_dwarf_scope {
    Dwarf_Die entry;
    uint32_t distance; /* back to its parent in the unit's array; 0 if it has none */
    uint16_t tag;
    bool has_code;
};

struct fg_scopes {
    struct fg_module *module;
    FG_ARRAY(Dwarf_Die) roots;    /* of the units that have code */
    struct fg_ranges root_ranges; /* stand for `roots` */
    struct fg_map units;          /* those indexed so far, by Dwarf_CU */
};

/* `dwarf` may be NULL. What cannot be read is left out. */
void fg_scopes_init(struct fg_scopes *scopes, struct fg_module *module, Dwarf *dwarf);
void fg_scopes_deinit(struct fg_scopes *scopes);

/* The root entry of the unit that holds `address`, or NULL. */
Dwarf_Die *fg_scopes_root(struct fg_scopes *scopes, uint64_t address);

/* The innermost inlined call or function that holds `address`, or NULL. Scopes never move. */
struct fg_dwarf_scope *fg_scopes_at(struct fg_scopes *scopes, uint64_t address);

/* The scope that is `entry`, in whichever unit; or NULL. */
struct fg_dwarf_scope *fg_scopes_of(struct fg_scopes *scopes, Dwarf_Die *entry);

/* An address in an out-of-line copy of the function that `call` inlines, if its unit has one. */
bool fg_scopes_copy_of(struct fg_scopes *scopes, Dwarf_Die *call, uint64_t *address);

static inline struct fg_dwarf_scope *fg_scope_parent(struct fg_dwarf_scope *scope)
{
    return scope->distance ? scope - scope->distance : NULL;
}

/* The entry that declares what `entry` is an instance or a definition of; else `entry` itself. */
Dwarf_Die fg_declaration_of(Dwarf_Die entry);

#endif
