/* Source lines from DWARF. Each function gives a struct fg_function with no name, which is zeros if
 * the line is unknown. Its file lasts as long as the module. */
#ifndef FG_SYMBOL_DWARF_LINES_H
#define FG_SYMBOL_DWARF_LINES_H

#include "dwarf_scopes.h"
#include "fg/symbol/symbol.h"

/* `path` may be NULL. */
struct fg_function fg_line_of(const char *path, uint64_t line);

struct fg_function fg_line_of_address(struct fg_scopes *scopes, uint64_t address);

/* Where an inlined call was made. */
struct fg_function fg_line_of_call(struct fg_scopes *scopes, Dwarf_Die *call);

/* For folded code that ends at `end`: the line of `address` within `entry`, which is a function or
 * an inlined call. `has_code` says that the entry has this address among its own. */
struct fg_function fg_line_of_folded(struct fg_scopes *scopes, uint64_t address, uint64_t end,
                                     Dwarf_Die *entry, bool has_code);

#endif
