/* Identical code folding: tells the functions that a linker or compiler has given one copy of their
 * code from the aliases of a single function. */
#ifndef FG_SYMBOL_ICF_H
#define FG_SYMBOL_ICF_H

#include "dwarf_scopes.h"
#include "elf_symbols.h"
#include "fg/base/arena.h"

/* The symbols of one piece of code that stands for several functions. */
struct fg_icf_group {
    FG_ARRAY(const struct fg_symbol *) symbols;
    bool has_one_name; /* as overloads have, once they are demangled */
};

/* Set the first two members, and zero the rest. */
struct fg_icf {
    const struct fg_elf_symbols *symbols;
    struct fg_scopes *scopes;
    struct fg_arena arena; /* the symbols that are made from DWARF */
    struct fg_map groups;  /* by symbol; NULL for one with aliases only */
    bool has_sought_c_library;
    bool has_c_library; /* the module is one, or was linked with one statically */
};

void fg_icf_deinit(struct fg_icf *icf);

/* The group of `symbol`, which may be NULL; or NULL if its code is that of one function. */
const struct fg_icf_group *fg_icf_group_of(struct fg_icf *icf, const struct fg_symbol *symbol);

/* The group's symbol for the function that DWARF calls `name`; or NULL. */
const struct fg_symbol *fg_icf_symbol_of(const struct fg_icf_group *group, const char *name);

/* Whether `symbol` is the function that DWARF calls `name`, or a part or clone of it. The name is
 * as fg_add_linkage_name gives it. */
bool fg_symbol_is_function(const char *symbol, const char *name);

#endif
