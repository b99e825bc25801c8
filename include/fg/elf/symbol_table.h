/* A table of code symbols, from a module or from the kernel. */
#ifndef FG_ELF_SYMBOL_TABLE_H
#define FG_ELF_SYMBOL_TABLE_H

#include "fg/base/buffer.h"
#include "fg/elf/ranges.h"

enum fg_binding {
    FG_GLOBAL,
    FG_WEAK,
    FG_LOCAL,
};

struct fg_symbol {
    const char *name; /* as the table has it; it must outlast the table */
    uint64_t start;
    uint64_t size; /* 0 for a label, which holds no address */
    enum fg_binding binding;
};

/* Zeroed is empty. Sort `ranges` after adding and before looking up. */
struct fg_symbols {
    FG_ARRAY(struct fg_symbol) entries;
    struct fg_ranges ranges;
};

void fg_symbols_add(struct fg_symbols *symbols, struct fg_symbol symbol);
void fg_symbols_deinit(struct fg_symbols *symbols);

/* The innermost symbol that holds `address`, by its best-known alias; or NULL. */
const struct fg_symbol *fg_symbols_find(const struct fg_symbols *symbols, uint64_t address);

/* The last symbol to start at or before `address`, if it is a label; otherwise NULL. */
const struct fg_symbol *fg_symbols_find_label(const struct fg_symbols *symbols, uint64_t address);

/* Whether any symbol that holds `address` has `part` in its name. */
bool fg_symbols_mention(const struct fg_symbols *symbols, uint64_t address, struct fg_span part);

/* Adds a symbol's name as people know it: demangled, with no version or uniquifying number. */
void fg_add_symbol_name(struct fg_buffer *buffer, const char *name);

#endif
