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
    bool is_definition; /* of a function */
};

/* Set `module`, and zero the rest. No address has a scope until it is opened. */
struct fg_scopes {
    struct fg_module *module;
    bool is_open;
    FG_ARRAY(Dwarf_Die) roots;    /* of the units that have code */
    struct fg_ranges root_ranges; /* stand for `roots` */
    struct fg_map units;          /* those indexed so far, by Dwarf_CU */
    struct fg_map lines_after;    /* for dwarf_lines.c, by declaration */
};

/* Does nothing the second time. What cannot be read is left out. */
void fg_scopes_open(struct fg_scopes *scopes);
void fg_scopes_deinit(struct fg_scopes *scopes);

/* The root entry of the unit that holds `address`, or NULL. */
Dwarf_Die *fg_scopes_root(struct fg_scopes *scopes, uint64_t address);

/* The innermost inlined call or function that holds `address`, or NULL. Scopes never move. */
struct fg_dwarf_scope *fg_scopes_at(struct fg_scopes *scopes, uint64_t address);

/* The same where several functions share the address: only those count that `accepts` does. */
struct fg_dwarf_scope *fg_scopes_search(struct fg_scopes *scopes, uint64_t address,
                                        bool (*accepts)(void *context, Dwarf_Die *function),
                                        void *context);

/* Gives the functions that are defined in the unit of `entry`, with code or without, and then NULL.
 * `previous` is NULL at first, and afterwards the last answer. */
struct fg_dwarf_scope *fg_scopes_next_definition(struct fg_scopes *scopes, Dwarf_Die *entry,
                                                 struct fg_dwarf_scope *previous);

/* The root entry that has the line table of `unit`: for a split unit, its skeleton. */
bool fg_scopes_line_root(struct fg_scopes *scopes, Dwarf_CU *unit, Dwarf_Die *root);

/* The scope that is `entry`, in whichever unit; or NULL. */
struct fg_dwarf_scope *fg_scopes_of(struct fg_scopes *scopes, Dwarf_Die *entry);

/* An address in an out-of-line copy of the function that `call` inlines, if its unit has one. */
bool fg_scopes_copy_of(struct fg_scopes *scopes, Dwarf_Die *call, uint64_t *address);

static inline struct fg_dwarf_scope *fg_scope_parent(struct fg_dwarf_scope *scope)
{
    return scope->distance ? scope - scope->distance : NULL;
}

/* The function into which `scope` was inlined; else `scope` itself, which may be NULL. */
struct fg_dwarf_scope *fg_scope_function(struct fg_dwarf_scope *scope);

/* Calls `visit` for the entries within `top`, in the order of the file, and looks inside those for
 * which it returns true. `parent` starts at 0, and what `visit` makes of it goes to the children.
 */
void fg_dwarf_visit(Dwarf_Die *top, bool (*visit)(void *context, Dwarf_Die *entry, size_t *parent),
                    void *context);

bool fg_is_block(int tag);

/* 0 if neither the entry nor what it is an instance of has the attribute. */
Dwarf_Word fg_dwarf_number(Dwarf_Die *entry, unsigned name);

/* The entry that declares what `entry` is an instance or a definition of; else `entry` itself. */
Dwarf_Die fg_declaration_of(Dwarf_Die entry);

#endif
