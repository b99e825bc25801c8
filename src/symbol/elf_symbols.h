/* The symbols of a module: .symtab and .dynsym, of the file, its debug file or its MiniDebugInfo.
 */
#ifndef FG_SYMBOL_ELF_SYMBOLS_H
#define FG_SYMBOL_ELF_SYMBOLS_H

#include "fg/elf/module.h"
#include "fg/elf/symbol_table.h"

struct fg_elf_symbols {
    struct fg_module *module;
    struct fg_symbols table;
    bool has_locals; /* so a gap between symbols hides no static function */
};

/* What cannot be read is left out. fg_symbols_deinit frees `table`. */
void fg_elf_symbols_init(struct fg_elf_symbols *symbols, struct fg_module *module);

/* The symbol for `address`, or NULL. A label, which hand-written assembly leaves without a size,
 * counts only where the address is shown to belong to it. */
const struct fg_symbol *fg_elf_symbols_find(const struct fg_elf_symbols *symbols, uint64_t address);

#endif
