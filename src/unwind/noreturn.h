/* Recognises calls of library functions that never return. */
#ifndef FG_UNWIND_NORETURN_H
#define FG_UNWIND_NORETURN_H

#include "fg/elf/module.h"

/* Whether `address` is that of a PLT stub for such a function. */
bool fg_stub_never_returns(struct fg_module *module, uint64_t address);

#endif
