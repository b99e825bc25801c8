/* The exported symbols of a module that has no sections, found as the loader finds them. */
#ifndef FG_SYMBOL_DYNAMIC_SYMBOLS_H
#define FG_SYMBOL_DYNAMIC_SYMBOLS_H

#include "fg/elf/module.h"

struct fg_dynamic_symbols {
    struct fg_span entries; /* Elf64_Sym, perhaps unaligned */
    struct fg_span names;   /* ends in NUL */
};

/* Both are empty if there are none. */
struct fg_dynamic_symbols fg_dynamic_symbols_of(struct fg_module *module);

#endif
