/* The stubs of the procedure linkage table, which have no symbols of their own. */
#ifndef FG_SYMBOL_PLT_H
#define FG_SYMBOL_PLT_H

#include "elf_symbols.h"

/* If `address` is in a stub, gives the stub's start and returns the name of the symbol that it
 * calls; otherwise NULL. */
const char *fg_plt_target(const struct fg_elf_symbols *symbols, uint64_t address, uint64_t *start);

#endif
