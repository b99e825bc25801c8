/* The name of a function in DWARF, spelled as its symbol would be. */
#ifndef FG_SYMBOL_DWARF_NAMES_H
#define FG_SYMBOL_DWARF_NAMES_H

#include "dwarf_scopes.h"
#include "fg/elf/symbol_table.h"

/* Adds the name of a function or of an inlined call's target; nothing if it has none. `symbols`
 * may be NULL. */
void fg_add_scope_name(struct fg_buffer *name, struct fg_scopes *scopes,
                       const struct fg_symbols *symbols, Dwarf_Die *entry);

/* Adds the name by which to find the function's symbol: its linkage name, not demangled, or if it
 * has none its qualified name. */
void fg_add_linkage_name(struct fg_buffer *name, struct fg_scopes *scopes, Dwarf_Die *entry);

#endif
