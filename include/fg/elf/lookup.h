/* A module's symbols by name, and the table of those that it exports. */
#ifndef FG_ELF_LOOKUP_H
#define FG_ELF_LOOKUP_H

#include "fg/elf/module.h"

/* A function or a variable. Zeroed is none. */
struct fg_named_symbol {
    uint64_t address; /* in the module; for a thread-local variable, within its block */
    uint64_t size;
};

enum fg_symbol_scope {
    FG_EXPORTED_SYMBOLS, /* one look in a hash table */
    FG_ALL_SYMBOLS,      /* then a pass over .symtab, of the file or of its debug file */
};

struct fg_named_symbol fg_module_find_symbol(struct fg_module *module, const char *name,
                                             enum fg_symbol_scope scope);

struct fg_dynamic_symbols {
    struct fg_span entries; /* Elf64_Sym, perhaps unaligned */
    struct fg_span names;   /* ends in NUL */
};

/* They are found as the loader finds them, so a module needs no sections. Both parts are empty if
 * there are none. */
struct fg_dynamic_symbols fg_module_dynamic_symbols(struct fg_module *module);

#endif
